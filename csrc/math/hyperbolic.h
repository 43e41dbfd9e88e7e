/* The hyperbolic functions by their addition theorems, with the argument split as for e^x. */
#pragma once
#include "exp.h"

typedef struct {
    vec above, below;
} fraction;

/* Let a = |x| = n ln(2) / 2 + r. With c = r coth r, e^2r = (c + r) / (c - r). So with
 * h = (2^n - 1) / 2,
 *
 *     tanh a = (h (c + r) + r) / (h (c + r) + c).
 *
 * That takes one division, and since r < c no rounding lifts it above 1. */
INLINE fraction tanh_of_size(vec x) {
    vec a = at_most(magnitude(x), BY_PRECISION(10, 20));
    exp_parts e = exp_reduce(a, ROUGH_RATE(2), WHOLE, BIASED_ROUNDER(-1));
    vec z = mul(e.r, e.r), c = mul_add(polynomial(z, COTH), z, 1);
    vec h = sub(biased_power(e), 0.5), sum = add(c, e.r);
    return (fraction){mul_add(h, sum, e.r), mul_add(h, sum, c)};
}

INLINE vec quotient(fraction f) { return divide(f.above, f.below); }

/* f(n ln 2 + r) = f(n ln 2) cosh r + f'(n ln 2) sinh r, for f = sinh or cosh. The first factor is
 * carried negated, so that sinh keeps the sign of a zero. */
INLINE vec sinh_or_cosh(vec x, bool is_sinh, bool full_range) {
    exp_parts e = exp_split_to(WHOLE, x, 1, full_range);
    vec exponent = shift_left(e.tagged, FRACTION_BITS);
    vec up = add_bits(0.5, exponent), down = sub_bits(0.5, exponent);
    vec minus_value = is_sinh ? sub(down, up) : sub(negate(down), up);
    vec slope = is_sinh ? add(up, down) : sub(up, down);
    vec z = mul(e.r, e.r), cosh_less_one = mul(polynomial(z, COSH), z);
    vec sinh_r = mul_add(polynomial(z, SINH), mul(z, e.r), e.r);
    e.excess = magnitude(e.excess);
    return uncap(mul_sub(slope, sinh_r, mul_add(minus_value, cosh_less_one, minus_value)), e);
}
