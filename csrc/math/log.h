/* x = 2^n (1 + r) with 1 + r in [sqrt(1/2), sqrt 2). In log(1 + r), r leads exactly, and a fit
 * supplies the rest. */
#pragma once
#include "basics.h"

/* n is carried as the shift of x's bits that gives 1 + r, which is n LOG_UNIT. */
#define LOG_UNIT (-(double)(FRACTION_MASK + 1))
typedef struct {
    vec shift, r;
} log_parts;

INLINE vec log_exponent(log_parts parts) { return mul(parts.shift, 1 / LOG_UNIT); }

/* With s = r / (2 + r) the logarithm is 2 atanh s, and 2 s = r - s r. */
INLINE vec log1p_near_zero(vec r) {
    vec s = divide(r, add(r, 2)), z = mul(s, s);
    return neg_mul_add(s, neg_mul_add(z, polynomial(z, LOG), r), r);
}

/* For r in [0, 1], with no reduction. r is not squared, since a subnormal square is slow. */
INLINE vec log1p_up_to_one(vec r) { return neg_mul_add(r, mul(r, rational(r, LOG_UP_TO_2)), r); }

/* Beyond LOG_ORDINARY in size for every x that is not positive, normal and finite. */
#define LOG_ORDINARY ((3 - EXPONENT_BIAS) * LOG_UNIT)
INLINE vec shift_to_one(vec x) {
    return and_bits(sub_bits(splat_bits(bits_of(2 * SQRT_HALF) - 1), x),
                    splat_bits(~FRACTION_MASK));
}

INLINE log_parts log_split_normal(vec x) {
    vec shift = shift_to_one(x);
    return (log_parts){from_integer(shift), sub(add_bits(x, shift), 1)};
}

/* Any x. Where the logarithm is infinite or NaN, n is that value and r is finite. */
INLINE log_parts log_split(vec x) {
    log_parts parts = log_split_normal(x);
    if (USUALLY(!may_exceed(parts.shift, LOG_ORDINARY))) return parts;
    mask subnormal = less(x, SMALLEST_NORMAL);
    parts = log_split_normal(where(subnormal, mul(x, 0x1p64), x));
    vec shift = where(subnormal, sub(parts.shift, 64 * LOG_UNIT), parts.shift);
    shift = where(less(x, 0), NOT_A_NUMBER, where(less_equal(x, LARGEST), shift, negate(x)));
    return (log_parts){where(equal(x, 0), INF, shift), parts.r};
}

INLINE vec natural_log(log_parts parts) {
    return mul_add(parts.shift, LN2 / LOG_UNIT, log1p_near_zero(parts.r));
}

/* n comes from the rounded 1 + x, but r = x 2^-n - (1 - 2^-n) from x itself. A zero keeps its
 * sign. */
INLINE log_parts log1p_split(vec x) {
    vec sum = add(x, 1), shift = shift_to_one(sum), shrink = add_bits(shift, 1);
    log_parts parts = {from_integer(shift), mul_sub(x, shrink, sub(1, shrink))};
    if (RARELY(may_exceed(parts.shift, LOG_ORDINARY))) {
        log_parts of_sum = log_split(sum);
        mask far = beyond(parts.shift, LOG_ORDINARY + LOG_UNIT);
        parts = (log_parts){of_sum.shift, where(far, of_sum.r, parts.r)};
    }
    return parts;
}

INLINE vec log_one_plus(vec x) { return natural_log(log1p_split(x)); }

/* log((1 + x) 2^doublings), for an x that had to be scaled down. */
INLINE vec log_one_plus_times(vec x, vec doublings) {
    log_parts parts = log1p_split(x);
    return natural_log((log_parts){mul_add(doublings, LOG_UNIT, parts.shift), parts.r});
}
