/* AVX2, FMA and F16C. vec.h says what each primitive must do. */
#pragma once
#include "real.h"
#include <immintrin.h>

#ifdef SHORT_OF_LOADS /* then the constants must stay in registers */
#define REGS 1
#else
#define REGS 4
#endif
#if FA_BITS == 32
typedef __m256 reg;
#define FLOATS(name) _mm256_##name##_ps
#define INTS(name) _mm256_##name##_epi32
#define to_ints _mm256_castps_si256
#else
typedef __m256d reg;
#define FLOATS(name) _mm256_##name##_pd
#define INTS(name) _mm256_##name##_epi64
#define to_ints _mm256_castpd_si256
#endif
typedef reg reg_mask;
#define from_ints FLOATS(castsi256)
#define ROUND FLOATS(round)
#define COMPARE FLOATS(cmp)
#include "x86.h"

INLINE reg_mask reg_bits_greater(reg a, reg b) { return ON_BITS(INTS(cmpgt), a, b); }
INLINE reg_mask reg_either(reg_mask a, reg_mask b) { return FLOATS(or)(a, b); }
INLINE bool reg_any(reg_mask m) { return FLOATS(movemask)(m) != 0; }
INLINE bool reg_all(reg_mask m) { return FLOATS(movemask)(m) == BY_PRECISION(0xff, 0xf); }
INLINE reg reg_where(reg_mask m, reg a, reg b) { return FLOATS(blendv)(b, a, m); }
INLINE reg reg_where_sign(reg x, reg a, reg b) { return reg_where(x, a, b); }
INLINE reg reg_zero_where(reg_mask m, reg x) { return FLOATS(andnot)(m, x); }
INLINE real reg_sum(reg x) { return sum_of_256_bits(x); }
INLINE real reg_max(reg x) { return max_of_256_bits(x); }

INLINE reg reg_from_integer(reg x) {
#if FA_BITS == 32
    return _mm256_cvtepi32_ps(to_ints(x));
#else /* The top twelve bits, made unsigned, become the last digits of a float. */
    const reg offset = reg_splat(0x1p104 + 0x1p63);
    return reg_sub(reg_xor_bits(reg_shift_right(x, FRACTION_BITS), offset), offset);
#endif
}

INLINE reg_mask reg_load_is_false(const uint8_t *from) {
    int64_t bytes = 0;
    memcpy(&bytes, from, sizeof(reg) / sizeof(real));
    __m256i flags = INTS(cvtepu8)(_mm_cvtsi64_si128(bytes));
    return from_ints(INTS(cmpeq)(flags, _mm256_setzero_si256()));
}

#if FA_BITS == 32
INLINE reg reg_look_up(const real_bits *table, reg index) {
    return _mm256_permutevar8x32_ps(reg_load((const real *)table), to_ints(index));
}

INLINE reg reg_load_rows(const real *const *rows) {
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(rows[0])),
                                _mm_loadu_ps(rows[4]), 1);
}

#define HAS_SHORT_INTEGERS
INLINE reg reg_load_integers(const char *from, size_t size, bool is_signed) {
    __m128i packed = (size == 1 ? _mm_loadl_epi64((const __m128i *)from)
                                : _mm_loadu_si128((const __m128i *)from));
    if (size == 1)
        return _mm256_cvtepi32_ps(is_signed ? INTS(cvtepi8)(packed) : INTS(cvtepu8)(packed));
    return _mm256_cvtepi32_ps(is_signed ? INTS(cvtepi16)(packed) : INTS(cvtepu16)(packed));
}

/* Packing works on each half of a register, so the halves come out interleaved. */
INLINE __m256i packed_halves(reg first, reg second, int kept_bits) {
    const __m256i kept = INTS(set1)(kept_bits);
    return INTS(packus)(_mm256_and_si256(_mm256_cvttps_epi32(first), kept),
                        _mm256_and_si256(_mm256_cvttps_epi32(second), kept));
}

INLINE void regs_store_integers(char *to, size_t size, const reg *x) {
    const int kept_bits = size == 1 ? 0xff : 0xffff;
    __m256i low = packed_halves(x[0], x[1], kept_bits), high = packed_halves(x[2], x[3], kept_bits);
    if (size == 1) {
        __m256i order = INTS(setr)(0, 4, 1, 5, 2, 6, 3, 7), bytes = _mm256_packus_epi16(low, high);
        _mm256_storeu_si256((__m256i *)to, INTS(permutevar8x32)(bytes, order));
    } else {
        _mm256_storeu_si256((__m256i *)to, _mm256_permute4x64_epi64(low, 0xd8));
        _mm256_storeu_si256((__m256i *)to + 1, _mm256_permute4x64_epi64(high, 0xd8));
    }
}

INLINE reg reg_load_float16(const uint16_t *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
}

INLINE void reg_store_float16(uint16_t *to, reg x) {
    _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

INLINE reg reg_load_upper_halves(const uint16_t *from) {
    const __m256i spread =
        _mm256_setr_epi8(-1, -1, 0, 1, -1, -1, 2, 3, -1, -1, 4, 5, -1, -1, 6, 7, //
                         -1, -1, 8, 9, -1, -1, 10, 11, -1, -1, 12, 13, -1, -1, 14, 15);
    __m256i twice = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)from));
    return from_ints(_mm256_shuffle_epi8(twice, spread));
}

INLINE void reg_store_upper_halves(uint16_t *to, reg first, reg second) {
    __m256i packed = _mm256_packus_epi32(_mm256_srli_epi32(to_ints(first), 16),
                                         _mm256_srli_epi32(to_ints(second), 16));
    _mm256_storeu_si256((__m256i *)to, _mm256_permute4x64_epi64(packed, 0xd8));
}
#endif
