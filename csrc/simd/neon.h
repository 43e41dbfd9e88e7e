/* Armv8.0 Advanced SIMD. vec.h says what each primitive must do. MSVC has no operators or casts for
 * these types, so everything is an intrinsic. */
#pragma once
#include "real.h"
#include <arm_neon.h>
#ifdef _MSC_VER
#include <intrin.h>
#endif

#define REGS 4
#if FA_BITS == 32
typedef float32x4_t reg;
typedef uint32x4_t reg_mask;
#define FLOATS(name) name##_f32
#define INTS(name) name##_u32
#define SIGNED(name) name##_s32
#define to_ints vreinterpretq_u32_f32
#define to_signed vreinterpretq_s32_f32
#define from_ints vreinterpretq_f32_u32
#define to_words(m) (m)
#define from_words(m) (m)
#else
typedef float64x2_t reg;
typedef uint64x2_t reg_mask;
#define FLOATS(name) name##_f64
#define INTS(name) name##_u64
#define SIGNED(name) name##_s64
#define to_ints vreinterpretq_u64_f64
#define to_signed vreinterpretq_s64_f64
#define from_ints vreinterpretq_f64_u64
#define to_words vreinterpretq_u32_u64
#define from_words vreinterpretq_u64_u32
#endif
#define ON_BITS(intrinsic, a, b) from_ints(INTS(intrinsic)(to_ints(a), to_ints(b)))

INLINE reg reg_splat(real x) { return FLOATS(vdupq_n)(x); }
INLINE reg reg_load(const real *from) { return FLOATS(vld1q)(from); }
INLINE void reg_store(real *to, reg x) { FLOATS(vst1q)(to, x); }
/* Arm cores notice a stream of whole lines and bypass the cache unasked. */
INLINE void reg_store_uncached(real *to, reg x) { reg_store(to, x); }
INLINE void store_fence(void) {}
#ifdef _MSC_VER
INLINE void prefetch_line(const void *address) { __prefetch(address); }
#else
INLINE void prefetch_line(const void *address) { __builtin_prefetch(address); }
#endif

INLINE reg reg_add(reg a, reg b) { return FLOATS(vaddq)(a, b); }
INLINE reg reg_sub(reg a, reg b) { return FLOATS(vsubq)(a, b); }
INLINE reg reg_mul(reg a, reg b) { return FLOATS(vmulq)(a, b); }
INLINE reg reg_divide(reg a, reg b) { return FLOATS(vdivq)(a, b); }
INLINE reg reg_square_root(reg x) { return FLOATS(vsqrtq)(x); }
INLINE reg reg_mul_add(reg a, reg b, reg c) { return FLOATS(vfmaq)(c, a, b); }
INLINE reg reg_mul_sub(reg a, reg b, reg c) { return FLOATS(vfmaq)(FLOATS(vnegq)(c), a, b); }
INLINE reg reg_neg_mul_add(reg a, reg b, reg c) { return FLOATS(vfmsq)(c, a, b); }
INLINE reg reg_at_least(reg x, reg bound) { return FLOATS(vmaxq)(x, bound); }
INLINE reg reg_at_most(reg x, reg bound) { return FLOATS(vminq)(x, bound); }
INLINE reg reg_round_down(reg x) { return FLOATS(vrndmq)(x); }
INLINE reg reg_round_up(reg x) { return FLOATS(vrndpq)(x); }
INLINE reg reg_round_even(reg x) { return FLOATS(vrndnq)(x); }

INLINE reg reg_and_bits(reg a, reg b) { return ON_BITS(vandq, a, b); }
INLINE reg reg_or_bits(reg a, reg b) { return ON_BITS(vorrq, a, b); }
INLINE reg reg_xor_bits(reg a, reg b) { return ON_BITS(veorq, a, b); }
INLINE reg reg_add_bits(reg a, reg b) { return ON_BITS(vaddq, a, b); }
INLINE reg reg_sub_bits(reg a, reg b) { return ON_BITS(vsubq, a, b); }
INLINE reg reg_from_integer(reg x) {
    return BY_PRECISION(vcvtq_f32_s32, vcvtq_f64_s64)(to_signed(x));
}
/* The count is constant only after inlining, which is too late for the `_n` intrinsics. */
INLINE reg reg_shift_left(reg x, int by) {
    return from_ints(INTS(vshlq)(to_ints(x), SIGNED(vdupq_n)(by)));
}
INLINE reg reg_shift_right(reg x, int by) { return reg_shift_left(x, -by); }

INLINE reg_mask reg_less(reg a, reg b) { return FLOATS(vcltq)(a, b); }
INLINE reg_mask reg_less_equal(reg a, reg b) { return FLOATS(vcleq)(a, b); }
INLINE reg_mask reg_equal(reg a, reg b) { return FLOATS(vceqq)(a, b); }
INLINE reg_mask reg_is_nan(reg x) { return from_words(vmvnq_u32(to_words(reg_equal(x, x)))); }
INLINE reg_mask reg_bits_greater(reg a, reg b) { return SIGNED(vcgtq)(to_signed(a), to_signed(b)); }
INLINE reg_mask reg_either(reg_mask a, reg_mask b) { return INTS(vorrq)(a, b); }
INLINE bool reg_any(reg_mask m) {
    uint32x4_t words = to_words(m);
    return vgetq_lane_u64(vreinterpretq_u64_u32(vpmaxq_u32(words, words)), 0) != 0;
}
INLINE bool reg_all(reg_mask m) {
    uint32x4_t words = to_words(m);
    return vgetq_lane_u64(vreinterpretq_u64_u32(vpminq_u32(words, words)), 0) == UINT64_MAX;
}
INLINE reg reg_where(reg_mask m, reg a, reg b) { return FLOATS(vbslq)(m, a, b); }
INLINE reg reg_where_sign(reg x, reg a, reg b) {
    return reg_where(SIGNED(vcltzq)(to_signed(x)), a, b);
}
INLINE reg reg_zero_where(reg_mask m, reg x) { return from_ints(INTS(vbicq)(to_ints(x), m)); }
INLINE real reg_max(reg x) { return FLOATS(vmaxvq)(x); }

