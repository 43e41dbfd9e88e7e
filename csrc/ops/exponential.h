/* Exponentials, logarithms and the exponential linear units. math/ explains the methods. */
#pragma once
#include "../math/exp.h"
#include "../math/log.h"
#include "formula.h"

/* 2^n times a polynomial on |r| <= ln(2) / 16 (float64: ln(2) / 2). Worst: 1.17 ULP at 3.7538. */
FORWARD_BY_RANGE(exp, EXP_ORDINARY) { return exponential(x, full_range); }
BACKWARD(exp) { return mul(dy, exp_formula(x, p)); }
FROM_OUTPUT(exp) { return mul(dy, y); }

/* As exp, with an exact reduction. Worst: 1.15 ULP at 0.41426. */
FORWARD_BY_RANGE(exp2, EXP_ORDINARY) { return scaled_exp2(x, 1, full_range); }
BACKWARD(exp2) { return mul(dy, BY_RANGE(x, EXP_ORDINARY, scaled_exp2, x, LN2)); }

/* 2^n expm1(r) + (2^n - 1), with |r| <= ln(2) / 2. Worst: 2.01 ULP at 0.38423. */
FORWARD_BY_RANGE(expm1, EXP_ORDINARY) { return scaled_expm1(x, 1, full_range); }
BACKWARD(expm1) { return exp_grad_formula(dy, x, p); }

/* The slope is `right` for x > 0, and left e^x elsewhere. */
INLINE vec elu_gradient(vec dy, vec x, double left, double right) {
    if (RARELY((real)left == 0)) return unless_flat(less_equal(x, 0), x, mul(dy, right));
    return mul(dy, where(greater(x, 0), right, BY_RANGE(x, EXP_ORDINARY, scaled_exp, x, left)));
}

INLINE vec elu_gradient_from_output(vec dy, vec y, double left, double right) {
    if (RARELY((real)left == 0)) return elu_gradient(dy, y, 0, right);
    return mul(dy, where(greater(y, 0), right, add(y, left)));
}

/* alpha expm1(x), flat below -40. Positive and NaN lanes compute nonsense, which is dropped.
 * Worst: 1.34 ULP at -0.28667. */
FORWARD(elu) { return where_sign(x, times(expm1_of_negative(x), p[0]), x); }
BACKWARD(elu) { return elu_gradient(dy, x, p[0], 1); }
FROM_OUTPUT(elu) { return elu_gradient_from_output(dy, y, p[0], 1); }

/* elu with both pieces scaled. Worst: 2.34 ULP at -0.15286. */
FORWARD(selu) {
    double alpha = p[0], scale = p[1];
    return where_sign(x, mul(expm1_of_negative(x), alpha * scale), scaled(x, scale));
}
BACKWARD(selu) { return elu_gradient(dy, x, p[0] * p[1], p[1]); }
FROM_OUTPUT(selu) { return elu_gradient_from_output(dy, y, p[0] * p[1], p[1]); }

/* elu of x / alpha. Where that is tiny the result is x, even if the quotient has underflowed.
 * Worst: 1.34 ULP at -0.28667. */
FORWARD(celu) {
    vec t = divide(at_most(x, 0), p[0]);
    vec left = RARELY(p[0] < 0) ? scaled_expm1(t, p[0], true) : times(expm1_of_negative(t), p[0]);
    return where(less(magnitude(t), 0x1p-60), x, left);
}
BACKWARD(celu) { return exp_grad_formula(dy, divide(at_most(x, 0), p[0]), p); }

/* n ln(2) + log1p(r), with r in [-0.29, 0.41]. Worst: 0.96 ULP at 0.64138. */
FORWARD(log) { return natural_log(log_split(x)); }
BACKWARD(log) { return divide(dy, x); }

/* As log, with r taken from x itself. Worst: 1.50 ULP at 0.41713. */
FORWARD(log1p) { return log_one_plus(x); }
BACKWARD(log1p) { return divide(dy, add(x, 1)); }

/* n + log1p(r) / ln(2), with r as in log. Worst: 1.74 ULP at 1.4097. */
FORWARD(log2) {
    log_parts parts = log_split(x);
    return mul_add(log1p_near_zero(parts.r), LOG2_E, log_exponent(parts));
}
BACKWARD(log2) { return mul(dy, divide(LOG2_E, x)); }

/* As log. Both parts of log10(2) are needed for powers of ten to come out whole.
 * Worst: 2.03 ULP at 1.3114. */
FORWARD(log10) {
    log_parts parts = log_split(x);
    vec finite = clamp(parts.shift, 2000 * LOG_UNIT, -2000 * LOG_UNIT);
    vec low = mul(finite, LOG10_2_LOW / LOG_UNIT);
    return mul_add(parts.shift, LOG10_2 / LOG_UNIT,
                   mul_add(log1p_near_zero(parts.r), LOG10_E, low));
}
BACKWARD(log10) { return mul(dy, divide(LOG10_E, x)); }
