/* sinh, cosh, tanh and x - tanh x. */
#pragma once
#include "../math/saturating.h"
#include "logistic.h"

/* (t + t / (t + 1)) / 2 with t = expm1 |x|: two terms of one sign. Worst: 2.26 ULP at 0.11799. */
FORWARD_BY_RANGE(sinh, EXP_ORDINARY) {
    exp_parts e = exp_split(magnitude(x), 1, full_range);
    vec t = capped_expm1(e);
    return signed_like(x, uncap(mul(add(t, divide(t, add(t, 1))), 0.5), e));
}

/* (e + 1 / e) / 2 with e = e^|x|. Worst: 1.36 ULP at 4.5311. */
FORWARD_BY_RANGE(cosh, EXP_ORDINARY) {
    exp_parts parts = exp_split(magnitude(x), 1, full_range);
    vec e = capped_exp(parts);
    return uncap(at_least(mul_add(e, 0.5, divide(0.5, e)), 1), parts);
}

BACKWARD(sinh) { return mul(dy, cosh_formula(x, p)); }
BACKWARD(cosh) { return mul(dy, sinh_formula(x, p)); }

/* A saturating rational fit, up to |x| = 10 (float64: 20). Worst: 2.90 ULP at 0.52498. */
FORWARD(tanh) { return hyperbolic_tangent(x); }
BACKWARD_BY_RANGE(tanh, EXP_ORDINARY / 2) {
    return mul(dy, logistic_slope(add(x, x), 4, full_range));
}
FROM_OUTPUT(tanh) { return mul(dy, neg_mul_add(y, y, 1)); }

/* Below 1.5 the difference cancels, and x^3 / (3 + x^2 P(x^2)) replaces it.
 * Worst: 2.67 ULP at 1.009. */
FORWARD(tanh_shrink) {
    vec a = magnitude(x);
    pair z = exact_product(a, a);
    vec cube = mul_add(z.high, a, mul(z.low, a));
    vec fitted = divide(cube, mul_add(polynomial(z.high, TANH_SHRINK), z.high, 3));
    return signed_like(x, where(less(a, 1.5), fitted, sub(a, hyperbolic_tangent(a))));
}
/* tanh^2 = m^2 / (m^2 + 4 m + 4) with m = expm1(2 |x|); squaring tanh would double its error. */
BACKWARD(tanh_shrink) {
    vec m = capped_expm1(exp_split(at_most(magnitude(add(x, x)), 40), 1, false));
    vec square = mul(m, m);
    return mul(dy, divide(square, add(square, mul_add(m, 4, 4))));
}
