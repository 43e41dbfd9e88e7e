/* Signs, rounding and powers. All but rsqrt are correctly rounded. */
#pragma once
#include "formula.h"

/* The runtime's copy and conversion. */
FORWARD(identity) { return x; }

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

FORWARD(square) { return mul(x, x); }
BACKWARD(square) { return mul(dy, add(x, x)); }

FORWARD(sqrt) { return square_root(x); }
FROM_OUTPUT(sqrt) { return divide(dy, add(y, y)); }
BACKWARD(sqrt) { return sqrt_from_output_formula(dy, square_root(x), p); }

/* With h = 1 - x y^2, the root is y (1 - h)^-1/2. Three terms of that triple y's good digits. */
INLINE vec refine_rsqrt(vec x, vec y) {
    vec h = neg_mul_add(mul(x, y), y, 1);
    return mul_add(mul(y, h), mul_add(h, 0.375, 0.5), y);
}

/* Faster than a root and a division, and unlike the hardware's estimate the same everywhere.
 * Halving and negating x's bits gives g, within 4% of 0.79 / sqrt(x). Newton's step from there,
 * g (1.891 - x g^2), is within 0.1%. One or two refinements follow.
 * Worst: 1.49 ULP at 2.957e-39. */
FORWARD(rsqrt) {
    const real_bits guess = bits_of(1) / 2 * 3 - (real_bits)(0.4121 * (FRACTION_MASK + 1));
    vec g = sub_bits(splat_bits(guess), shift_right(x, 1));
    vec y = refine_rsqrt(x, mul(g, neg_mul_add(mul(x, g), g, 1.891)));
    if (FA_BITS == 64) y = refine_rsqrt(x, y);
    mask unusual = outside(x, SMALLEST_NORMAL, LARGEST);
    return RARELY(any(unusual)) ? where(unusual, divide(1, square_root(x)), y) : y;
}
BACKWARD(rsqrt) { return mul(dy, divide(mul(rsqrt_formula(x, p), -0.5), x)); }
FROM_OUTPUT(rsqrt) { return mul(dy, mul(mul(mul(y, -0.5), y), y)); }

FORWARD(reciprocal) { return divide(1, x); }
FROM_OUTPUT(reciprocal) { return mul(dy, mul(negate(y), y)); }
BACKWARD(reciprocal) { return reciprocal_from_output_formula(dy, divide(1, x), p); }
