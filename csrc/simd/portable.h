/* Plain C, with no intrinsics. Under GCC and Clang a register is their generic 16-byte vector,
 * which they map to whatever SIMD the target has. Under other compilers it is one scalar, and so
 * it is under all on 32-bit Arm, for GCC's sake: it would split each vector up again. The operators
 * mean the same for both. vec.h says what each primitive must do. */
#pragma once
#include "real.h"
#include <math.h>

/* It gets no further copies of a loop for the rarer cases, since they would fill the wheel. On
 * x86-64, where it is the third back end, it also goes without a second register. */
#define UNTUNED
#if defined(__x86_64__) || defined(_M_X64)
#define REGS 1
#else
#define REGS 2
#endif
#if defined(__GNUC__) && !defined(__arm__)
#define ACROSS_LANES(type) type __attribute__((vector_size(sizeof(type) * 16 / sizeof(real))))
#define CONVERT(x, type) __builtin_convertvector(x, type)
#define MASK_IF(comparison) ((reg_mask)(comparison))
#else
#define ACROSS_LANES(type) type
#define CONVERT(x, type) ((type)(x))
#define MASK_IF(comparison) ((comparison) ? ~(reg_mask)0 : 0)
#endif
typedef BY_PRECISION(int32_t, int64_t) signed_bits;
typedef ACROSS_LANES(real) reg;
typedef ACROSS_LANES(real_bits) reg_mask;
typedef ACROSS_LANES(signed_bits) reg_signed;

typedef union {
    reg value;
    reg_mask bits;
    reg_signed as_signed;
    real lanes[sizeof(reg) / sizeof(real)];
    real_bits lane_bits[sizeof(reg) / sizeof(real)];
} reg_view;

#define BITS(x) ((reg_view){.value = (x)}.bits)
#define VALUE(x) ((reg_view){.bits = (x)}.value)
#define LANE(x, k) ((reg_view){.value = (x)}.lanes[k])
#define EACH_LANE(k)                                                                               \
    UNROLLED                                                                                       \
    for (size_t k = 0; k < sizeof(reg) / sizeof(real); k++)
#define RETURN_LANES(k, expression)                                                                \
    reg_view result;                                                                               \
    EACH_LANE (k) result.lanes[k] = expression;                                                    \
    return result.value

INLINE reg reg_splat(real x) { return VALUE((reg_mask){0} | bits_of(x)); }
INLINE reg reg_load(const real *from) {
    reg x;
    memcpy(&x, from, sizeof x);
    return x;
}
INLINE void reg_store(real *to, reg x) { memcpy(to, &x, sizeof x); }
INLINE void reg_store_uncached(real *to, reg x) { reg_store(to, x); }
INLINE void store_fence(void) {}
INLINE void prefetch_line(const void *address) {}

INLINE reg reg_and_bits(reg a, reg b) { return VALUE(BITS(a) & BITS(b)); }
INLINE reg reg_or_bits(reg a, reg b) { return VALUE(BITS(a) | BITS(b)); }
INLINE reg reg_xor_bits(reg a, reg b) { return VALUE(BITS(a) ^ BITS(b)); }
INLINE reg reg_add_bits(reg a, reg b) { return VALUE(BITS(a) + BITS(b)); }
INLINE reg reg_sub_bits(reg a, reg b) { return VALUE(BITS(a) - BITS(b)); }
INLINE reg reg_shift_left(reg x, int by) { return VALUE(BITS(x) << by); }
INLINE reg reg_shift_right(reg x, int by) { return VALUE(BITS(x) >> by); }
INLINE reg reg_from_integer(reg x) { return CONVERT((reg_view){x}.as_signed, reg); }