#if FA_BITS == 32
INLINE real reg_sum(reg x) { return vaddv_f32(vadd_f32(vget_low_f32(x), vget_high_f32(x))); }

INLINE reg_mask reg_load_is_false(const uint8_t *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vceqzq_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes)))));
}

/* Byte k of entry j stands at 8 k + j, so that the index needs no multiplication. */
#define BYTE_AT(k, entry, place) (((entry) >> 8 * k & 0xffu) << 8 * place)
#define BYTES_AT(k, a, b, c, d)                                                                    \
    (BYTE_AT(k, a, 0) | BYTE_AT(k, b, 1) | BYTE_AT(k, c, 2) | BYTE_AT(k, d, 3))
#define PLANE(k, a, b, c, d, e, f, g, h) BYTES_AT(k, a, b, c, d), BYTES_AT(k, e, f, g, h)
#define TABLE_OF(...)                                                                              \
    {PLANE(0, __VA_ARGS__), PLANE(1, __VA_ARGS__), PLANE(2, __VA_ARGS__), PLANE(3, __VA_ARGS__)}

INLINE reg reg_look_up(const real_bits *table, reg index) {
    static const uint8_t lowest[16] = {0, 0, 0, 0, 4, 4, 4, 4, 8, 8, 8, 8, 12, 12, 12, 12};
    uint8x16_t entries = vqtbl1q_u8(vreinterpretq_u8_f32(index), vld1q_u8(lowest));
    uint8x16_t bytes = vsliq_n_u8(entries, vreinterpretq_u8_u32(vdupq_n_u32(0x03020100)), 3);
    return vreinterpretq_f32_u8(vqtbl2q_u8(vld1q_u8_x2((const uint8_t *)table), bytes));
}

INLINE void reg_load_columns(const real *const *rows, reg columns[4]) {
    reg a = reg_load(rows[0]), b = reg_load(rows[1]), c = reg_load(rows[2]), d = reg_load(rows[3]);
    reg left_ac = vzip1q_f32(a, c), right_ac = vzip2q_f32(a, c);
    reg left_bd = vzip1q_f32(b, d), right_bd = vzip2q_f32(b, d);
    columns[0] = vzip1q_f32(left_ac, left_bd), columns[1] = vzip2q_f32(left_ac, left_bd);
    columns[2] = vzip1q_f32(right_ac, right_bd), columns[3] = vzip2q_f32(right_ac, right_bd);
}

#define HAS_SHORT_INTEGERS
INLINE reg reg_load_integers(const char *from, size_t size, bool is_signed) {
    uint64_t packed = 0;
    memcpy(&packed, from, 4 * size);
    if (is_signed) {
        int16x4_t halves =
            size == 1 ? vget_low_s16(vmovl_s8(vcreate_s8(packed))) : vcreate_s16(packed);
        return vcvtq_f32_s32(vmovl_s16(halves));
    }
    uint16x4_t halves =
        size == 1 ? vget_low_u16(vmovl_u8(vcreate_u8(packed))) : vcreate_u16(packed);
    return vcvtq_f32_u32(vmovl_u16(halves));
}

INLINE uint8x16_t packed_halves(reg first, reg second) {
    return vreinterpretq_u8_s16(vuzp1q_s16(vreinterpretq_s16_s32(vcvtq_s32_f32(first)),
                                           vreinterpretq_s16_s32(vcvtq_s32_f32(second))));
}

INLINE void regs_store_integers(char *to, size_t size, const reg *x) {
    uint8x16_t low = packed_halves(x[0], x[1]), high = packed_halves(x[2], x[3]);
    vst1q_u8((uint8_t *)to, size == 1 ? vuzp1q_u8(low, high) : low);
    if (size == 2) vst1q_u8((uint8_t *)to + sizeof low, high);
}

INLINE reg reg_load_float16(const uint16_t *from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

INLINE void reg_store_float16(uint16_t *to, reg x) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x)));
}

INLINE reg reg_load_upper_halves(const uint16_t *from) {
    return from_ints(vshll_n_u16(vld1_u16(from), 16));
}

INLINE void reg_store_upper_halves(uint16_t *to, reg first, reg second) {
    vst1q_u16(to, vuzp2q_u16(vreinterpretq_u16_f32(first), vreinterpretq_u16_f32(second)));
}
#else
INLINE real reg_sum(reg x) { return vaddvq_f64(x); }

INLINE reg_mask reg_load_is_false(const uint8_t *from) {
    return vceqzq_u64(vcombine_u64(vcreate_u64(from[0]), vcreate_u64(from[1])));
}
#endif
