/* Signs, rounding and powers. All but rsqrt are correctly rounded. */
#pragma once
#include "formula.h"

/* Also the runtime's copy and conversion. */
FORWARD(identity) { return x; }
BACKWARD(identity) { return nan_where_nan(x, dy); }

FORWARD(abs) { return magnitude(x); }
BACKWARD(abs) { return unless_flat(equal(x, 0), x, xor_bits(dy, sign_bit(x))); }

FORWARD(neg) { return negate(x); }
BACKWARD(neg) { return nan_where_nan(x, negate(dy)); }

INLINE vec staircase_gradient(vec x) { return nan_where_nan(x, splat(0)); }

FORWARD(sign) { return unless_flat(equal(x, 0), x, signed_like(x, splat(1))); }
BACKWARD(sign) { return staircase_gradient(x); }

FORWARD(floor) { return round_down(x); }
BACKWARD(floor) { return staircase_gradient(x); }

FORWARD(ceil) { return round_up(x); }
BACKWARD(ceil) { return staircase_gradient(x); }

FORWARD(round) { return round_even(x); }
BACKWARD(round) { return staircase_gradient(x); }

FORWARD(trunc) { return signed_like(x, round_down(magnitude(x))); }
BACKWARD(trunc) { return staircase_gradient(x); }

FORWARD(square) { return mul(x, x); }
BACKWARD(square) { return mul(dy, add(x, x)); }

/* Halving and negating x's bits gives g, within 4% of 0.79 / sqrt(x). Newton's step from there,
 * g (1.891 - x g^2), is within 0.1% of 1 / sqrt(x), if x is positive and normal. */
INLINE vec rough_rsqrt(vec x) {
    const real_bits guess = bits_of(1) / 2 * 3 - (real_bits)(0.4121 * (FRACTION_MASK + 1));
    vec g = sub_bits(splat_bits(guess), shift_right(x, 1));
    return mul(g, neg_mul_add(mul(x, g), g, 1.891));
}

/* With h = 1 - x y^2, the root is y (1 - h)^-1/2. Three terms of that triple y's good digits. */
INLINE vec rsqrt_shortfall(vec x, vec y) { return neg_mul_add(mul(x, y), y, 1); }
INLINE vec refine_rsqrt(vec x, vec y) {
    vec h = rsqrt_shortfall(x, y);
    return mul_add(mul(y, h), mul_add(h, 0.375, 0.5), y);
}

/* The divider takes roots one register at a time, so in float32 the multipliers take one register
 * off it. A Newton step on the exact remainder rounds just as the divider does, for every input
 * whose remainder cannot underflow. */
FORWARD(sqrt) {
#if FA_BITS == 32 && !defined(EMULATES_FMA)
    if (p[IS_BUSY]) return square_root(x);
    vec tested = first_register_from(where(equal(x, 0), 1, x), splat(1));
    if (RARELY(any(outside(tested, 0x1p-78f, LARGEST)))) return square_root(x);
    vec y = refine_rsqrt(x, rough_rsqrt(x)), root = mul(x, y);
    root = mul_add(neg_mul_add(root, root, x), mul(y, 0.5), root);
    return first_register_from(root, square_root(x));
#else
    return square_root(x);
#endif
}
FROM_OUTPUT(sqrt) { return divide(dy, add(y, y)); }
BACKWARD(sqrt) { return sqrt_from_output_formula(dy, square_root(x), p); }

/* Faster than a root and a division, and unlike the hardware's estimate the same everywhere. An x
 * that the rough value does not suit shows in the shortfall. Worst: 1.49 ULP at 2.957e-39. */
FORWARD(rsqrt) {
    vec rough = rough_rsqrt(x), h = rsqrt_shortfall(x, rough), y = refine_rsqrt(x, rough);
    if (FA_BITS == 64) y = refine_rsqrt(x, y);
    if (USUALLY(!may_exceed(h, 0x1p-8))) return y;
    return where(beyond(h, 0x1.2p-8), divide(1, square_root(x)), y);
}
BACKWARD(rsqrt) { return mul(dy, divide(mul(rsqrt_formula(x, p), -0.5), x)); }
FROM_OUTPUT(rsqrt) { return mul(dy, mul(mul(mul(y, -0.5), y), y)); }

FORWARD(reciprocal) { return divide(1, x); }
FROM_OUTPUT(reciprocal) { return mul(dy, mul(negate(y), y)); }
BACKWARD(reciprocal) { return reciprocal_from_output_formula(dy, divide(1, x), p); }
