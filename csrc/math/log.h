/* x = 2^n (1 + r) with 1 + r in [sqrt(1/2), sqrt 2), and log(1 + r) = 2 atanh(r / (2 + r)). */
#pragma once
#include "basics.h"

typedef struct {
    vec n, r;
} log_parts;

/* For s = r / (2 + r), 2 s = r - r s. So r leads exactly, and s only enters a correction. */
INLINE vec log1p_series(vec r, const real *coefficients, int count) {
    vec s = divide(r, add(r, 2)), z = mul(s, s);
    return neg_mul_add(s, neg_mul_add(z, horner(z, coefficients, count), r), r);
}

INLINE vec log1p_near_zero(vec r) { return log1p_series(r, LOG_P, TERMS(LOG_P)); }
/* For r in [0, 1], with no reduction. */
INLINE vec log1p_up_to_one(vec r) { return log1p_series(r, LOG_UP_TO_2_P, TERMS(LOG_UP_TO_2_P)); }

/* Moves the point where the exponent field steps from 1 down to sqrt(1/2). */
INLINE vec centred(vec x) { return add_bits(x, splat_bits(bits_of(1) - bits_of(SQRT_HALF))); }

INLINE vec exponent_of(vec x) {
    return sub(or_bits(shift_right(x, FRACTION_BITS), ROUNDER), ROUNDER + EXPONENT_BIAS);
}

INLINE log_parts log_split_normal(vec x) {
    vec bits = centred(x);
    vec fraction = add_bits(and_bits(bits, splat_bits(FRACTION_MASK)), SQRT_HALF);
    return (log_parts){exponent_of(bits), sub(fraction, 1)};
}

/* Any x. Where the logarithm is infinite or NaN, n is that value and r is finite. */
INLINE log_parts log_split(vec x) {
    if (!RARELY(any(outside(x, SMALLEST_NORMAL, LARGEST)))) return log_split_normal(x);
    mask subnormal = less(x, SMALLEST_NORMAL);
    log_parts parts = log_split_normal(where(subnormal, mul(x, 0x1p64), x));
    vec n = where(subnormal, sub(parts.n, 64), parts.n);
    n = where(less(x, 0), NOT_A_NUMBER, where(less_equal(x, LARGEST), n, x));
    return (log_parts){where(equal(x, 0), -INF, n), parts.r};
}

INLINE vec natural_log(log_parts parts) { return mul_add(parts.n, LN2, log1p_near_zero(parts.r)); }

/* n comes from the rounded 1 + x, but r = x 2^-n + (2^-n - 1) from x itself. */
INLINE vec log_one_plus(vec x) {
    vec sum = add(x, 1), bits = centred(sum);
    vec shrink = sub_bits(splat_bits(2 * bits_of(1)), and_bits(bits, splat_bits(EXPONENT_MASK)));
    log_parts parts = {exponent_of(bits), mul_add(x, shrink, sub(shrink, 1))};
    mask unusual = outside(sum, SMALLEST_NORMAL, 0x1p100);
    if (RARELY(any(unusual))) {
        log_parts of_sum = log_split(sum);
        parts = (log_parts){of_sum.n, where(unusual, of_sum.r, parts.r)};
    }
    return signed_like(x, natural_log(parts));
}
