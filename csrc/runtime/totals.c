#include "totals.h"
#include "cast.h"
#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_PARTS = 3, AT_A_TIME = 256 };

int fa_parts_of(const tally *t) {
    switch (t->kernel) {
    case FA_ROW_KERNEL_sum:
    case FA_ROW_KERNEL_max:
    case FA_ROW_KERNEL_min: return 1;
    case FA_ROW_KERNEL_variance: return 3;
    default: return 2;
    }
}

static bool is_a_sum(const tally *t) {
    return t->kernel == FA_ROW_KERNEL_sum || fa_row_info[t->kernel].traits & TAKES_DY;
}

/* A sum of float32 needs nothing to keep what double precision loses. */
int fa_totals_of(const tally *t) {
    if (is_a_sum(t)) return t->computing == FA_FLOAT64 ? 2 : 1;
    return t->kernel == FA_ROW_KERNEL_variance ? 4 : fa_parts_of(t);
}

/* Knuth's sum: `low` gathers the exact errors, which are NaN once `high` is infinite. */
static inline void add_exactly(double *high, double *low, double term) {
    const double sum = *high + term, of_term = sum - *high;
    *low += (*high - (sum - of_term)) + (term - of_term);
    *high = sum;
}

static inline double joined(double high, double low) {
    return high + (fabs(low) <= DBL_MAX ? low : 0);
}

/* Some results of a box, and their totals. The totals of each kind lie `pitch` apart. */
typedef struct {
    double parts[MOST_PARTS][AT_A_TIME], *totals;
    size_t count, pitch;
} batch;

static void add_sums(const tally *t, batch *b) {
    double *restrict high = b->totals, *restrict terms = b->parts[0];
    if (t->kernel != FA_ROW_KERNEL_sum)
        for (size_t k = 0; k < b->count; k++) terms[k] = joined(terms[k], b->parts[1][k]);
    if (t->computing == FA_FLOAT32)
        for (size_t k = 0; k < b->count; k++) high[k] += terms[k];
    else
        for (size_t k = 0; k < b->count; k++) add_exactly(high + k, high + b->pitch + k, terms[k]);
}

/* Chan's rule for the sum of squared deviations. Each mean is measured from the first box's, which
 * keeps its digits however far from 0 it lies. */
static void add_variances(const tally *t, const batch *b, double terms) {
    double *high = b->totals, *low = high + b->pitch, *origin = low + b->pitch;
    double *mean = origin + b->pitch, share = terms / (t->terms + terms);
    for (size_t k = 0; k < b->count; k++) {
        if (!t->terms) origin[k] = b->parts[1][k];
        const double gap = (b->parts[1][k] - origin[k]) + b->parts[2][k] - mean[k];
        mean[k] += gap * share;
        add_exactly(high + k, low + k, b->parts[0][k] * terms + gap * (t->terms * share) * gap);
    }
}

/* By the rules of rows/reductions.h. */
static void add_extremes(const tally *t, const batch *b) {
    const bool has_place = fa_parts_of(t) > 1;
    const double sign =
        t->kernel == FA_ROW_KERNEL_max || t->kernel == FA_ROW_KERNEL_argmax ? 1 : -1;
    double *places = b->totals, *best = b->totals + has_place * b->pitch;
    for (size_t k = 0; k < b->count; k++) {
        const double x = b->parts[has_place][k] * sign, before = best[k] * sign;
        const bool beats = !t->terms || (!(x <= before) && !isnan(before));
        if (has_place) places[k] = beats ? t->terms + b->parts[0][k] : places[k];
        best[k] = (beats || (x == before && !signbit(x)) ? x : before) * sign;
    }
}

static void widen(double *to, const char *from, fa_format format, size_t count) {
    if (format == FA_FLOAT64)
        memcpy(to, from, count * sizeof *to);
    else
        for (size_t k = 0; k < count; k++) to[k] = ((const float *)from)[k];
}

void fa_add_to_totals(tally *t, const char *slot, size_t count, size_t terms) {
    const size_t size = fa_size_of(t->computing);
    if (!t->terms) memset(t->totals, 0, (size_t)fa_totals_of(t) * t->capacity * sizeof(double));
    batch b;
    for (size_t first = 0; first < count; first += AT_A_TIME) {
        b.totals = t->totals + first, b.pitch = t->capacity;
        b.count = fa_smaller(AT_A_TIME, count - first);
        for (size_t k = 0; k < (size_t)fa_parts_of(t); k++)
            widen(b.parts[k], slot + t->slot_offset + (k * t->capacity + first) * size,
                  t->computing, b.count);
        if (is_a_sum(t))
            add_sums(t, &b);
        else if (t->kernel == FA_ROW_KERNEL_variance)
            add_variances(t, &b, (double)terms);
        else
            add_extremes(t, &b);
    }
    t->terms += (double)terms;
}

void fa_write_totals(tally *t, const layout *to, size_t count) {
    const bool is_variance = t->kernel == FA_ROW_KERNEL_variance;
    if (is_variance || (is_a_sum(t) && fa_totals_of(t) > 1))
        for (size_t k = 0; k < count; k++)
            t->totals[k] =
                joined(t->totals[k], t->totals[t->capacity + k]) / (is_variance ? t->terms : 1);
    fa_write(to, 0, count, FA_FLOAT64, (char *)t->totals, NULL);
    t->terms = 0;
}
