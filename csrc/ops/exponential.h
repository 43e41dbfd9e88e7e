/* Exponentials, logarithms and the exponential linear units. math/ explains the methods. */
#pragma once
#include "../math/exp.h"
#include "../math/log.h"
#include "formula.h"

/* @exp@ */
FORWARD(exp) { return exponential(x); }
BACKWARD(exp) { return mul(dy, exponential(x)); }
FROM_OUTPUT(exp) { return mul(dy, y); }

/* @expm1@ */
FORWARD(expm1) { return signed_like(x, scaled_expm1(x, 1)); }
BACKWARD(expm1) { return exp_grad_formula(dy, x, p); }

/* The slope is `right` for x > 0, and left e^x elsewhere. */
INLINE vec elu_gradient(vec dy, vec x, double left, double right) {
    if (RARELY((real)left == 0)) return unless_flat(less_equal(x, 0), x, mul(dy, right));
    return mul(dy, where(greater(x, 0), right, scaled_exp(at_most(x, 0), left)));
}

INLINE vec elu_gradient_from_output(vec dy, vec y, double left, double right) {
    if (RARELY((real)left == 0)) return elu_gradient(dy, y, 0, right);
    return mul(dy, where(greater(y, 0), right, add(y, left)));
}

/* @elu@ */
FORWARD(elu) { return where(less(x, 0), mul(expm1_of_negative(x), p[0]), x); }
BACKWARD(elu) { return elu_gradient(dy, x, p[0], 1); }
FROM_OUTPUT(elu) { return elu_gradient_from_output(dy, y, p[0], 1); }

/* @selu@ */
FORWARD(selu) {
    double alpha = p[0], scale = p[1];
    return where(less(x, 0), mul(expm1_of_negative(x), alpha * scale), scaled(x, scale));
}
BACKWARD(selu) { return elu_gradient(dy, x, p[0] * p[1], p[1]); }
FROM_OUTPUT(selu) { return elu_gradient_from_output(dy, y, p[0] * p[1], p[1]); }

/* Where x / alpha is tiny the result is x, even if the quotient has underflowed. @celu@ */
FORWARD(celu) {
    vec t = divide(at_most(x, 0), p[0]);
    return where(less(magnitude(t), 0x1p-60), x, scaled_expm1(t, p[0]));
}
BACKWARD(celu) { return mul(dy, exponential(divide(at_most(x, 0), p[0]))); }

/* @log@ */
FORWARD(log) { return natural_log(log_split(x)); }
BACKWARD(log) { return divide(dy, x); }

/* @log1p@ */
FORWARD(log1p) { return log_one_plus(x); }
BACKWARD(log1p) { return divide(dy, add(x, 1)); }

/* @log2@ */
FORWARD(log2) {
    log_parts parts = log_split(x);
    return mul_add(log1p_near_zero(parts.r), LOG2_E, parts.n);
}
BACKWARD(log2) { return mul(dy, divide(LOG2_E, x)); }

/* Both parts of log10(2) are needed for powers of ten to come out whole. @log10@ */
FORWARD(log10) {
    log_parts parts = log_split(x);
    vec low = mul(clamp(parts.n, -2000, 2000), LOG10_2_LOW); /* finite, whatever n is */
    return mul_add(parts.n, LOG10_2, mul_add(log1p_near_zero(parts.r), LOG10_E, low));
}
BACKWARD(log10) { return mul(dy, divide(LOG10_E, x)); }
