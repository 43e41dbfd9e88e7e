/* The sigmoid, and the activations built on it. */
#pragma once
#include "../math/exp.h"
#include "../math/log.h"
#include "formula.h"

INLINE vec one_plus_exp(exp_parts t) { return add_scaled(splat(1), exp_near_zero(t), t); }

/* factor / (1 + e^t) */
INLINE vec over_one_plus_exp(vec factor, exp_parts t) {
    return uncap_quotient(divide(factor, one_plus_exp(t)), t);
}

/* Keeps -inf from being divided by e^inf. */
INLINE vec finite_on_the_left(vec x, bool full_range) {
    return full_range ? at_least(x, -EXP_LIMIT) : x;
}

INLINE vec logistic(vec x, int sign, bool full_range) {
    return over_one_plus_exp(splat(1), exp_split(x, -sign, full_range));
}

INLINE vec one_plus_squared(vec e) { return mul_add(e, add(e, 2), 1); }

/* factor sigmoid'(x) = factor e / (1 + e)^2 with e = e^-|x|, which never cancels. */
INLINE vec logistic_slope(vec x, double factor, bool full_range) {
    exp_parts parts = exp_split(magnitude(x), -1, full_range);
    vec e = capped_exp(parts);
    return uncap_tail(divide(mul(e, factor), one_plus_squared(e)), parts);
}

/* The derivative of x sigmoid(t), given -|t| in parts and u = x |t'|. It is
 * g = e (1 - |u| + e) / (1 + e)^2 for t < 0, and by symmetry 1 - g for t > 0. */
INLINE vec self_gated_slope(exp_parts minus_size, vec u) {
    vec e = capped_exp(minus_size);
    vec g = divide(mul(e, add(sub(1, magnitude(u)), e)), one_plus_squared(e));
    g = uncap_tail(g, minus_size);
    return where(less(u, 0), g, sub(1, g));
}

/* 1 / (1 + e^-x). Worst: 2.79 ULP at -2.713. */
FORWARD_BY_RANGE(sigmoid, EXP_ORDINARY) { return logistic(x, 1, full_range); }
BACKWARD_BY_RANGE(sigmoid, EXP_ORDINARY) { return mul(dy, logistic_slope(x, 1, full_range)); }
FROM_OUTPUT(sigmoid) { return mul(dy, neg_mul_add(y, y, y)); }

/* x / (1 + e^-x). Worst: 3.02 ULP at -21.086. */
FORWARD_BY_RANGE(silu, EXP_ORDINARY) {
    return over_one_plus_exp(finite_on_the_left(x, full_range), exp_split(x, -1, full_range));
}
BACKWARD_BY_RANGE(silu, EXP_ORDINARY) {
    if (full_range) x = clamp(x, -EXP_LIMIT, EXP_LIMIT);
    return mul(dy, self_gated_slope(exp_split(magnitude(x), -1, full_range), x));
}

/* As silu, but with a small beta x can be of any size. */
FORWARD_BY_RANGE(swish, EXP_ORDINARY / p[0]) {
    vec t = full_range ? scaled(x, p[0]) : times(x, p[0]);
    if (full_range) x = where(less(t, -EXP_LIMIT), sign_bit(x), x);
    exp_parts e = exp_split(t, -1, full_range);
    e.excess = negate(at_least(e.excess, 0));
    return uncap(divide(x, one_plus_exp(e)), e);
}
BACKWARD(swish) { return silu_grad_formula(dy, scaled(x, p[0]), p); }

/* factor log(1 + e^-|t|): what softplus adds to a rectifier. */
INLINE vec softplus_bump(vec t, double factor, bool full_range) {
    exp_parts e = exp_split(magnitude(t), -1, full_range);
    return uncap_scaled_tail(times(log1p_up_to_one(capped_exp(e)), factor), factor, e);
}

/* max(x, 0) + log1p(e^-|x|). Worst, from its cubics: 1.56 ULP at -48.521. */
FORWARD_BY_RANGE(softplus, EXP_ORDINARY / p[0]) {
    double beta = p[0], threshold = p[1];
    vec t = times(x, beta);
    vec y = add(softplus_bump(t, 1 / beta, full_range), where_sign(t, -0.0, x));
    return RARELY(threshold <= LARGEST) ? where(greater(t, threshold), x, y) : y;
}
BACKWARD_BY_RANGE(softplus, EXP_ORDINARY / p[0]) {
    double beta = p[0], threshold = p[1];
    vec t = times(x, beta);
    return mul(dy, where(greater(t, threshold), 1, logistic(t, 1, full_range)));
}

/* min(x, 0) - log1p(e^-|x|). Worst, from its cubics: 1.56 ULP at 48.521. */
FORWARD_BY_RANGE(log_sigmoid, EXP_ORDINARY) {
    return negate(sub(softplus_bump(x, 1, full_range), at_most(x, 0)));
}
BACKWARD_BY_RANGE(log_sigmoid, EXP_ORDINARY) { return mul(dy, logistic(x, -1, full_range)); }

/* With h = e^-x + 1/2, tanh(softplus x) = 1 / (h + 1 / (4 h)). In this form no product of two
 * rounded values carries the tail. Worst: 3.55 ULP at -5.1312. */
FORWARD_BY_RANGE(mish, EXP_ORDINARY) {
    exp_parts parts = exp_split(x, -1, full_range);
    vec h = add_scaled(splat(0.5), exp_near_zero(parts), parts), divisor = add(h, divide(0.25, h));
    return uncap_quotient(divide(finite_on_the_left(x, full_range), divisor), parts);
}
/* With d that denominator, e = e^-x and q = 1 / (2 h), the derivative is (1 + x w) / d, where
 * w = e (1 - q^2) / d. On the left w nears 1, and 1 + x is taken apart from the small 1 - w. */
BACKWARD_BY_RANGE(mish, EXP_ORDINARY) {
    if (full_range) x = clamp(x, -EXP_LIMIT, EXP_LIMIT);
    exp_parts parts = exp_split(x, -1, full_range);
    vec e = capped_exp(parts), q = divide(0.5, add(e, 0.5));
    vec g = mul_add(q, 0.5, 0.5), d = add(e, g);
    vec e_q2 = mul(mul(e, q), q);
    mask left = less(x, 0);
    vec w = divide(where(left, negate(add(g, e_q2)), sub(e, e_q2)), d);
    return mul(dy, uncap_quotient(divide(mul_add(x, w, where(left, add(x, 1), 1)), d), parts));
}

/* The clamp keeps infinity from being divided by itself. Worst: 1.50 ULP at 2047.4. */
FORWARD(softsign) {
    x = clamp(x, -0x1p60, 0x1p60);
    return divide(x, add(magnitude(x), 1));
}
BACKWARD(softsign) {
    vec root = divide(1, add(magnitude(x), 1));
    return mul(dy, mul(root, root));
}
