/* layer_norm, rms_norm and normalize. The parameter is eps. */
#pragma once
#include "walk.h"

enum { WEIGHT = 1, BIAS = 2 }; /* the inputs after x */

typedef enum { LAYER_NORM, RMS_NORM, UNIT_NORM } norm_kind;

/* The row values, all for x times SCALING. The mean is CENTRE + DRIFT. For a unit norm, VARIANCE is
 * a sum instead of a mean, and EPS bounds its root. */
enum { CENTRE, DRIFT, VARIANCE, EPS, SUM, IS_OFFSET, SCALING, GAIN, GAIN_LOW, SHIFT, NORM_VALUES };
_Static_assert((int)NORM_VALUES <= FA_ROW_VALUES, "the runtime makes room for these");

INLINE vec deviation(const line *l, size_t i) { return sub(element(l, i), row_value(l, CENTRE)); }

INLINE vec squared_deviation(const line *l, size_t i) {
    prefetch_upcoming(l, NEXT_X, i);
    vec d = deviation(l, i);
    return mul(d, d);
}

SUMMING_PASS(sum_deviations, LIGHT, deviation, NOWHERE, FINITE_TERMS, SUM)
SUMMING_PASS(sum_squares, LIGHT, squared_deviation, NOWHERE, POSITIVE_TERMS, SUM)

INLINE vec mean_at(const panel *p, size_t row) {
    return divide(get(p, SUM, row), (double)p->batch->length);
}

INLINE vec if_offset(const panel *p, size_t row, vec correction) {
    return zero_where(equal(get(p, IS_OFFSET, row), 0), correction);
}

/* Where the mean exceeds the spread, its rounding error shows. Deviations from it are exact
 * though, so one correction finds the float nearest to the mean, and another the drift from
 * there. No element is nearer than that float, so removing drift^2 cancels one bit at most. */
OUT_OF_LINE void refine_mean(panel *p) {
    run(p, &sum_deviations);
    EACH_ROW_VEC (p, row) /* subtracting leaves the other rows' -0 alone */
        set(p, CENTRE, row, sub(get(p, CENTRE, row), if_offset(p, row, negate(mean_at(p, row)))));
    run(p, &sum_deviations);
    EACH_ROW_VEC (p, row) set(p, DRIFT, row, if_offset(p, row, mean_at(p, row)));
    run(p, &sum_squares);
    EACH_ROW_VEC (p, row) {
        vec drift = get(p, DRIFT, row);
        set(p, VARIANCE, row, neg_mul_add(drift, drift, mean_at(p, row)));
    }
}

static void measure(panel *p, norm_kind kind) {
    EACH_ROW_VEC (p, row) set(p, CENTRE, row, splat(0)), set(p, DRIFT, row, splat(0));
    if (kind == LAYER_NORM) {
        run(p, &sum_deviations);
        EACH_ROW_VEC (p, row) set(p, CENTRE, row, mean_at(p, row));
    }
    run(p, &sum_squares);
    bool any_offset = false;
    EACH_ROW_VEC (p, row) {
        vec variance = kind == UNIT_NORM ? get(p, SUM, row) : mean_at(p, row);
        vec centre = get(p, CENTRE, row);
        mask offset = greater(magnitude(centre), square_root(variance));
        any_offset |= any(offset);
        set(p, VARIANCE, row, variance);
        set(p, IS_OFFSET, row, where(offset, 1, 0));
    }
    if (any_offset) refine_mean(p);
}

INLINE mask is_extreme(const panel *p, size_t row, norm_kind kind) {
    vec eps = splat(p->parameter);
    vec sum = add(get(p, VARIANCE, row), kind == UNIT_NORM ? mul(eps, eps) : eps);
    return outside(sum, BY_PRECISION(0x1p-80f, 0x1p-900), LARGEST);
}

INLINE vec element_size(const line *l, size_t i) { return magnitude(element(l, i)); }
INLINE vec rescaled(const line *l, size_t i) { return mul(element(l, i), row_value(l, SCALING)); }

MAXIMUM_PASS(find_largest_size, element_size, NOWHERE, SCALING)
WRITING_PASS(apply_scaling, rescaled, WORK)

/* Scales the extreme rows by a power of two to around 2^30, where their squares neither overflow
 * nor underflow, and eps to match. */
OUT_OF_LINE void rescale_rows(panel *p, norm_kind kind) {
    run(p, &find_largest_size);
    EACH_ROW_VEC (p, row) {
        mask extreme = is_extreme(p, row, kind);
        vec size = at_least(get(p, SCALING, row), kind == UNIT_NORM ? p->parameter : 0);
        vec power = and_bits(size, splat_bits(EXPONENT_MASK));
        vec limit = splat(BY_PRECISION(0x1p100, 0x1p900));
        vec factor = where(extreme, at_most(divide(0x1p30, power), limit), 1);
        vec eps = mul(p->parameter, factor);
        if (kind != UNIT_NORM) eps = mul(eps, factor);
        if (p->parameter > 0) eps = where(extreme, at_least(eps, SMALLEST_NORMAL), eps);
        set(p, SCALING, row, factor);
        set(p, EPS, row, eps);
    }
    run(p, &apply_scaling);
}

/* After this, `standard` gives the row before any weight or bias. */
OUT_OF_LINE void standardize(panel *p, norm_kind kind) {
    p->input_count = 1;
    measure(p, kind);
    bool any_extreme = false;
    EACH_ROW_VEC (p, row) {
        any_extreme |= any(is_extreme(p, row, kind));
        set(p, SCALING, row, splat(1));
        set(p, EPS, row, splat(p->parameter));
    }
    if (RARELY(any_extreme)) {
        rescale_rows(p, kind);
        measure(p, kind);
    }
    p->input_count = OUT;
    EACH_ROW_VEC (p, row) {
        vec variance = get(p, VARIANCE, row), eps = get(p, EPS, row);
        vec size = kind == UNIT_NORM ? at_least(square_root(variance), eps)
                                     : square_root(add(variance, eps));
        vec gain = divide(1, size);
        set(p, GAIN, row, gain);
        set(p, GAIN_LOW, row, reciprocal_low(size, gain));
        set(p, SHIFT, row, mul(get(p, DRIFT, row), gain));
    }
}

INLINE vec standard(const line *l, size_t i) {
    return mul_sub(deviation(l, i), row_value(l, GAIN), row_value(l, SHIFT));
}

INLINE vec weighted(const line *l, size_t i) {
    vec y = standard(l, i);
    if (has(l, WEIGHT) && has(l, BIAS)) return mul_add(y, input(l, WEIGHT, i), input(l, BIAS, i));
    if (has(l, WEIGHT)) return mul(y, input(l, WEIGHT, i));
    return has(l, BIAS) ? add(y, input(l, BIAS, i)) : y;
}

/* With the gain in two parts, a lone entry comes out as exactly 1. */
INLINE vec of_unit_length(const line *l, size_t i) {
    vec x = element(l, i);
    return signed_like(x, mul_add(x, row_value(l, GAIN), mul(x, row_value(l, GAIN_LOW))));
}

WRITING_PASS(write_weighted, weighted, OUT)
WRITING_PASS(write_unit_length, of_unit_length, OUT)

static void layer_norm_row(panel *p) { standardize(p, LAYER_NORM), run(p, &write_weighted); }
static void rms_norm_row(panel *p) { standardize(p, RMS_NORM), run(p, &write_weighted); }
static void normalize_row(panel *p) { standardize(p, UNIT_NORM), run(p, &write_unit_length); }
