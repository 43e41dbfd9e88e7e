/* x^y, with the special values of C's pow, and its two partial derivatives. */
#pragma once
#include "../math/power.h"
#include "binary.h"

INLINE mask has_fraction(vec y) { return greater(magnitude(sub(y, round_even(y))), 0); }

/* Takes size = |x|^k to x^k, where k is y, or if `one_less`, y - 1. */
INLINE vec with_sign_of_power(vec size, vec x, vec y, bool one_less) {
    if (USUALLY(!any(bits_greater(0, x)))) return size;
    vec flip = where(has_fraction(mul(y, 0.5)), one_less ? 0.0 : -0.0, one_less ? -0.0 : 0.0);
    vec for_fraction = where(less(zero_where(beyond(x, LARGEST), x), 0), NOT_A_NUMBER, size);
    return where(has_fraction(y), for_fraction, xor_bits(size, and_bits(flip, x)));
}

/* factor |x|^k. The product of 0 and infinity, in 1^inf or inf^0, counts as 0. */
INLINE vec scaled_power(vec x, pair log, pair k, const vec *factor) {
    pair t = pair_product(k, log);
    mask unity = either(equal(k.high, 0), equal(magnitude(x), 1));
    return precise_exp((pair){zero_where(unity, t.high), zero_where(unity, t.low)}, factor, true);
}

INLINE bool everywhere(vec y, real value) {
    vec different = xor_bits(y, value);
    return !any(either(bits_greater(different, 0), bits_greater(0, different)));
}

/* The root of -0 is +0 here, and that of -inf is +inf. */
INLINE vec half_power(vec x) { return where(equal(x, -INF), INF, add(square_root(x), 0)); }

/* For a positive, normal x and a modest y. */
INLINE pair modest_exponent(log_parts parts, vec y) {
    pair log = modest_log_of(parts), t = exact_product(y, log.high);
    return (pair){t.high, mul_add(y, log.low, t.low)};
}

/* Lanes that the quick path could take get its bits. */
OUT_OF_LINE vec any_power(vec x, vec y) {
    log_parts parts = log_split(magnitude(x));
    mask immodest = either(beyond(y, MODEST), beyond(parts.shift, LARGEST));
    pair log = modest_log_of(parts);
    if (any(immodest)) {
        pair precise = precise_log_of(parts);
        log =
            (pair){where(immodest, precise.high, log.high), where(immodest, precise.low, log.low)};
    }
    vec z = scaled_power(x, log, (pair){y, splat(0)}, NULL);
    return with_sign_of_power(where(is_nan(y), where(equal(x, 1), z, y), z), x, y, false);
}

INLINE vec long_power(vec x, vec y) {
    log_parts parts = log_split_normal(x);
    if (RARELY(may_exceed(parts.shift, LOG_ORDINARY) || any(beyond(y, MODEST))))
        return any_power(x, y);
    pair t = modest_exponent(parts, y);
    return RARELY(may_exceed(t.high, EXP_ORDINARY)) ? any_power(x, y) : precise_exp(t, NULL, false);
}

INLINE mask has_two_significant_bits(vec y) {
    return bits_greater(splat_bits(1), and_bits(y, splat_bits(FRACTION_MASK >> 1)));
}

/* The commonest exponents have short formulas. They apply lane by lane, so it makes no difference
 * to a result whether its exponent was a scalar. Worst in a sample: 0.79 ULP, and 1.3 for the cube.
 */
BINARY_OP(power) {
    const bool may_be_short = any(has_two_significant_bits(y));
    if (may_be_short) {
        if (everywhere(y, 2)) return mul(x, x);
        if (everywhere(y, 3)) return mul(mul(x, x), x);
        if (everywhere(y, 0.5)) return half_power(x);
        if (everywhere(y, -1)) return divide(1, x);
    }
    vec z = long_power(x, y);
    if (!may_be_short) return z;
    mask square = equal(y, 2), cube = equal(y, 3), root = equal(y, 0.5), inverse = equal(y, -1);
    if (USUALLY(!any(either(either(square, cube), either(root, inverse))))) return z;
    z = where(square, mul(x, x), where(cube, mul(mul(x, x), x), z));
    return where(root, half_power(x), where(inverse, divide(1, x), z));
}

/* dz y x^(y - 1), which is 0 for y = 0. The exponent is not rounded. */
INLINE vec base_grad_formula(vec dz, vec x, vec y, const double *p) {
    pair k = exact_sum(y, splat(-1));
    vec slope = scaled_power(x, precise_log(magnitude(x)), k, &y);
    slope = zero_where(equal(y, 0), with_sign_of_power(slope, x, y, true));
    return product_or_zero(nan_where_nan(x, slope), dz);
}

/* dz x^y log x, which is 0 for x = 0 unless y is negative. */
INLINE vec exponent_grad_formula(vec dz, vec x, vec y, const double *p) {
    pair log = precise_log(x);
    vec rounded = add(log.high, zero_where(beyond(log.high, LARGEST), log.low));
    vec slope = scaled_power(x, log, (pair){y, splat(0)}, &rounded);
    slope = where(less(y, 0), slope, zero_where(equal(x, 0), slope));
    return product_or_zero(nan_where_nan(y, slope), dz);
}

/* The powers of ten that the type can hold are exact. Worst in a float64 sample: 0.61 ULP. */
FORWARD(exp10) {
    return precise_exp(pair_product((pair){x, splat(0)}, (pair){splat(LN10), splat(LN10_LOW)}),
                       NULL, true);
}

/* |x| = 2^(3 n) m with m in [0.35, 2.83]. A fit gives m's root to three digits (float64: six), and
 * the series of (1 - h)^(-1/3) triples those. The root of a cube is exact. Worst: 0.51 ULP
 * at 6.862e+37. */
FORWARD(cbrt) {
    log_parts parts = log_split(magnitude(x));
    vec twos = log_exponent(parts), tagged = mul_add(twos, 1.0 / 3, ROUNDER);
    vec odd = neg_mul_add(sub(tagged, ROUNDER), 3, twos); /* -1, 0 or 1 */
    vec m = times_power_of_two(add(parts.r, 1), add(odd, ROUNDER));
    vec of_odd = mul_add(mul_add(odd, CBRT_2_EVEN, CBRT_2_ODD), odd, 1);
    vec y = mul(polynomial(parts.r, CBRT), of_odd);
    pair square = exact_product(y, y);
    vec h = divide(neg_mul_add(square.low, y, neg_mul_add(square.high, y, m)), m);
    y = times_power_of_two(mul_add(mul(y, h), mul_add(h, 2.0 / 9, 1.0 / 3), y), tagged);
    return where(beyond(twos, LARGEST), x, signed_like(x, y));
}
BACKWARD(cbrt) {
    vec y = cbrt_formula(x, p);
    return mul(dy, divide(1.0 / 3, mul(y, y)));
}
