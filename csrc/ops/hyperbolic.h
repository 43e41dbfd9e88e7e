/* sinh, cosh, tanh and x - tanh x. */
#pragma once
#include "logistic.h"

/* (t + t / (t + 1)) / 2 with t = expm1 |x|: two terms of one sign. @sinh@ */
FORWARD(sinh) {
    exp_parts e = exp_split(magnitude(x));
    vec t = capped_expm1(e);
    return signed_like(x, uncap(mul(add(t, divide(t, add(t, 1))), 0.5), e));
}

/* (e + 1 / e) / 2 with e = e^|x|. @cosh@ */
FORWARD(cosh) {
    exp_parts parts = exp_split(magnitude(x));
    vec e = capped_exp(parts);
    return uncap(at_least(mul_add(e, 0.5, divide(0.5, e)), 1), parts);
}

BACKWARD(sinh) { return mul(dy, cosh_formula(x, p)); }
BACKWARD(cosh) { return mul(dy, sinh_formula(x, p)); }

/* @tanh@ */
FORWARD(tanh) { return hyperbolic_tangent(x); }
BACKWARD(tanh) { return mul(dy, logistic_slope(add(x, x), 4)); }
FROM_OUTPUT(tanh) { return mul(dy, neg_mul_add(y, y, 1)); }

/* Below 1.5 the difference cancels, and x^3 / (3 + x^2 P(x^2)) replaces it. @tanh_shrink@ */
FORWARD(tanh_shrink) {
    vec a = magnitude(x);
    pair z = exact_product(a, a);
    vec cube = mul_add(z.high, a, mul(z.low, a));
    vec fitted = divide(cube, mul_add(polynomial(z.high, TANH_SHRINK), z.high, 3));
    return signed_like(x, where(less(a, 1.5), fitted, sub(a, hyperbolic_tangent(a))));
}
BACKWARD(tanh_shrink) {
    vec t = hyperbolic_tangent(x);
    return mul(dy, mul(t, t));
}
