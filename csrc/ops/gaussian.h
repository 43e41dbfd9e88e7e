/* gelu in both forms, erf and erfc. */
#pragma once
#include "../math/gaussian.h"
#include "logistic.h"

/* max(x, 0) - a Phi(-a) with a = |x|, so the left tail is a product and cancels nowhere. Phi is
 * fitted for every a at which it is not zero. Worst, from its cubics: 1.95 ULP at -13.042. */
INLINE vec gelu_exact(vec x, bool full_range) {
    vec a = size_up_to(x, NORMAL_LIMIT, full_range), divisor = normal_divisor(a);
    exp_parts e = gaussian_split(a, 0.5, full_range);
    vec tail = apply_exponent(divide(mul_add(mul(a, e.r), exp_chord(e), a), divisor), e);
    return sub(at_least(x, -0.0), uncap_tail(tail, e));
}

INLINE vec gelu_exact_slope(vec x, bool full_range) {
    vec a = size_up_to(x, NORMAL_LIMIT, full_range);
    vec factor = neg_mul_add(a, NORMAL_PEAK, divide(1, normal_divisor(a)));
    vec left = gaussian_times(a, 0.5, factor, full_range);
    return where(less(x, 0), left, sub(1, left));
}

/* The tanh form is x sigmoid(t), with t = GELU_RATE x (x^2 + GELU_SHIFT). At these x, t reaches
 * EXP_ORDINARY and EXP_LIMIT. */
#define GELU_TANH_ORDINARY BY_PRECISION(8.9, 19.1)
#define GELU_TANH_LIMIT BY_PRECISION(13.5, 27.1)

/* The cubic takes twice the precision: e^-t turns t's absolute error into a relative one. */
INLINE exp_parts gelu_tanh_split(vec x, bool full_range) {
    vec high = mul_add(x, x, GELU_SHIFT);
    vec low = add(mul_add(x, x, sub(GELU_SHIFT, high)), GELU_SHIFT_LOW);
    exp_rate rate = {-GELU_RATE, -GELU_STEP, -GELU_STEP_LOW};
    return exp_split_product(x, high, &low, rate, FINE, full_range);
}

/* x / (1 + e^-t). Worst: 3.02 ULP at -5.1973. */
INLINE vec gelu_tanh(vec x, bool full_range) {
    if (full_range) x = at_least(x, -GELU_TANH_LIMIT);
    return over_one_plus_exp(
        x, gelu_tanh_split(full_range ? at_most(x, GELU_TANH_LIMIT) : x, full_range));
}

INLINE vec gelu_tanh_slope(vec x, bool full_range) {
    vec a = size_up_to(x, GELU_TANH_LIMIT, full_range);
    vec u = mul(a, mul_add(mul(a, a), 3 * GELU_RATE, GELU_RATE * (GELU_SHIFT + GELU_SHIFT_LOW)));
    return self_gated_slope(gelu_tanh_split(a, full_range), signed_like(x, u));
}

/* The parameter is 1 for the tanh form. */
FORWARD(gelu) {
    return (int)p[0] ? BY_RANGE(x, GELU_TANH_ORDINARY, gelu_tanh, x)
                     : BY_RANGE(x, NORMAL_ORDINARY, gelu_exact, x);
}
BACKWARD(gelu) {
    return mul(dy, (int)p[0] ? BY_RANGE(x, GELU_TANH_ORDINARY, gelu_tanh_slope, x)
                             : BY_RANGE(x, NORMAL_ORDINARY, gelu_exact_slope, x));
}

/* T / (1 + T^2 / 4), with T a rational fit up to |x| = 4.1 (float64: 6.1). That map peaks at T = 2
 * with a value of 1. So no result passes 1, and near there T hardly matters, which keeps its degree
 * low. Worst: 3.46 ULP at 0.055421. */
FORWARD(erf) {
    x = clamp(x, -BY_PRECISION(4.1, 6.1), BY_PRECISION(4.1, 6.1));
    vec t = mul_add(x, rational(mul(x, x), ERF), x);
    return divide(mul(t, 4), mul_add(t, t, 4));
}
BACKWARD_BY_RANGE(erf, ERFC_ORDINARY) {
    vec a = size_up_to(x, ERFC_LIMIT, full_range);
    return mul(dy, gaussian_times(a, 1, splat(ERF_PEAK_SLOPE), full_range));
}

/* The tail at |x|, mirrored for x < 0. Worst, from its cubics: 1.54 ULP at 7.1777. */
FORWARD_BY_RANGE(erfc, ERFC_ORDINARY) {
    vec a = size_up_to(x, ERFC_LIMIT, full_range);
    vec tail = gaussian_over(a, 1, erfc_divisor(a), full_range);
    return where(less(x, 0), sub(2, tail), tail);
}
BACKWARD(erfc) { return negate(erf_grad_formula(dy, x, p)); }

/* The tail without its Gaussian, and for x < 0, 2 e^(x^2) less that. Worst: 3.28 ULP at -0.48499.
 */
FORWARD(erfcx) {
    vec tail = scaled_erfc(magnitude(x)), left = at_most(x, 0);
    if (!any(less(x, 0))) return tail;
    vec rising = BY_RANGE(left, ERFC_ORDINARY, rising_gaussian, left, splat(2));
    return where(less(x, 0), sub(rising, tail), tail);
}

/* 2 x erfcx(x) - 2 / sqrt(pi) would cancel, so what remains of it has a fit of its own: the
 * reciprocal of erfc_divisor(a) - a sqrt(pi). */
BACKWARD(erfcx) {
    vec a = magnitude(x), fitted = at_most(a, ERFC_FITTED), inverse = divide(1, a);
    vec excess = tail_divisor(fitted, 1, ERFC_EXCESS_SLOPE, rational(fitted, ERFC_EXCESS));
    vec near = divide(ERF_PEAK_SLOPE, mul(excess, erfc_divisor(fitted)));
    vec series = far_tail_series(mul(mul(inverse, 0.5), inverse));
    vec fall =
        where(greater(a, ERFC_FITTED), divide(divide(mul(series, ERF_PEAK_SLOPE / 2), a), a), near);
    vec rising = rising_gaussian(a, mul(at_most(a, ERFC_LIMIT), 4), true);
    return mul(dy, negate(where(less(x, 0), add(rising, fall), fall)));
}
