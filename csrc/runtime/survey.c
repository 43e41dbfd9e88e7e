/* Looks through the values of an operand that may be refused, before anything is written. */
#include "cast.h"
#include <math.h>
#include <string.h>

enum { AT_A_TIME = 256 };

static bool is_empty(const fa_values *values) {
    for (int axis = 0; axis < values->ndim; axis++)
        if (!values->shape[axis]) return true;
    return false;
}

static axis_order axes_of(const fa_values *values, uint64_t chosen) {
    axis_order order = {0};
    fa_append_axes(&order, &(fa_call){.ndim = values->ndim, .shape = values->shape}, chosen);
    return order;
}

static double value_at(const fa_array *array, char *address) {
    if (array->format == FA_FLOAT32 && !array->swapped && !array->misaligned)
        return *(const float *)address;
    double value;
    span one = {1, (ptrdiff_t)fa_size_of(array->format)};
    fa_read(&(layout){array, address, 1, false, &one}, 0, 1, FA_FLOAT64, (char *)&value);
    return value;
}

/* Several integers of 64 bits may round to the same double. */
static bool has_bits(const layout *l, size_t index, uint64_t wanted) {
    uint64_t bits;
    fa_gather(l, index, 1, (char *)&bits);
    return bits == wanted;
}

bool fa_find_stray_class(const fa_values *classes, size_t count, double ignored,
                         uint64_t ignored_bits, size_t *stray) {
    if (is_empty(classes)) return false;
    axis_order order = axes_of(classes, UINT64_MAX);
    span spans[FA_MAX_DIMS + 1];
    layout from = {.spans = spans};
    fa_lay_out(&from, &classes->array, classes->shape, &order);
    const size_t end = element_count(classes->shape, &order);
    const bool exact = fabs(ignored) < 0x1p53;
    for (size_t first = 0; first < end; first += AT_A_TIME) {
        double read[AT_A_TIME];
        size_t part = fa_smaller(AT_A_TIME, end - first);
        fa_read(&from, first, part, FA_FLOAT64, (char *)read);
        for (size_t k = 0; k < part; k++) {
            if (read[k] >= 0 && read[k] < (double)count) continue;
            if (read[k] == ignored && (exact || has_bits(&from, first + k, ignored_bits))) continue;
            *stray = first + k;
            return true;
        }
    }
    return false;
}

/* The kinds are bits, which add up to a mask's content. */
static int kind_of(double value) { return value == 0 ? FA_ZEROS : value == 1 ? FA_ONES : FA_TERMS; }

static int kind_at(const layout *l, size_t index) {
    return kind_of(value_at(l->array, address_of(l, index)));
}

/* A mask that hides nothing is the commonest to be read to its end, and memcmp is quick at that. */
static bool repeats_one_value(const layout *l, size_t index, size_t count) {
    const size_t size = fa_size_of(l->array->format);
    const char *start = address_of(l, index);
    return is_block(l, index, count) && !memcmp(start, start + size, (count - 1) * size);
}

static int kinds_in(const layout *l, size_t first, size_t count) {
    if (repeats_one_value(l, first, count)) return kind_at(l, first);
    union {
        float narrow[AT_A_TIME];
        double wide[AT_A_TIME];
    } read;
    const bool wide = l->array->format == FA_FLOAT64;
    unsigned zeros = 0, ones = 0;
    for (size_t done = 0; done < count && zeros + ones == done; done += AT_A_TIME) {
        size_t part = fa_smaller(AT_A_TIME, count - done);
        fa_read(l, first + done, part, wide ? FA_FLOAT64 : FA_FLOAT32, (char *)&read);
        for (size_t k = 0; k < part; k++) {
            zeros += wide ? read.wide[k] == 0 : read.narrow[k] == 0;
            ones += wide ? read.wide[k] == 1 : read.narrow[k] == 1;
        }
    }
    return zeros + ones < count ? FA_TERMS : (zeros ? FA_ZEROS : 0) | (ones ? FA_ONES : 0);
}

fa_mask_content fa_survey_mask(const fa_values *mask) {
    enum { PROBES = 17, STRETCH = 1 << 12 };
    if (is_empty(mask)) return FA_TERMS;
    uint64_t varying = 0;
    char *last = mask->array.data;
    for (int axis = 0; axis < mask->ndim; axis++) {
        varying |= (uint64_t)(mask->array.strides[axis] != 0) << axis;
        last += (mask->shape[axis] - 1) * mask->array.strides[axis];
    }
    /* Padding lies at an end of its row, so these two settle most masks. */
    int kinds = kind_of(value_at(&mask->array, mask->array.data));
    if ((kinds |= kind_of(value_at(&mask->array, last))) & FA_TERMS) return FA_TERMS;

    axis_order order = axes_of(mask, varying);
    fa_follow_memory(&order, &mask->array);
    span spans[FA_MAX_DIMS + 1];
    layout from = {.spans = spans};
    fa_lay_out(&from, &mask->array, mask->shape, &order);
    const size_t end = element_count(mask->shape, &order);

    for (size_t k = 1; end > STRETCH && k < PROBES && !(kinds & FA_TERMS); k++)
        kinds |= kind_at(&from, end / PROBES * k);
    for (size_t first = 0, count; first < end && !(kinds & FA_TERMS); first += count) {
        count = fa_smaller(STRETCH, end - first);
        if (spans->extent >= AT_A_TIME) count = fa_smaller(count, run_from(&from, first));
        kinds |= kinds_in(&from, first, count);
    }
    return kinds & FA_TERMS ? FA_TERMS : (fa_mask_content)kinds;
}
