/* tanh and erf, as y = T / (1 + T^2 / 4) with T a rational fit.
 *
 * That map peaks at T = 2 with y = 1. So no result passes 1, the last values below 1 come out
 * right, and near there T hardly matters, which keeps its degree low. */
#pragma once
#include "basics.h"

INLINE vec saturate(vec t) { return divide(mul(t, 4), mul_add(t, t, 4)); }

/* T = 2 tanh(x / 2). */
INLINE vec hyperbolic_tangent(vec x) {
    x = clamp(x, -BY_PRECISION(10, 20), BY_PRECISION(10, 20));
    vec z = mul(x, x);
    return saturate(mul(x, neg_mul_add(z, rational(z, TANH), 1)));
}

INLINE vec error_function(vec x) {
    x = clamp(x, -BY_PRECISION(4.1, 6.1), BY_PRECISION(4.1, 6.1));
    vec z = mul(x, x);
    return saturate(mul_add(x, rational(z, ERF), x));
}
