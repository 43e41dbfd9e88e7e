#include "cast.h"
#include "apply.h"
#include <math.h>
#include <string.h>

enum { PIECE = 128 }; /* values converted at a time, on the stack */

typedef union {
    char bytes[PIECE * sizeof(double)];
    float floats[PIECE];
    double doubles[PIECE];
} piece;

#define CONVERT(source, value)                                                                     \
    if (computing == FA_FLOAT64) {                                                                 \
        const source *x = from;                                                                    \
        for (size_t i = 0; i < count; i++) ((double *)to)[i] = (double)(value);                    \
    } else {                                                                                       \
        const source *x = from;                                                                    \
        for (size_t i = 0; i < count; i++) ((float *)to)[i] = (float)(value);                      \
    }                                                                                              \
    break

static void convert_in_c(fa_format computing, void *restrict to, fa_format format,
                         const void *restrict from, size_t count) {
    static const float terms[] = {-INFINITY, 0};
    switch (format) {
    case FA_FLOAT32: CONVERT(float, x[i]);
    case FA_FLOAT64: CONVERT(double, x[i]);
    case FA_BOOL: CONVERT(uint8_t, x[i] != 0);
    case FA_KEEP: CONVERT(uint8_t, terms[x[i] != 0]);
    case FA_INT8: CONVERT(int8_t, x[i]);
    case FA_INT16: CONVERT(int16_t, x[i]);
    case FA_INT32: CONVERT(int32_t, x[i]);
    case FA_INT64: CONVERT(int64_t, x[i]);
    case FA_UINT8: CONVERT(uint8_t, x[i]);
    case FA_UINT16: CONVERT(uint16_t, x[i]);
    case FA_UINT32: CONVERT(uint32_t, x[i]);
    case FA_UINT64: CONVERT(uint64_t, x[i]);
    default: break;
    }
}

/* Toward zero. What lies beyond the type's range saturates, and NaN gives 0. */
#define SATURATED(type, low, high, x)                                                              \
    ((x) >= (double)(high) ? (type)(high)                                                          \
     : (x) > (double)(low) ? (type)(x)                                                             \
     : (x) == (x)          ? (low)                                                                 \
                           : 0)
#define STORE_AS(type, value)                                                                      \
    for (size_t i = 0; computing == FA_FLOAT64 && i < count; i++) {                                \
        double x = ((const double *)from)[i];                                                      \
        ((type *)to)[i] = (type)(value);                                                           \
    }                                                                                              \
    for (size_t i = 0; computing == FA_FLOAT32 && i < count; i++) {                                \
        float x = ((const float *)from)[i];                                                        \
        ((type *)to)[i] = (type)(value);                                                           \
    }                                                                                              \
    break
#define STORE_INTEGER(type, low, high) STORE_AS(type, SATURATED(type, low, high, x))

static void store_exact(fa_format format, void *restrict to, fa_format computing,
                        const void *restrict from, size_t count) {
    switch (format) {
    case FA_BOOL: STORE_AS(uint8_t, (int32_t)x); /* a condition is 0 or 1 */
    case FA_INT8: STORE_INTEGER(int8_t, INT8_MIN, INT8_MAX);
    case FA_INT16: STORE_INTEGER(int16_t, INT16_MIN, INT16_MAX);
    case FA_INT32: STORE_INTEGER(int32_t, INT32_MIN, INT32_MAX);
    case FA_INT64: STORE_INTEGER(int64_t, INT64_MIN, INT64_MAX);
    case FA_UINT8: STORE_INTEGER(uint8_t, 0, UINT8_MAX);
    case FA_UINT16: STORE_INTEGER(uint16_t, 0, UINT16_MAX);
    case FA_UINT32: STORE_INTEGER(uint32_t, 0, UINT32_MAX);
    case FA_UINT64: STORE_INTEGER(uint64_t, 0, UINT64_MAX);
    default: break;
    }
}

/* Rounding to nearest twice could turn a near tie into a tie. So an inexact value goes to its
 * neighbour with an odd last bit, which no 16-bit format holds or has a tie at. */
static void round_to_odd(float *to, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float nearest = (float)from[i];
        uint32_t bits;
        memcpy(&bits, &nearest, sizeof bits);
        bits = (bits - (fabs(nearest) > fabs(from[i]))) | (nearest != from[i]);
        memcpy(to + i, &bits, sizeof bits);
    }
}

/* Up to a piece of values, rounding once. Only the computing types go to bools and integers. */
static void convert(fa_format target, char *to, fa_format format, char *from, size_t count) {
    if (target >= FA_BOOL) {
        store_exact(target, to, format, from, count);
    } else if (fa_kernels_take(target, FA_FLOAT32) && fa_kernels_take(format, FA_FLOAT32)) {
        fa_move(stream_at(to, target), stream_at(from, format), count);
    } else if (target <= FA_BFLOAT16 || format <= FA_BFLOAT16) { /* the other is float64 */
        float between[PIECE];
        if (format == FA_FLOAT64)
            round_to_odd(between, (const double *)from, count);
        else
            convert(FA_FLOAT32, (char *)between, format, from, count);
        convert(target, to, FA_FLOAT32, (char *)between, count);
    } else {
        convert_in_c(target, to, format, from, count);
    }
}

void fa_read(const layout *from, size_t index, size_t count, fa_format computing, char *values) {
    if (from->array->format == computing) {
        fa_gather(from, index, count, values);
        return;
    }
    if (fa_kernels_take(from->array->format, computing) && is_block(from, index, count)) {
        fa_move(stream_at(values, computing),
                stream_at(address_of(from, index), from->array->format), count);
        return;
    }
    for (size_t done = 0; done < count; done += PIECE) {
        size_t part = fa_smaller(PIECE, count - done);
        piece gathered;
        bool in_place = is_block(from, index + done, part);
        if (!in_place) fa_gather(from, index + done, part, gathered.bytes);
        convert(computing, values + done * fa_size_of(computing), from->array->format,
                in_place ? address_of(from, index + done) : gathered.bytes, part);
    }
}

void fa_write(const layout *to, size_t index, size_t count, fa_format computing, char *values,
              const char *flags) {
    fa_format format = to->array->format, rounding = to->array->rounding;
    if (format == computing && rounding == computing && !to->array->swapped) {
        fa_scatter(to, index, count, values, flags);
        return;
    }
    for (size_t done = 0; done < count; done += PIECE) {
        size_t part = fa_smaller(PIECE, count - done);
        piece rounded, stored;
        bool in_place = !flags && is_block(to, index + done, part);
        char *last = in_place ? address_of(to, index + done) : stored.bytes;
        convert(rounding, rounding == format ? last : rounded.bytes, computing,
                values + done * fa_size_of(computing), part);
        if (rounding != format) convert(format, last, rounding, rounded.bytes, part);
        if (!in_place) fa_scatter(to, index + done, part, last, flags ? flags + done : NULL);
    }
}

double fa_round_to_16_bits(fa_format format, double value) {
    uint16_t rounded;
    convert(format, (char *)&rounded, FA_FLOAT64, (char *)&value, 1);
    convert(FA_FLOAT64, (char *)&value, format, (char *)&rounded, 1);
    return value;
}
