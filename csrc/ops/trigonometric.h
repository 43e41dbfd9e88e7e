/* The circular functions, whose reduction is in math/trig.h, and their inverses. */
#pragma once
#include "../math/trig.h"
#include "formula.h"

/* A polynomial for sin r on |r| <= pi/2. Worst: 2.19 ULP at 4.33e+20. */
FORWARD_BY_RANGE(sin, TRIG_ORDINARY) { return sine(x, 0, full_range); }

/* sin, a quarter turn on. Worst: 2.19 ULP at 2.1105e+17. */
FORWARD_BY_RANGE(cos, TRIG_ORDINARY) { return sine(magnitude(x), 1, full_range); }

BACKWARD(sin) { return mul(dy, cos_formula(x, p)); }
BACKWARD(cos) { return mul(dy, negate(sin_formula(x, p))); }

/* A polynomial for cos r - 1 or sin r on |r| <= pi/4, by the quadrant. Worst in a float64 sample:
 * 1.8 ULP. */
FORWARD_BY_RANGE(cosm1, TRIG_ORDINARY) {
    angle parts = reduce_angle(magnitude(x), 1, 0, full_range);
    pair z = exact_product(parts.r, parts.r);
    vec dip = mul_add(z.high, -0.5,
                      mul_add(mul(z.high, z.high), polynomial(z.high, COS), mul(z.low, -0.5)));
    vec beyond_half = shift_left(parts.tagged, FA_BITS - 2);
    vec r = xor_bits(parts.r, sign_bit(beyond_half));
    vec odd = neg_mul_add(polynomial(z.high, SIN), mul(z.high, r), sub(-1, r));
    return where_sign(sign_if_odd(parts), odd, where_sign(beyond_half, sub(-2, dip), dip));
}

/* A polynomial for r cot r on |r| <= pi/4, and one division. Worst: 2.64 ULP at 30481. */
FORWARD_BY_RANGE(tan, TRIG_ORDINARY) { return tangent(x, full_range); }
BACKWARD(tan) {
    vec t = tan_formula(x, p);
    return mul(dy, mul_add(t, t, 1));
}

/* asin a for a <= 1/2. In the steep lanes above that, asin sqrt((1 - a) / 2), which is half
 * of acos a. That root is the smaller of the two just there. */
INLINE vec arcsine_core(vec a) {
    vec steep = neg_mul_add(a, 0.5, 0.5), z = at_most(steep, mul(a, a));
    vec r = at_most(square_root(steep), a);
    return mul_add(polynomial(z, ASIN), mul(z, r), r);
}

/* The core, or pi/2 less twice it. Worst: 2.36 ULP at 0.50025. */
FORWARD(asin) {
    vec a = magnitude(x);
    mask steep = bits_greater(a, 0.5);
    vec core = arcsine_core(a);
    return signed_like(x, where(steep, neg_mul_add(core, 2, HALF_PI), core));
}
BACKWARD(asin) { return divide(dy, square_root(neg_mul_add(x, x, 1))); }

/* pi/2 less the core, or twice it from the nearer end. Worst: 1.27 ULP at -0.50043. */
FORWARD(acos) {
    vec a = magnitude(x);
    mask steep = bits_greater(a, 0.5);
    vec core = signed_like(x, arcsine_core(a));
    vec from_end = mul_add(core, 2, zero_where(greater(x, 0), 2 * HALF_PI));
    return where(steep, from_end, sub(HALF_PI, core));
}
BACKWARD(acos) { return negate(asin_grad_formula(dy, x, p)); }

/* For r in [0, 1]. */
INLINE vec arctangent_core(vec r) {
    vec z = mul(r, r);
    return mul_add(rational(z, ATAN), mul(z, r), r);
}

/* A fit on [0, 1], and pi/2 - atan(1 / a) beyond it. Worst: 2.21 ULP at 1.2012. */
FORWARD(atan) {
    vec a = magnitude(x), core = arctangent_core(at_most(divide(1, a), a));
    return signed_like(x, where(bits_greater(a, 1), sub(HALF_PI, core), core));
}
/* 1 / (1 + x^2), scaled so that the square cannot overflow while the result is above zero. */
BACKWARD(atan) {
    x = mul(x, 0x1p-32);
    return mul(dy, divide(0x1p-64, mul_add(x, x, 0x1p-64)));
}
