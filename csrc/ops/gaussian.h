/* gelu in both forms, erf and erfc. */
#pragma once
#include "../math/gaussian.h"
#include "logistic.h"

/* max(x, 0) - a Phi(-a) with a = |x|, so the left tail is a product and cancels nowhere.
 * @gelu@ */
INLINE vec gelu_exact(vec x) {
    vec a = at_most(magnitude(x), NORMAL_LIMIT), divisor = normal_divisor(a);
    exp_parts e = gaussian_split(a, 0.5);
    vec tail = apply_exponent(divide(mul_add(a, expm1_near_zero(e.r), a), divisor), e);
    return sub(at_least(x, -0.0), uncap(tail, e));
}

INLINE vec gelu_exact_slope(vec x) {
    vec a = at_most(magnitude(x), NORMAL_LIMIT);
    vec factor = neg_mul_add(a, NORMAL_PEAK, divide(1, normal_divisor(a)));
    exp_parts e = gaussian_split(a, 0.5);
    vec left = uncap(mul(capped_exp(e), factor), e);
    return where(less(x, 0), left, sub(1, left));
}

/* Here the cubic below just passes EXP_LIMIT. */
#define GELU_TANH_LIMIT BY_PRECISION(13.6, 27.1)

/* x (LINEAR + CUBIC x^2) in twice the precision, since e^t turns t's absolute error into a
 * relative one. */
INLINE pair gelu_cubic(vec x) {
    pair square = exact_product(x, x);
    vec high = mul_add(square.high, GELU_CUBIC, GELU_LINEAR);
    vec low = mul_add(square.high, GELU_CUBIC, sub(GELU_LINEAR, high));
    low = add(mul_add(square.low, GELU_CUBIC, low),
              mul_add(square.high, GELU_CUBIC_LOW, GELU_LINEAR_LOW));
    pair t = exact_product(x, high);
    return (pair){t.high, mul_add(x, low, t.low)};
}

/* x / (1 + e^-t). @gelu_tanh@ */
INLINE vec gelu_tanh(vec x) {
    vec opposite = clamp(negate(x), -GELU_TANH_LIMIT, GELU_TANH_LIMIT);
    return over_one_plus_exp(x, exp_split_pair(gelu_cubic(opposite)));
}

INLINE vec gelu_tanh_slope(vec x) {
    x = clamp(x, -GELU_TANH_LIMIT, GELU_TANH_LIMIT);
    pair t = gelu_cubic(minus_magnitude(x));
    /* x t' = 3 t - 2 LINEAR x, which reuses the precise t. */
    vec u = mul_add(t.high, -3, mul_add(t.low, -3, mul(magnitude(x), -2 * (GELU_LINEAR + GELU_LINEAR_LOW))));
    return self_gated_slope(exp_split_pair(t), signed_like(x, magnitude(u)));
}

/* The parameter is 1 for the tanh form. */
FORWARD(gelu) { return p[0] != 0 ? gelu_tanh(x) : gelu_exact(x); }
BACKWARD(gelu) { return mul(dy, p[0] != 0 ? gelu_tanh_slope(x) : gelu_exact_slope(x)); }

/* -expm1(log erfc |x|): the logarithm is smooth enough for one fit up to where erf rounds to 1.
 * @erf@ */
FORWARD(erf) {
    vec a = at_most(magnitude(x), BY_PRECISION(4, 6));
    vec t = negate(mul_add(a, rational(a, ERF), a));
    return signed_like(x, magnitude(capped_expm1(exp_reduce(t, NULL, splat(ROUNDER)))));
}
BACKWARD(erf) {
    exp_parts e = gaussian_split(at_most(magnitude(x), ERFC_LIMIT), 1);
    return mul(dy, uncap(mul(capped_exp(e), ERF_PEAK_SLOPE), e));
}

/* The tail at |x|, mirrored for x < 0. @erfc@ */
FORWARD(erfc) {
    vec a = at_most(magnitude(x), ERFC_LIMIT), divisor = erfc_divisor(a);
    exp_parts e = gaussian_split(a, 1);
    vec tail = uncap(divide(capped_exp(e), divisor), e);
    return where(less(x, 0), sub(2, tail), tail);
}
BACKWARD(erfc) { return negate(erf_grad_formula(dy, x, p)); }
