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

/* Replaces the lanes of `parts` where a is finite but too large for the short reduction. */
OUT_OF_LINE void reduce_huge_angles(const real *a, angle *parts) {
    real high[LANES] = {0}, low[LANES] = {0}, n[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        double upper, lower;
        if (!(a[lane] > TRIG_ORDINARY && a[lane] <= LARGEST)) continue;
        n[lane] = (real)quarter_turns(a[lane], &upper, &lower);
        high[lane] = (real)upper;
        low[lane] = (real)(upper - high[lane] + lower);
    }
    vec rest = mul_add(load(high), HALF_PI_LOW, mul(load(low), HALF_PI));
    mask unchanged = equal(load(high), 0);
    parts->r = where(unchanged, parts->r, mul_add(load(high), HALF_PI, rest));
    parts->tagged = where(unchanged, parts->tagged, add(load(n), ROUNDER));
}

/* For a >= 0. An infinity gives a NaN r. */
INLINE angle reduce_angle(vec a) {
    vec tagged = mul_add(a, TWO_OVER_PI, ROUNDER), n = sub(tagged, ROUNDER);
    vec r = neg_mul_add(n, HALF_PI_LOW, neg_mul_add(n, HALF_PI, a));
    r = neg_mul_add(n, HALF_PI_LOWEST, r);
    if (RARELY(any(greater(a, TRIG_ORDINARY)))) {
        real lanes[LANES];
        angle parts = {r, tagged};
        store(lanes, a);
        reduce_huge_angles(lanes, &parts);
        r = parts.r, tagged = parts.tagged;
    }
    return (angle){r, tagged};
}

INLINE mask is_odd(vec tagged) { return bits_greater(and_bits(tagged, splat_bits(1)), 0); }

/* sin(r + n pi/2) */
INLINE vec sine_of(angle x) {
    vec z = mul(x.r, x.r);
    vec sine = mul_add(polynomial(z, SIN), mul(z, x.r), x.r);
    vec cosine = mul_add(polynomial(z, COS), z, 1);
    vec half_turn = sign_bit(shift_left(x.tagged, FA_BITS - 2));
    return xor_bits(where(is_odd(x.tagged), cosine, sine), half_turn);
}

INLINE vec sine(vec x) { return xor_bits(sine_of(reduce_angle(magnitude(x))), sign_bit(x)); }

INLINE vec cosine(vec x) {
    angle parts = reduce_angle(magnitude(x));
    return sine_of((angle){parts.r, add_bits(parts.tagged, splat_bits(1))});
}

/* With q = r cot r, the tangent is r / q, or -q / r a quarter turn on. */
INLINE vec tangent(vec x) {
    angle parts = reduce_angle(magnitude(x));
    vec r = parts.r, z = mul(r, r), q = mul_add(polynomial(z, COT), z, 1);
    mask odd = is_odd(parts.tagged);
    vec sign = xor_bits(sign_bit(x), shift_left(parts.tagged, FA_BITS - 1));
    return xor_bits(divide(where(odd, q, r), where(odd, r, q)), sign);
}