INLINE reg_mask reg_less(reg a, reg b) { return MASK_IF(a < b); }
INLINE reg_mask reg_less_equal(reg a, reg b) { return MASK_IF(a <= b); }
INLINE reg_mask reg_not_below(reg a, reg b) { return ~MASK_IF(a < b); }
INLINE reg_mask reg_equal(reg a, reg b) { return MASK_IF(a == b); }
INLINE reg_mask reg_is_nan(reg x) { return MASK_IF(x != x); }
INLINE reg_mask reg_bits_greater(reg a, reg b) {
    return MASK_IF((reg_view){a}.as_signed > (reg_view){b}.as_signed);
}
INLINE reg_mask reg_either(reg_mask a, reg_mask b) { return a | b; }
INLINE bool reg_any(reg_mask m) {
    uint64_t words[2] = {0};
    memcpy(words, &m, sizeof m);
    return (words[0] | words[1]) != 0;
}
INLINE bool reg_all(reg_mask m) { return !reg_any(~m); }
INLINE reg reg_where(reg_mask m, reg a, reg b) { return VALUE((m & BITS(a)) | (~m & BITS(b))); }
INLINE reg reg_where_sign(reg x, reg a, reg b) {
    return reg_where(-(BITS(x) >> (FA_BITS - 1)), a, b);
}
INLINE reg reg_zero_where(reg_mask m, reg x) { return VALUE(~m & BITS(x)); }
INLINE reg_mask reg_load_is_false(const uint8_t *from) {
    reg_view flags;
    EACH_LANE (k) flags.lane_bits[k] = from[k] ? 0 : ~(real_bits)0;
    return flags.bits;
}

INLINE reg reg_add(reg a, reg b) { return a + b; }
INLINE reg reg_sub(reg a, reg b) { return a - b; }
INLINE reg reg_mul(reg a, reg b) { return a * b; }
INLINE reg reg_divide(reg a, reg b) { return a / b; }
INLINE reg reg_square_root(reg x) { RETURN_LANES(k, BY_PRECISION(sqrtf, sqrt)(LANE(x, k))); }
INLINE reg reg_at_least(reg x, reg bound) { return reg_where(reg_less(x, bound), bound, x); }
INLINE reg reg_at_most(reg x, reg bound) { return reg_where(reg_less(bound, x), bound, x); }

INLINE real reg_sum(reg x) {
    reg_view view = {x};
    for (size_t half = sizeof(reg) / sizeof(real) / 2; half; half /= 2)
        for (size_t k = 0; k < half; k++) view.lanes[k] += view.lanes[k + half];
    return view.lanes[0];
}

INLINE real reg_max(reg x) {
    real largest = LANE(x, 0);
    EACH_LANE (k) largest = LANE(x, k) > largest ? LANE(x, k) : largest;
    return largest;
}

INLINE reg size_of(reg x) { return VALUE(BITS(x) & ~SIGN_BIT); }
INLINE reg with_sign_of(reg x, reg size) { return VALUE(BITS(size) | (BITS(x) & SIGN_BIT)); }

#if defined(FP_FAST_FMA) || defined(__FP_FAST_FMA) || defined(__ARM_FEATURE_FMA)
INLINE reg reg_mul_add(reg a, reg b, reg c) {
    RETURN_LANES(k, BY_PRECISION(fmaf, fma)(LANE(a, k), LANE(b, k), LANE(c, k)));
}
#else
/* Here libm's fma would be slow software. */
#define EMULATES_FMA
INLINE reg reg_loose_mul_add(reg a, reg b, reg c) { return a * b + c; }
#if FA_BITS == 32
/* The product of two floats is exact in a double. */
typedef ACROSS_LANES(double) reg_doubled;
INLINE reg reg_mul_add(reg a, reg b, reg c) {
    return CONVERT(CONVERT(a, reg_doubled) * CONVERT(b, reg_doubled) + CONVERT(c, reg_doubled),
                   reg);
}
#else
/* Halving the factors' digits recovers the product's rounding error (Dekker), and a two-sum
 * recovers the addition's. An infinity makes that correction NaN, and then it is left out. */
