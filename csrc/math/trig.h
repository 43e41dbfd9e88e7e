/* x = n pi/2 + r with |r| <= pi/4, for every finite x. */
#pragma once
#include "basics.h"

/* Up to here, three parts of pi/2 give r to full precision. */
#define TRIG_ORDINARY BY_PRECISION(0x1p16f, 0x1p30)

typedef struct {
    vec r, tagged; /* only the two lowest bits of n count */
} angle;

/* Payne and Hanek's reduction. Of the digits of 2/pi, the earlier ones only add whole turns to
 * the product with `size`, and the later ones nothing that matters, so a window of 192 does.
 * Returns n, and leaves what remains of a quarter turn in `high` and `low`. */
static inline int quarter_turns(double size, double *high, double *low) {
    enum { WORDS = 6 };
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    const uint64_t digits[2] = {bits & 0xffffffff, (bits >> 32 & 0xfffff) | 0x100000};
    int first_bit = (int)(bits >> 52) - 1075 + 62;
    const uint32_t *words = TWO_OVER_PI_BITS + first_bit / 32;

    uint32_t product[WORDS] = {0}; /* most significant first, the point after two bits */
    for (int d = 0; d < 2; d++) {
        uint64_t carry = 0;
        for (int k = WORDS - 1; k >= d; k--) {
            uint64_t window = ((uint64_t)words[k] << 32 | words[k + 1]) << first_bit % 32 >> 32;
            carry += window * digits[d] + product[k - d];
            product[k - d] = (uint32_t)carry;
            carry >>= 32;
        }
    }

    uint32_t n = (product[0] + (1u << 29)) >> 30;
    double weight = 0x1p-30;
    *high = (int32_t)(product[0] - (n << 30)) * weight, *low = 0;
    for (int k = 1; k < WORDS - 1; k++) {
        double term = product[k] * (weight *= 0x1p-32), sum = *high + term;
        *low += term - (sum - *high);
        *high = sum;
    }
    return (int)n;
}

/* Replaces the lanes of `parts` where x is finite but too large for the short reduction. */
OUT_OF_LINE void reduce_huge_angles(const real *x, angle *parts) {
    real high[LANES] = {0}, low[LANES] = {0}, n[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        double sign = x[lane] < 0 ? -1 : 1, size = sign * x[lane], upper, lower;
        if (!(size > TRIG_ORDINARY && size <= LARGEST)) continue;
        n[lane] = (real)(sign * quarter_turns(size, &upper, &lower));
        high[lane] = (real)(sign * upper);
        low[lane] = (real)(sign * upper - high[lane] + sign * lower);
    }
    vec rest = mul_add(load(high), QUARTER_TURN_LOW, mul(load(low), QUARTER_TURN));
    mask unchanged = equal(load(high), 0);
    parts->r = where(unchanged, parts->r, mul_add(load(high), QUARTER_TURN, rest));
    parts->tagged = where(unchanged, parts->tagged, add(load(n), ROUNDER));
}

/* An infinity gives a NaN r. */
INLINE angle reduce_angle(vec x, bool full_range) {
    vec tagged = mul_add(x, TWO_OVER_PI, ROUNDER), n = sub(tagged, ROUNDER);
    vec r = neg_mul_add(n, QUARTER_TURN_LOW, neg_mul_add(n, QUARTER_TURN, x));
    angle parts = {neg_mul_add(n, QUARTER_TURN_LOWEST, r), tagged};
    if (full_range && any(greater(magnitude(x), TRIG_ORDINARY))) {
        real lanes[LANES];
        angle replaced = parts;
        store(lanes, x);
        reduce_huge_angles(lanes, &replaced);
        return replaced;
    }
    return parts;
}

/* Bit k of n, moved to where the sign is. */
INLINE vec bit_as_sign(vec tagged, int k) { return shift_left(tagged, FA_BITS - 1 - k); }

/* sin(r + n pi/2) */
INLINE vec sine_of(vec r, vec tagged) {
    vec z = mul(r, r);
    vec sine = mul(mul_add(polynomial(z, SIN), z, 1), r);
    vec cosine = mul_add(polynomial(z, COS), z, 1);
    vec first_half = where_sign(bit_as_sign(tagged, 0), cosine, sine);
    return xor_bits(first_half, sign_bit(bit_as_sign(tagged, 1)));
}

INLINE vec sine(vec x, bool full_range) {
    angle parts = reduce_angle(x, full_range);
    return sine_of(parts.r, parts.tagged);
}

INLINE vec cosine(vec x, bool full_range) {
    angle parts = reduce_angle(x, full_range);
    return sine_of(parts.r, add_bits(parts.tagged, splat_bits(1)));
}

/* With q = r cot r, the tangent is r / q, or -q / r a quarter turn on. */
INLINE vec tangent(vec x, bool full_range) {
    angle parts = reduce_angle(x, full_range);
    vec r = parts.r, z = mul(r, r), q = mul_add(polynomial(z, COT), z, 1);
    vec odd = bit_as_sign(parts.tagged, 0);
    return xor_bits(divide(where_sign(odd, q, r), where_sign(odd, r, q)), odd);
}
