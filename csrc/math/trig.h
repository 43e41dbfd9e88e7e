/* x + phase pi/2 = n spacing pi/2 + r with |r| <= spacing pi/4, for every finite x. The spacing is
 * 1 or 2, and the phase 0 or 1. */
#pragma once
#include "basics.h"

/* Up to here, three parts of pi/2 give r to full precision. */
#define TRIG_ORDINARY BY_PRECISION(0x1p16f, 0x1p30)

typedef struct {
    vec r, tagged; /* only the lowest bit of n counts, or two if the spacing is 1 */
} angle;

/* Payne and Hanek's reduction. Of the digits of 2/pi, the earlier ones only add whole turns to
 * the product with `size`, and the later ones nothing that matters, so a window of 192 does.
 * Returns n, and leaves r, in quarter turns, in `high` and `low`. */
static inline int count_turns(double size, uint32_t spacing, uint32_t phase, double *high,
                              double *low) {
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

    uint32_t turned = product[0] + (phase << 30), n = ((turned + (spacing << 29)) >> 30) / spacing;
    double weight = 0x1p-30;
    *high = (int32_t)(turned - (n * spacing << 30)) * weight, *low = 0;
    for (int k = 1; k < WORDS - 1; k++) {
        double term = product[k] * (weight *= 0x1p-32), sum = *high + term;
        *low += term - (sum - *high);
        *high = sum;
    }
    return (int)n;
}

/* Replaces the lanes of `parts` where x is finite but too large for the short reduction. */
OUT_OF_LINE void reduce_huge_angles(const real *x, int spacing, int phase, angle *parts) {
    real high[LANES] = {0}, low[LANES] = {0}, n[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        double sign = x[lane] < 0 ? -1 : 1, size = sign * x[lane], upper, lower;
        if (!(size > TRIG_ORDINARY && size <= LARGEST)) continue;
        n[lane] = (real)(sign * count_turns(size, spacing, phase, &upper, &lower));
        high[lane] = (real)(sign * upper);
        low[lane] = (real)(sign * upper - high[lane] + sign * lower);
    }
    vec rest = mul_add(load(high), QUARTER_TURN_LOW, mul(load(low), QUARTER_TURN));
    mask unchanged = equal(load(high), 0);
    parts->r = where(unchanged, parts->r, mul_add(load(high), QUARTER_TURN, rest));
    parts->tagged = where(unchanged, parts->tagged, add(load(n), ROUNDER));
}

/* With a phase, x is not negative. An infinity gives a NaN r. */
INLINE angle reduce_angle(vec x, int spacing, int phase, bool full_range) {
    double rate = TWO_OVER_PI / spacing, lead = (double)phase / spacing;
    vec tagged = phase ? add(mul_add(x, rate, lead), ROUNDER) : mul_add(x, rate, ROUNDER);
    vec n = phase ? sub(sub(tagged, ROUNDER), lead) : sub(tagged, ROUNDER);
    vec r = neg_mul_add(n, spacing * QUARTER_TURN_LOW, neg_mul_add(n, spacing * QUARTER_TURN, x));
    angle parts = {neg_mul_add(n, spacing * QUARTER_TURN_LOWEST, r), tagged};
    if (full_range && any(greater(magnitude(x), TRIG_ORDINARY))) {
        real lanes[LANES];
        angle replaced = parts;
        store(lanes, x);
        reduce_huge_angles(lanes, spacing, phase, &replaced);
        return replaced;
    }
    return parts;
}

INLINE vec sign_if_odd(angle parts) { return shift_left(parts.tagged, FA_BITS - 1); }

/* sin(x + phase pi/2). Rounding can lift the polynomial's peak past 1. */
INLINE vec sine(vec x, int phase, bool full_range) {
    angle parts = reduce_angle(x, 2, phase, full_range);
    vec z = mul(parts.r, parts.r), r = xor_bits(parts.r, sign_if_odd(parts));
    return clamp(mul(mul_add(polynomial(z, SIN), z, 1), r), -1, 1);
}

/* With q = r cot r, the tangent is r / q, or -q / r a quarter turn on. */
INLINE vec tangent(vec x, bool full_range) {
    angle parts = reduce_angle(x, 1, 0, full_range);
    vec r = parts.r, z = mul(r, r), q = mul_add(polynomial(z, COT), z, 1);
    vec odd = sign_if_odd(parts);
    return xor_bits(divide(where_sign(odd, q, r), where_sign(odd, r, q)), odd);
}
