/* Plain C. A register is one scalar, and the primitives avoid branches so that the compiler can
 * pack a vec's registers into whatever SIMD the target has. vec.h says what each must do. */
#pragma once
#include "real.h"
#include <math.h>

#define REGS BY_PRECISION(4, 2)
typedef real reg;
typedef real_bits reg_mask;
typedef BY_PRECISION(int32_t, int64_t) signed_bits;

INLINE reg reg_splat(real x) { return x; }
INLINE reg reg_load(const real *from) { return *from; }
INLINE void reg_store(real *to, reg x) { *to = x; }
INLINE void reg_store_uncached(real *to, reg x) { *to = x; }
INLINE void store_fence(void) {}
INLINE void prefetch_line(const void *address) {}

INLINE reg reg_and_bits(reg a, reg b) { return real_of(bits_of(a) & bits_of(b)); }
INLINE reg reg_or_bits(reg a, reg b) { return real_of(bits_of(a) | bits_of(b)); }
INLINE reg reg_xor_bits(reg a, reg b) { return real_of(bits_of(a) ^ bits_of(b)); }
INLINE reg reg_add_bits(reg a, reg b) { return real_of(bits_of(a) + bits_of(b)); }
INLINE reg reg_sub_bits(reg a, reg b) { return real_of(bits_of(a) - bits_of(b)); }
INLINE reg reg_shift_left(reg x, int by) { return real_of(bits_of(x) << by); }
INLINE reg reg_shift_right(reg x, int by) { return real_of(bits_of(x) >> by); }

INLINE reg_mask mask_if(bool condition) { return condition ? ~(reg_mask)0 : 0; }
INLINE reg_mask reg_less(reg a, reg b) { return mask_if(a < b); }
INLINE reg_mask reg_less_equal(reg a, reg b) { return mask_if(a <= b); }
INLINE reg_mask reg_equal(reg a, reg b) { return mask_if(a == b); }
INLINE reg_mask reg_is_nan(reg x) { return mask_if(x != x); }
INLINE reg_mask reg_bits_greater(reg a, reg b) {
    return mask_if((signed_bits)bits_of(a) > (signed_bits)bits_of(b));
}
INLINE reg_mask reg_either(reg_mask a, reg_mask b) { return a | b; }
INLINE bool reg_any(reg_mask m) { return m != 0; }
INLINE reg reg_where(reg_mask m, reg a, reg b) {
    return real_of((m & bits_of(a)) | (~m & bits_of(b)));
}
INLINE reg reg_zero_where(reg_mask m, reg x) { return real_of(~m & bits_of(x)); }
INLINE reg_mask reg_load_is_false(const uint8_t *from) { return mask_if(*from == 0); }

INLINE reg reg_add(reg a, reg b) { return a + b; }
INLINE reg reg_sub(reg a, reg b) { return a - b; }
INLINE reg reg_mul(reg a, reg b) { return a * b; }
INLINE reg reg_divide(reg a, reg b) { return a / b; }
INLINE reg reg_square_root(reg x) { return BY_PRECISION(sqrtf, sqrt)(x); }
INLINE reg reg_at_least(reg x, reg bound) { return bound > x ? bound : x; }
INLINE reg reg_at_most(reg x, reg bound) { return bound < x ? bound : x; }
INLINE real reg_sum(reg x) { return x; }
INLINE real reg_max(reg x) { return x; }

#if defined(FP_FAST_FMA) || defined(__FP_FAST_FMA) || defined(__aarch64__)
INLINE reg reg_mul_add(reg a, reg b, reg c) { return BY_PRECISION(fmaf, fma)(a, b, c); }
#elif FA_BITS == 32
#define EMULATES_FMA
/* The product of two floats is exact in a double. */
INLINE reg reg_mul_add(reg a, reg b, reg c) { return (real)((double)a * b + c); }
#else
#define EMULATES_FMA
/* Halving the factors' digits recovers the product's rounding error (Dekker), and a two-sum
 * recovers the addition's. An infinity makes that correction NaN, and then it is left out. */
static inline reg reg_mul_add(reg a, reg b, reg c) {
    const real_bits upper = ~(real_bits)0 << 27, half = (real_bits)1 << 26;
    real a_high = real_of((bits_of(a) + half) & upper), a_low = a - a_high;
    real b_high = real_of(bits_of(b) & upper), b_low = b - b_high;
    real product = a * b, sum = product + c, c_part = sum - product;
    real product_error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
    real correction = (product - (sum - c_part)) + (c - c_part) + product_error;
    return fabs(correction) > 0 && fabs(correction) <= LARGEST ? sum + correction : sum;
}
#endif
INLINE reg reg_mul_sub(reg a, reg b, reg c) { return reg_mul_add(a, b, -c); }
INLINE reg reg_neg_mul_add(reg a, reg b, reg c) { return reg_mul_add(-a, b, c); }

INLINE reg with_sign_of(reg x, reg size) {
    return real_of((bits_of(size) & ~SIGN_BIT) | (bits_of(x) & SIGN_BIT));
}

/* From `whole` up every value is an integer, so adding it rounds the fraction away. */
INLINE reg reg_round_even(reg x) {
    const real whole = (real)((real_bits)1 << FRACTION_BITS);
    real size = with_sign_of(0, x);
    return with_sign_of(x, reg_where(reg_less(size, whole), size + whole - whole, size));
}

INLINE reg reg_round_down(reg x) {
    real nearest = reg_round_even(x);
    return nearest - reg_zero_where(reg_less_equal(nearest, x), 1);
}

INLINE reg reg_round_up(reg x) { return -reg_round_down(-x); }

#if FA_BITS == 32
INLINE reg reg_load_float16(const uint16_t *from) {
    uint32_t size = *from & 0x7fffu, sign = (*from & 0x8000u) << 16;
    real normal = real_of((size << 13) + ((size < 0x7c00 ? 112u : 224u) << 23));
    real subnormal = (real)(int32_t)size * 0x1p-24f;
    return real_of(sign | bits_of(reg_where(mask_if(size < 0x400), subnormal, normal)));
}

INLINE void reg_store_float16(uint16_t *to, reg x) {
    real size = reg_at_most(with_sign_of(0, x), 0x1p16f);
    uint32_t normal = (bits_of(size) - (112u << 23) + 0xfff + (bits_of(size) >> 13 & 1)) >> 13;
    /* Floats just above 0.5 are spaced as float16's subnormals are. */
    uint32_t subnormal = bits_of(size + 0.5f) - bits_of(0.5f);
    uint32_t bits = x != x ? 0x7e00 : size < 0x1p-14f ? subnormal : normal;
    *to = (uint16_t)(bits | (bits_of(x) >> 16 & 0x8000));
}

INLINE reg reg_load_upper_halves(const uint16_t *from) { return real_of((uint32_t)*from << 16); }

INLINE void reg_store_upper_halves(uint16_t *to, reg first, reg second) {
    to[0] = (uint16_t)(bits_of(first) >> 16);
    to[1] = (uint16_t)(bits_of(second) >> 16);
}
#endif
