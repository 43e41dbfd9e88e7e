/* x = 2^n (1 + r) with 1 + r in [sqrt(1/2), sqrt 2). In log(1 + r), r leads exactly, and a
 * rational fit supplies the rest. */
#pragma once
#include "basics.h"

typedef struct {
    vec n, r;
} log_parts;

INLINE vec log1p_near_zero(vec r) { return neg_mul_add(mul(r, r), rational(r, LOG), r); }
/* For r in [0, 1], with no reduction. */
INLINE vec log1p_up_to_one(vec r) { return neg_mul_add(mul(r, r), rational(r, LOG_UP_TO_2), r); }

/* Moves the point where the exponent field steps from 1 down to sqrt(1/2). */
INLINE vec centred(vec x) { return add_bits(x, splat_bits(bits_of(1) - bits_of(SQRT_HALF))); }

/* Beyond LOG_ORDINARY in size for every x that is not positive, normal and finite. */
#define LOG_ORDINARY (EXPONENT_BIAS - 3)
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
    log_parts parts = log_split_normal(x);
    if (USUALLY(!may_exceed(parts.n, LOG_ORDINARY))) return parts;
    mask subnormal = less(x, SMALLEST_NORMAL);
    parts = log_split_normal(where(subnormal, mul(x, 0x1p64), x));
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
    if (RARELY(may_exceed(parts.n, LOG_ORDINARY))) {
        log_parts of_sum = log_split(sum);
        parts = (log_parts){of_sum.n, where(beyond(parts.n, LOG_ORDINARY - 1), of_sum.r, parts.r)};
    }
    return signed_like(x, natural_log(parts));
}
