/* Signs, ranges, polynomials and powers of two. */
#pragma once
#include "../simd/vec.h"
#include "coefficients.h"

INLINE vec magnitude(vec x) { return and_bits(x, splat_bits(~SIGN_BIT)); }
INLINE vec sign_bit(vec x) { return and_bits(x, splat_bits(SIGN_BIT)); }
INLINE vec negate(vec x) { return xor_bits(x, splat_bits(SIGN_BIT)); }
/* `size` has its sign bit clear, or equal to x's already. */
INLINE vec signed_like(vec x, vec size) { return or_bits(size, sign_bit(x)); }
#define clamp(x, low, high) at_most(at_least(x, low), high)

/* a b, where a factor of zero beats an infinite one, as it does in a limit. */
INLINE vec product_or_zero(vec x, vec factor) {
    return mul(where(equal(factor, 0), clamp(x, -1, 1), x), factor);
}

/* For a parameter that is usually 1. The test is predicted, so it shortens the chain. */
INLINE vec times(vec x, double factor) {
    return RARELY(bits_of((real)factor) != bits_of(1)) ? mul(x, factor) : x;
}

INLINE vec scaled(vec x, double factor) {
    return mul(RARELY((real)factor == 0) ? clamp(x, -1, 1) : x, factor);
}

/* Calls a function whose last argument, `full_range`, says whether x may pass the limit. */
#define BY_RANGE(x, limit, function, ...)                                                          \
    (RARELY(may_exceed(x, limit)) ? function(__VA_ARGS__, true) : function(__VA_ARGS__, false))

/* These two compare bits, so they hold for NaN too. */
INLINE mask beyond(vec x, real limit) { return bits_greater(magnitude(x), limit); }

/* The lanes not in [low, high], for positive bounds. */
INLINE mask outside(vec x, real low, real high) {
    real_bits shift = SIGN_BIT - bits_of(low);
    return bits_greater(add_bits(x, splat_bits(shift)), splat_bits(bits_of(high) + shift));
}

/* A denominator leads with 1, which turns a multiply-add into an addition. */
INLINE vec horner(vec x, const real *coefficients, int count) {
    real leading = coefficients[count - 1], next = coefficients[count - 2];
    vec sum = leading == 1 ? add(x, next) : loose_mul_add(x, leading, next);
    UNROLLED
    for (int k = count - 3; k >= 0; k--) sum = loose_mul_add(sum, x, coefficients[k]);
    return sum;
}

#define TERMS(table) ((int)(sizeof table / sizeof *table))
#define polynomial(x, name) horner(x, name##_P, TERMS(name##_P))
#define rational(x, name) divide(polynomial(x, name), horner(x, name##_Q, TERMS(name##_Q)))

/* A value in twice the precision. */
typedef struct {
    vec high, low;
} pair;

INLINE pair exact_product(vec a, vec b) {
    vec high = mul(a, b);
    return (pair){high, mul_sub(a, b, high)};
}

/* The low word of 1 / x, given the high one. */
INLINE vec reciprocal_low(vec x, vec high) { return mul(neg_mul_add(x, high, 1), high); }

/* Adding this to a small number rounds it to a whole n, and leaves n in the sum's lowest bits.
 * Such a sum is called `tagged`. */
#define ROUNDER BY_PRECISION(0x1.8p23, 0x1.8p52)

/* x 2^n, by adding to the exponent field: x and the result must be normal, or n zero. */
INLINE vec times_power_of_two(vec x, vec tagged) {
    return add_bits(x, shift_left(tagged, FRACTION_BITS));
}

/* x times a power of two, avoiding the slow path that many CPUs take for a subnormal product.
 *
 * Let m be the smallest normal number. Floats have the same spacing in [m, 2 m) as below m, so
 * for 0 <= y < m the sum y + m rounds exactly as y would, and is normal. Its bits are those of
 * the rounded y plus those of m, which an integer subtraction takes off again.
 *
 * The lift is wanted where |x| power < m. Dividing by a power of two subtracts exponent fields,
 * so m / power has the bits of m + 1.0 - power, and `most` is the float just below that. */
INLINE vec gradual_product(vec x, vec power_of_two) {
    vec most = sub_bits(splat_bits(bits_of(SMALLEST_NORMAL) + bits_of(1) - 1), power_of_two);
    vec lift = zero_where(bits_greater(magnitude(x), most), SMALLEST_NORMAL);
    return sub_bits(loose_mul_add(x, power_of_two, signed_like(x, lift)), lift);
}

/* x 2^n for a whole n up to twice the exponent range, with overflow and gradual underflow. Each
 * half of n is tagged with the exponent's bias, so a shift makes it a power of two. */
INLINE vec rescale(vec x, vec n) {
    vec half = mul_add(n, 0.5, ROUNDER + EXPONENT_BIAS);
    vec rest = sub_bits(add(n, ROUNDER + 2 * EXPONENT_BIAS), half);
    return gradual_product(mul(x, shift_left(half, FRACTION_BITS)),
                           shift_left(rest, FRACTION_BITS));
}
