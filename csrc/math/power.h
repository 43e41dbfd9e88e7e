/* a^y = e^(y log a). The exponential turns the absolute error of its argument into a relative
 * one, and that argument reaches 100 (float64: 750), so the logarithm takes twice the precision. */
#pragma once
#include "exp.h"
#include "log.h"

/* For |a| >= |b|, or a = 0. */
INLINE pair ordered_sum(vec a, vec b) {
    vec high = add(a, b);
    return (pair){high, add(sub(a, high), b)};
}

INLINE pair exact_sum(vec a, vec b) {
    vec high = add(a, b), b_part = sub(high, a);
    return (pair){high, add(sub(a, sub(high, b_part)), sub(b, b_part))};
}

INLINE pair pair_product(pair a, pair b) {
    pair product = exact_product(a.high, b.high);
    return (pair){product.high, mul_add(a.high, b.low, mul_add(a.low, b.high, product.low))};
}

/* With u = r / (1 + r/2), log(1 + r) = 2 atanh(u/2) = u + u^3 (1/12 + u^2/80 + u^4/448 + ...). */
INLINE pair series_argument(vec r) {
    vec divisor = mul_add(r, 0.5, 1), divisor_low = mul_add(r, 0.5, sub(1, divisor));
    vec inverse = divide(1, divisor), u = mul(r, inverse);
    return (pair){u, mul(neg_mul_add(u, divisor_low, neg_mul_add(u, divisor, r)), inverse)};
}

/* Here |u| < 0.344, so all after the 1/12 is under 2^-12 of the sum, and needs no second word.
 * Where the logarithm is infinite or NaN, so is the high word, and the low one means nothing. */
INLINE pair precise_log_of(log_parts parts) {
    const pair argument = series_argument(parts.r);
    const vec u = argument.high, u_low = argument.low;
    enum { SERIES_TERMS = BY_PRECISION(5, 11) };
    real series[SERIES_TERMS];
    UNROLLED
    for (int k = 0; k < SERIES_TERMS; k++) series[k] = (real)(1.0 / (2 * k + 5) / (16 << 2 * k));
    const real twelfth = (real)(1.0 / 12), twelfth_low = twelfth * BY_PRECISION(-0x1p-25f, 0x1p-54);
    pair z = exact_product(u, u), cube = exact_product(z.high, u);
    cube.low = mul_add(z.low, u, cube.low);
    pair factor = ordered_sum(splat(twelfth), mul(horner(z.high, series, SERIES_TERMS), z.high));
    factor.low = add(factor.low, twelfth_low);
    pair rest = pair_product(cube, factor), fraction = ordered_sum(u, rest.high);

    /* u_low enters through the derivative, which is 1 / (1 - z/4). */
    vec slope = mul_add(mul_add(z.high, 1.0 / 16, 0.25), z.high, 1);
    vec low = add(mul_add(u_low, slope, rest.low), fraction.low);
    vec n = log_exponent(parts);
    pair whole = exact_product(n, splat(LN2)), sum = ordered_sum(whole.high, fraction.high);
    return (pair){sum.high, add(add(mul_add(n, LN2_LOW, whole.low), low), sum.low)};
}

INLINE pair precise_log(vec a) { return precise_log_of(log_split(a)); }

/* With one word for all after u, which is good to a hundredth of an ULP of 1. That will do for an
 * exponent up to MODEST in size. The logarithm must be finite. */
#define MODEST 8
INLINE pair modest_log_of(log_parts parts) {
    const pair u = series_argument(parts.r);
    vec z = mul(u.high, u.high), high = mul_add(parts.shift, SHORT_LN2 / LOG_UNIT, u.high);
    vec lost = add(mul_sub(parts.shift, SHORT_LN2 / LOG_UNIT, high), u.high);
    vec low = mul_add(parts.shift, SHORT_LN2_LOW / LOG_UNIT, add(lost, u.low));
    return ordered_sum(high,
                       mul_add(z, mul_add(u.high, polynomial(z, LOG_FINE), mul(u.low, 0.25)), low));
}

/* The most that `rescale` can apply, and more than any factor that occurs can make up for. */
#define POWER_LIMIT BY_PRECISION(170, 1400)

/* factor e^t. The terms are added from the smallest up, so that before its last rounding e^t is
 * within a quarter of an ULP. A result that the type can hold, such as 10^4, is therefore exact. */
INLINE vec precise_exp(pair t, const vec *factor, bool full_range) {
    vec high = full_range ? clamp(t.high, -POWER_LIMIT, POWER_LIMIT) : t.high;
    vec low = full_range ? zero_where(beyond(t.high, POWER_LIMIT), t.low) : t.low;
    vec tagged = mul_add(high, LOG2_E, ROUNDER), n = sub(tagged, ROUNDER);
    vec r = neg_mul_add(n, LN2, high), r_low = neg_mul_add(n, LN2_LOW, low);
    pair line = ordered_sum(splat(1), r);
    vec bend = mul_add(mul(r, r), polynomial(r, EXP), line.low);
    vec y = add(line.high, mul_add(r_low, add(line.high, bend), bend));
    if (factor) y = mul(y, where(less(t.high, -POWER_LIMIT), sign_bit(*factor), *factor));
    return full_range ? rescale(y, n) : times_power_of_two(y, tagged);
}