static inline reg reg_mul_add(reg a, reg b, reg c) {
    const real_bits upper = ~(real_bits)0 << 27, half = (real_bits)1 << 26;
    reg a_high = VALUE((BITS(a) + half) & upper), a_low = a - a_high;
    reg b_high = VALUE(BITS(b) & upper), b_low = b - b_high;
    reg product = a * b, sum = product + c, c_part = sum - product;
    reg product_error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
    reg excess = (sum - c_part - product) + (c_part - c) - product_error;
    return sum - reg_zero_where(reg_not_below(size_of(excess), reg_splat(INF)), excess + 0);
}
#endif
#endif
INLINE reg reg_mul_sub(reg a, reg b, reg c) { return reg_mul_add(a, b, -c); }
INLINE reg reg_neg_mul_add(reg a, reg b, reg c) { return reg_mul_add(-a, b, c); }

/* From `whole` up every value is an integer, so adding it rounds the fraction away. */
INLINE reg reg_round_even(reg x) {
    reg size = size_of(x), whole = reg_splat((real)(FRACTION_MASK + 1));
    return with_sign_of(x, reg_where(reg_less(size, whole), size + whole - whole, size));
}

INLINE reg reg_round_down(reg x) {
    reg nearest = reg_round_even(x);
    return nearest - reg_zero_where(reg_less_equal(nearest, x), reg_splat(1));
}

INLINE reg reg_round_up(reg x) { return -reg_round_down(-x); }

#if FA_BITS == 32
INLINE reg reg_look_up(const real_bits *table, reg index) {
    RETURN_LANES(k, real_of(table[(reg_view){index}.lane_bits[k] & 7]));
}

INLINE reg column_of(const real *const *rows, int column) { RETURN_LANES(k, rows[k][column]); }

INLINE void reg_load_columns(const real *const *rows, reg columns[4]) {
    UNROLLED
    for (int column = 0; column < 4; column++) columns[column] = column_of(rows, column);
}

typedef ACROSS_LANES(uint16_t) reg_halves;

INLINE reg_mask load_halves(const uint16_t *from) {
    reg_halves halves;
    memcpy(&halves, from, sizeof halves);
    return CONVERT(halves, reg_mask);
}

INLINE void store_halves(uint16_t *to, reg_mask bits) {
    reg_halves halves = CONVERT(bits, reg_halves);
    memcpy(to, &halves, sizeof halves);
}

/* The exponents' biases differ by 112. Floats just above 0.5 are spaced as float16's subnormals
 * are, which converts those by one addition. */
INLINE reg reg_load_float16(const uint16_t *from) {
    reg_mask bits = load_halves(from), size = bits & 0x7fff;
    reg normal = VALUE((size << 13) + (112u << 23)), subnormal = VALUE(size + bits_of(0.5f)) - 0.5f;
    reg finite = reg_where(reg_less(normal, reg_splat(0x1p-14f)), subnormal, normal);
    reg_mask special = reg_not_below(normal, reg_splat(0x1p16f)) & EXPONENT_MASK;
    return with_sign_of(VALUE(bits << 16), VALUE(BITS(finite) | special));
}

INLINE void reg_store_float16(uint16_t *to, reg x) {
    reg size = reg_at_most(size_of(x), reg_splat(0x1p16f));
    reg_mask normal = (BITS(size) - (112u << 23) + 0xfff + (BITS(size) >> 13 & 1)) >> 13;
    reg_mask subnormal = BITS(size + 0.5f) - bits_of(0.5f);
    reg_mask bits =
        BITS(reg_where(reg_less(size, reg_splat(0x1p-14f)), VALUE(subnormal), VALUE(normal)));
    store_halves(to, ((bits | reg_is_nan(x)) & 0x7fff) | (BITS(x) >> 16 & 0x8000));
}

INLINE reg reg_load_upper_halves(const uint16_t *from) { return VALUE(load_halves(from) << 16); }

INLINE void reg_store_upper_halves(uint16_t *to, reg first, reg second) {
    store_halves(to, BITS(first) >> 16);
    if (REGS > 1) store_halves(to + sizeof(reg) / sizeof(real), BITS(second) >> 16);
}
#endif
