/* AVX-512 F, DQ, BW and VL. vec.h says what each primitive must do. */
#pragma once
#include "real.h"
#include <immintrin.h>

#ifdef SHORT_OF_LOADS /* then the addresses must stay in registers */
#define REGS 1
#else
#define REGS 2
#define HAS_RANGE_INSTRUCTION
#endif
#if FA_BITS == 32
typedef __m512 reg;
typedef __mmask16 reg_mask;
#define FLOATS(name) _mm512_##name##_ps
#define INTS(name) _mm512_##name##_epi32
#define to_ints _mm512_castps_si512
#define COMPARE _mm512_cmp_ps_mask
#define HALF _mm512_extractf32x8_ps
#else
typedef __m512d reg;
typedef __mmask8 reg_mask;
#define FLOATS(name) _mm512_##name##_pd
#define INTS(name) _mm512_##name##_epi64
#define to_ints _mm512_castpd_si512
#define COMPARE _mm512_cmp_pd_mask
#define HALF _mm512_extractf64x4_pd
#endif
#define from_ints FLOATS(castsi512)
#define ROUND FLOATS(roundscale)
#include "x86.h"

#define HAS_SCALE_INSTRUCTION
INLINE reg reg_scale(reg x, reg exponent) { return FLOATS(scalef)(x, exponent); }

/* This leaves the multipliers alone. The larger size ignores a NaN, so that has its own test. */
INLINE bool regs_exceed(reg a, reg b, real limit) {
    enum { LARGER_SIZE = 11 };
    reg_mask large = COMPARE(FLOATS(range)(a, b, LARGER_SIZE), reg_splat(limit), _CMP_GE_OQ);
    return !BY_PRECISION(_kortestz_mask16_u8, _kortestz_mask8_u8)(large,
                                                                  COMPARE(a, b, _CMP_UNORD_Q));
}

INLINE reg reg_from_integer(reg x) {
    return BY_PRECISION(_mm512_cvtepi32_ps, _mm512_cvtepi64_pd)(to_ints(x));
}
INLINE reg_mask reg_bits_greater(reg a, reg b) {
    return BY_PRECISION(_mm512_cmpgt_epi32_mask, _mm512_cmpgt_epi64_mask)(to_ints(a), to_ints(b));
}
INLINE reg_mask reg_either(reg_mask a, reg_mask b) {
    return BY_PRECISION(_kor_mask16, _kor_mask8)(a, b);
}
INLINE bool reg_any(reg_mask m) { return m != 0; }
INLINE bool reg_all(reg_mask m) { return m == (reg_mask)-1; }
INLINE reg reg_where(reg_mask m, reg a, reg b) { return FLOATS(mask_blend)(m, b, a); }
INLINE reg reg_where_sign(reg x, reg a, reg b) {
    return reg_where(BY_PRECISION(_mm512_movepi32_mask, _mm512_movepi64_mask)(to_ints(x)), a, b);
}
INLINE reg reg_zero_where(reg_mask m, reg x) { return reg_where(m, FLOATS(setzero)(), x); }
INLINE real reg_sum(reg x) {
    return sum_of_256_bits(BY_PRECISION(_mm256_add_ps, _mm256_add_pd)(HALF(x, 0), HALF(x, 1)));
}
INLINE real reg_max(reg x) {
    return max_of_256_bits(BY_PRECISION(_mm256_max_ps, _mm256_max_pd)(HALF(x, 0), HALF(x, 1)));
}

INLINE reg_mask reg_load_is_false(const uint8_t *from) {
    __m128i bytes = BY_PRECISION(_mm_loadu_si128, _mm_loadl_epi64)((const __m128i *)from);
    return (reg_mask)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128()));
}

#if FA_BITS == 32
INLINE reg reg_look_up(const real_bits *table, reg index) {
    reg twice = _mm512_broadcast_f32x8(_mm256_loadu_ps((const real *)table));
    return _mm512_permutexvar_ps(to_ints(index), twice);
}

INLINE reg reg_load_rows(const real *const *rows) {
    reg x = _mm512_castps128_ps512(_mm_loadu_ps(rows[0]));
    x = _mm512_insertf32x4(x, _mm_loadu_ps(rows[4]), 1);
    x = _mm512_insertf32x4(x, _mm_loadu_ps(rows[8]), 2);
    return _mm512_insertf32x4(x, _mm_loadu_ps(rows[12]), 3);
}

#define HAS_NARROWING_STORE
INLINE void reg_store_lower_halves(uint16_t *to, reg x) {
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtepi32_epi16(to_ints(x)));
}

#define HAS_SHORT_INTEGERS
INLINE reg reg_load_integers(const char *from, size_t size, bool is_signed) {
    if (size == 1) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)from);
        return _mm512_cvtepi32_ps(is_signed ? INTS(cvtepi8)(bytes) : INTS(cvtepu8)(bytes));
    }
    __m256i halves = _mm256_loadu_si256((const __m256i *)from);
    return _mm512_cvtepi32_ps(is_signed ? INTS(cvtepi16)(halves) : INTS(cvtepu16)(halves));
}

INLINE void regs_store_integers(char *to, size_t size, const reg *x) {
    for (int k = 0; k < REGS; k++) {
        __m512i whole = _mm512_cvttps_epi32(x[k]);
        if (size == 1)
            _mm_storeu_si128((__m128i *)to + k, _mm512_cvtepi32_epi8(whole));
        else
            _mm256_storeu_si256((__m256i *)to + k, _mm512_cvtepi32_epi16(whole));
    }
}

INLINE reg reg_load_float16(const uint16_t *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
}

INLINE void reg_store_float16(uint16_t *to, reg x) {
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

/* For the word permutes: word 2 k + 1 of a register is the upper half of lane k. */
INLINE __m512i lane_numbers(void) {
    return _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

INLINE reg reg_load_upper_halves(const uint16_t *from) {
    __m512i halves = _mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *)from));
    return from_ints(
        _mm512_maskz_permutexvar_epi16(0xaaaaaaaa, _mm512_slli_epi32(lane_numbers(), 16), halves));
}

INLINE void reg_store_upper_halves(uint16_t *to, reg first, reg second) {
    __m512i odd = _mm512_add_epi32(_mm512_mullo_epi32(lane_numbers(), _mm512_set1_epi32(0x40004)),
                                   _mm512_set1_epi32(0x30001));
    __m512i halves = _mm512_permutex2var_epi16(to_ints(first), odd, to_ints(second));
    if (REGS > 1)
        _mm512_storeu_si512(to, halves);
    else
        _mm256_storeu_si256((__m256i *)to, _mm512_castsi512_si256(halves));
}
#endif
