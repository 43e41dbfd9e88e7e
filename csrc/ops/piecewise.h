/* Rectifiers, clamps and shrinks. All but the hard sigmoid and swish round at most once. */
#pragma once
#include "formula.h"

/* From a bound of zero up, the only sign to drop is that of -0. */
INLINE vec clamp_between(vec x, double low, double high) {
    return and_bits(clamp(x, low, high), splat_bits((real)low == 0 ? ~SIGN_BIT : ~(real_bits)0));
}

/* An infinite bound is no bound: as a NaN it compares false, even with an infinite x. */
INLINE vec clamp_gradient(vec dy, vec x, double low, double high) {
    mask flat = either(less_equal(x, low + (low - low)), greater_equal(x, high + (high - high)));
    return unless_flat(flat, x, dy);
}

FORWARD(relu) { return magnitude(at_least(x, 0)); }
BACKWARD(relu) { return unless_flat(less_equal(x, 0), x, dy); }

FORWARD(relu6) { return clamp_between(x, 0, p[0]); }
BACKWARD(relu6) { return clamp_gradient(dy, x, 0, p[0]); }

FORWARD(clip) { return clamp_between(x, p[0], p[1]); }
BACKWARD(clip) { return clamp_gradient(dy, x, p[0], p[1]); }

INLINE vec prelu_formula(vec x, vec slope, const double *p) {
    return where(greater(x, 0), x, product_or_zero(x, slope));
}
INLINE vec prelu_grad_x_formula(vec dy, vec x, vec slope, const double *p) {
    return nan_where_nan(x, where(greater(x, 0), dy, zero_where(equal(slope, 0), mul(dy, slope))));
}
INLINE vec prelu_grad_weight_formula(vec dy, vec x, const double *p) {
    return zero_where(greater(x, 0), mul(dy, x));
}

FORWARD(leaky_relu) { return where(greater(x, 0), x, scaled(x, p[0])); }
BACKWARD(leaky_relu) { return prelu_grad_x_formula(dy, x, splat(p[0]), p); }

FORWARD(thresholded_relu) {
    double threshold = p[0], value = p[1];
    return where(less_equal(x, threshold), value, x);
}
BACKWARD(thresholded_relu) { return unless_flat(less_equal(x, p[0]), x, dy); }

FORWARD(hard_shrink) { return zero_where(less_equal(magnitude(x), p[0]), x); }
BACKWARD(hard_shrink) { return unless_flat(less_equal(magnitude(x), p[0]), x, dy); }

FORWARD(soft_shrink) {
    return zero_where(less_equal(magnitude(x), p[0]), sub(x, signed_like(x, splat(p[0]))));
}
BACKWARD(soft_shrink) { return hard_shrink_grad_formula(dy, x, p); }

/* slope (x + offset / slope): near the root the sum is exact, so nothing cancels. A line too level
 * to have a root within range is evaluated as it stands. Worst: 1.34 ULP at 2.999. */
INLINE vec hard_sigmoid_line(vec x, double slope, double offset) {
    double shift = offset / slope;
    if (RARELY(!(shift > -0x1p100 && shift < 0x1p100))) return add(scaled(x, slope), offset);
    return mul(add(x, shift), slope);
}
FORWARD(hard_sigmoid) { return clamp_between(hard_sigmoid_line(x, p[0], p[1]), 0, 1); }
FROM_OUTPUT(hard_sigmoid) {
    return clamp_gradient((real)p[0] == 0 ? splat(0) : mul(dy, p[0]), y, 0, 1);
}
/* The line rounds to 1 just short of the kink, so it is x that is compared. */
BACKWARD(hard_sigmoid) {
    double slope = p[0], offset = p[1];
    if (RARELY((real)slope == 0)) return nan_where_nan(x, splat(0));
    double at_zero = -offset / slope, at_one = (1 - offset) / slope;
    return clamp_gradient(mul(dy, slope), x, slope > 0 ? at_zero : at_one,
                          slope > 0 ? at_one : at_zero);
}

/* The gate is scaled before it meets x, so no large x overflows. Worst: 2.49 ULP at 0.0019451. */
FORWARD(hard_swish) {
    double threshold = p[0], scale = p[1], offset = p[2];
    x = at_least(x, -offset);
    return mul(x, mul(at_most(add(x, offset), threshold), 1 / scale));
}
BACKWARD(hard_swish) {
    double threshold = p[0], scale = p[1], offset = p[2];
    vec rising = mul(mul_add(x, 2, offset), 1 / scale);
    vec slope = where(greater_equal(x, threshold - offset), threshold / scale, rising);
    return zero_where(less_equal(x, -offset), mul(dy, slope));
}
