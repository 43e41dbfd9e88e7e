/* sinh, cosh, tanh, x - tanh x, and the three inverses. */
#pragma once
#include "../math/hyperbolic.h"
#include "logistic.h"

/* Polynomials for sinh r and cosh r on |r| <= ln(2) / 2. Worst: 2.47 ULP at 0.39363. */
FORWARD_BY_RANGE(sinh, EXP_ORDINARY) { return sinh_or_cosh(x, true, full_range); }

/* Likewise. Worst: 2.66 ULP at 8.0184. */
FORWARD_BY_RANGE(cosh, EXP_ORDINARY) { return sinh_or_cosh(x, false, full_range); }

BACKWARD(sinh) { return mul(dy, cosh_formula(x, p)); }
BACKWARD(cosh) { return mul(dy, sinh_formula(x, p)); }

/* A fit of r coth r on |r| <= ln(2) / 4, and one division. Worst: 2.68 ULP at 0.1781. */
FORWARD(tanh) { return signed_like(x, quotient(tanh_of_size(x))); }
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
    return signed_like(x, where(less(a, 1.5), fitted, sub(a, quotient(tanh_of_size(x)))));
}
/* tanh^2 = m^2 / (m^2 + 4 m + 4) with m = expm1(2 |x|); squaring tanh would double its error. */
BACKWARD(tanh_shrink) {
    vec m = scaled_expm1(at_most(magnitude(add(x, x)), 40), 1, false);
    vec square = mul(m, m);
    return mul(dy, divide(square, add(square, mul_add(m, 4, 4))));
}

/* From here on x^2 dwarfs 1, and asinh and acosh are both log(2 x). */
#define HUGE_ARGUMENT 0x1p60

/* log(1 + excess), unless a is huge. Doubling that could overflow. */
INLINE vec area(vec a, vec excess) {
    mask huge = greater(a, HUGE_ARGUMENT);
    return log_one_plus_times(where(huge, a, excess), where(huge, 1, 0));
}

/* sqrt(a^2 + term) */
INLINE vec hypotenuse(vec a, double term) {
    return where(greater(a, HUGE_ARGUMENT), a, square_root(mul_add(a, a, term)));
}

/* log1p(a + a^2 / (1 + sqrt(1 + a^2))) with a = |x|. Worst: 1.92 ULP at 0.35608. */
FORWARD(asinh) {
    vec a = magnitude(x), share = divide(a, add(square_root(mul_add(a, a, 1)), 1));
    return signed_like(x, area(a, mul_add(a, share, a)));
}
BACKWARD(asinh) { return divide(dy, hypotenuse(magnitude(x), 1)); }

/* log1p(d + sqrt(d^2 + 2 d)) with d = x - 1. The root is NaN for x in [0, 1). Worst: 2.02 ULP
 * at 1.0292. */
FORWARD(acosh) {
    vec d = sub(at_least(x, 0), 1);
    return area(x, add(d, square_root(mul_add(d, d, add(d, d)))));
}
BACKWARD(acosh) { return divide(dy, hypotenuse(at_least(x, 0), -1)); }

/* log1p(2 a + 2 a^2 / (1 - a)) / 2 with a = |x|. The clamp keeps the argument below -1 for every a
 * above 1. Worst: 1.88 ULP at 0.17621. */
FORWARD(atanh) {
    vec a = at_most(magnitude(x), 2), twice = add(a, a);
    return signed_like(x, mul(log_one_plus(mul_add(twice, divide(a, sub(1, a)), twice)), 0.5));
}
BACKWARD(atanh) { return divide(dy, neg_mul_add(x, x, 1)); }
