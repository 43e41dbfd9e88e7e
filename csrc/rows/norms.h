/* layer_norm and rms_norm. The parameter is eps. */
#pragma once
#include "walk.h"

enum { WEIGHT = 1, BIAS = 2 }; /* the inputs after x */

/* The row values. The mean is CENTRE + DRIFT. */
enum { CENTRE, DRIFT, VARIANCE, EPS, SUM, IS_OFFSET, FACTOR, GAIN, SHIFT, NORM_VALUES };
_Static_assert((int)NORM_VALUES <= FA_ROW_VALUES, "the runtime makes room for these");

INLINE vec deviation(const line *l, size_t i) { return sub(element(l, i), row_value(l, CENTRE)); }

INLINE vec squared_deviation(const line *l, size_t i) {
    prefetch_upcoming(l, NEXT_X, i);
    vec d = deviation(l, i);
    return mul(d, d);
}

SUMMING_PASS(sum_deviations, deviation, NOWHERE, FINITE_TERMS, SUM)
SUMMING_PASS(sum_squares, squared_deviation, NOWHERE, POSITIVE_TERMS, SUM)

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

static void measure(panel *p, bool centred) {
    EACH_ROW_VEC (p, row) set(p, CENTRE, row, splat(0)), set(p, DRIFT, row, splat(0));
    if (centred) {
        run(p, &sum_deviations);
        EACH_ROW_VEC (p, row) set(p, CENTRE, row, mean_at(p, row));
    }
    run(p, &sum_squares);
    bool any_offset = false;
    EACH_ROW_VEC (p, row) {
        vec variance = mean_at(p, row), centre = get(p, CENTRE, row);
        mask offset = greater(magnitude(centre), square_root(variance));
        any_offset |= any(offset);
        set(p, VARIANCE, row, variance);
        set(p, IS_OFFSET, row, where(offset, 1, 0));
    }
    if (any_offset) refine_mean(p);
}

INLINE mask is_extreme(const panel *p, size_t row) {
    vec sum = add(get(p, VARIANCE, row), p->batch->parameter);
    return outside(sum, BY_PRECISION(0x1p-80f, 0x1p-900), LARGEST);
}

INLINE vec element_size(const line *l, size_t i) { return magnitude(element(l, i)); }
INLINE vec times_factor(const line *l, size_t i) {
    return mul(element(l, i), row_value(l, FACTOR));
}

MAXIMUM_PASS(find_largest_size, element_size, NOWHERE, FACTOR)
WRITING_PASS(apply_factor, times_factor, WORK)

/* Scales the extreme rows by a power of two to around 2^30, where their squares neither overflow
 * nor underflow, and eps to match. */
OUT_OF_LINE void rescale_rows(panel *p) {
    run(p, &find_largest_size);
    EACH_ROW_VEC (p, row) {
        mask extreme = is_extreme(p, row);
        vec power = and_bits(get(p, FACTOR, row), splat_bits(EXPONENT_MASK));
        vec limit = splat(BY_PRECISION(0x1p100, 0x1p900));
        vec factor = where(extreme, at_most(divide(0x1p30, power), limit), 1);
        vec eps = mul(mul(p->batch->parameter, factor), factor);
        if (p->batch->parameter > 0) eps = where(extreme, at_least(eps, SMALLEST_NORMAL), eps);
        set(p, FACTOR, row, factor);
        set(p, EPS, row, eps);
    }
    run(p, &apply_factor);
}

INLINE vec normalized(const line *l, size_t i) {
    vec y = mul_sub(deviation(l, i), row_value(l, GAIN), row_value(l, SHIFT));
    if (has(l, WEIGHT) && has(l, BIAS)) return mul_add(y, input(l, WEIGHT, i), input(l, BIAS, i));
    if (has(l, WEIGHT)) return mul(y, input(l, WEIGHT, i));
    return has(l, BIAS) ? add(y, input(l, BIAS, i)) : y;
}
WRITING_PASS(write_normalized, normalized, OUT)

static void normalize(panel *p, bool centred) {
    measure(p, centred);
    bool any_extreme = false;
    EACH_ROW_VEC (p, row) {
        any_extreme |= any(is_extreme(p, row));
        set(p, EPS, row, splat(p->batch->parameter));
    }
    if (RARELY(any_extreme)) {
        rescale_rows(p);
        measure(p, centred);
    }
    EACH_ROW_VEC (p, row) {
        vec gain = divide(1, square_root(add(get(p, VARIANCE, row), get(p, EPS, row))));
        set(p, GAIN, row, gain);
        set(p, SHIFT, row, mul(get(p, DRIFT, row), gain));
    }
    run(p, &write_normalized);
}

static void layer_norm_row(panel *p) { normalize(p, true); }
static void rms_norm_row(panel *p) { normalize(p, false); }
