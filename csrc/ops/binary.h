/* The binary ops, correctly rounded, and the partial derivatives that are not one of them. */
#pragma once
#include "formula.h"

#define BINARY_OP(name) INLINE vec name##_formula(vec x, vec y, const double *p)

BINARY_OP(add) { return add(x, y); }
BINARY_OP(subtract) { return sub(x, y); }
BINARY_OP(multiply) { return mul(x, y); }
BINARY_OP(divide) { return divide(x, y); }

/* Equal values differ at most in a zero's sign, which the bitwise op settles. */
BINARY_OP(maximum) { return where(equal(x, y), and_bits(x, y), nan_where_nan(y, at_least(x, y))); }
BINARY_OP(minimum) { return where(equal(x, y), or_bits(x, y), nan_where_nan(y, at_most(x, y))); }

BINARY_OP(copysign) { return signed_like(y, magnitude(x)); }

/* For programs, which use these where they give the bits of the ops above. */
INLINE vec add_product_formula(vec z, vec x, vec y, const double *p) { return add(z, mul(x, y)); }
INLINE vec subtract_product_formula(vec z, vec x, vec y, const double *p) {
    return sub(z, mul(x, y));
}
INLINE vec product_plus_formula(vec x, vec y, vec z, const double *p) { return add(mul(x, y), z); }
BINARY_OP(at_least) { return at_least(x, y); }
BINARY_OP(at_most) { return at_most(x, y); }

/* What a binary op with no activation passes back: dz, unless an operand is NaN. */
INLINE vec unless_nan_formula(vec dz, vec x, vec y, const double *p) {
    return nan_where_nan(x, nan_where_nan(y, dz));
}

/* The chain rule in a fused function, where a dz of zero beats any slope, even NaN. */
INLINE vec times_slope_formula(vec dz, vec slope, const double *p) {
    return zero_where(equal(dz, 0), mul(dz, slope));
}

INLINE vec over_slope_formula(vec dz, vec divisor, const double *p) {
    return zero_where(equal(dz, 0), divide(dz, divisor));
}

INLINE vec times_sign_formula(vec dz, vec x, const double *p) {
    return zero_where(either(equal(dz, 0), equal(x, 0)),
                      nan_where_nan(x, xor_bits(dz, sign_bit(x))));
}

/* In the next three, a dz of zero beats an infinite slope. It comes from a flat piece or a far
 * tail of the activation, and the slope is often infinite only by overflow. */
INLINE vec factor_grad_formula(vec dz, vec other, const double *p) {
    return product_or_zero(other, dz);
}

INLINE vec dividend_grad_formula(vec dz, vec y, const double *p) {
    return divide(dz, where(equal(or_bits(dz, y), 0), signed_like(y, splat(1)), y));
}

/* -dz x / y^2, without squaring y. */
INLINE vec divisor_grad_formula(vec dz, vec x, vec y, const double *p) {
    return product_or_zero(divide(divide(x, y), y), negate(dz));
}

/* All of dz if x is the larger, half on a tie, else nothing. */
INLINE vec larger_grad_formula(vec dz, vec x, vec y, const double *p) {
    return zero_where(less(x, y), where(equal(x, y), mul(dz, 0.5), dz));
}
