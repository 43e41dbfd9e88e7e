/* The primitives that AVX2 and AVX-512 spell alike. FLOATS(name) and INTS(name) give an
 * intrinsic's full name for the register width and the precision. */
#pragma once

#define ON_BITS(intrinsic, a, b) from_ints(intrinsic(to_ints(a), to_ints(b)))

INLINE reg reg_splat(real x) { return FLOATS(set1)(x); }
INLINE reg reg_load(const real *from) { return FLOATS(loadu)(from); }
INLINE void reg_store(real *to, reg x) { FLOATS(storeu)(to, x); }
INLINE void reg_store_uncached(real *to, reg x) { FLOATS(stream)(to, x); }
INLINE void store_fence(void) { _mm_sfence(); }
INLINE void prefetch_line(const void *address) { _mm_prefetch((const char *)address, _MM_HINT_T0); }

INLINE reg reg_add(reg a, reg b) { return FLOATS(add)(a, b); }
INLINE reg reg_sub(reg a, reg b) { return FLOATS(sub)(a, b); }
INLINE reg reg_mul(reg a, reg b) { return FLOATS(mul)(a, b); }
INLINE reg reg_divide(reg a, reg b) { return FLOATS(div)(a, b); }
INLINE reg reg_square_root(reg x) { return FLOATS(sqrt)(x); }
INLINE reg reg_mul_add(reg a, reg b, reg c) { return FLOATS(fmadd)(a, b, c); }
INLINE reg reg_mul_sub(reg a, reg b, reg c) { return FLOATS(fmsub)(a, b, c); }
INLINE reg reg_neg_mul_add(reg a, reg b, reg c) { return FLOATS(fnmadd)(a, b, c); }
/* These instructions return their second operand if either is NaN. */
INLINE reg reg_at_least(reg x, reg bound) { return FLOATS(max)(bound, x); }
INLINE reg reg_at_most(reg x, reg bound) { return FLOATS(min)(bound, x); }
INLINE reg reg_round_down(reg x) { return ROUND(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
INLINE reg reg_round_up(reg x) { return ROUND(x, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC); }
INLINE reg reg_round_even(reg x) { return ROUND(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }

INLINE reg reg_and_bits(reg a, reg b) { return FLOATS(and)(a, b); }
INLINE reg reg_or_bits(reg a, reg b) { return FLOATS(or)(a, b); }
INLINE reg reg_xor_bits(reg a, reg b) { return FLOATS(xor)(a, b); }
INLINE reg reg_add_bits(reg a, reg b) { return ON_BITS(INTS(add), a, b); }
INLINE reg reg_sub_bits(reg a, reg b) { return ON_BITS(INTS(sub), a, b); }
INLINE reg reg_shift_left(reg x, int by) { return from_ints(INTS(slli)(to_ints(x), by)); }
INLINE reg reg_shift_right(reg x, int by) { return from_ints(INTS(srli)(to_ints(x), by)); }

INLINE reg_mask reg_less(reg a, reg b) { return COMPARE(a, b, _CMP_LT_OQ); }
INLINE reg_mask reg_less_equal(reg a, reg b) { return COMPARE(a, b, _CMP_LE_OQ); }
INLINE reg_mask reg_equal(reg a, reg b) { return COMPARE(a, b, _CMP_EQ_OQ); }
INLINE reg_mask reg_is_nan(reg x) { return COMPARE(x, x, _CMP_UNORD_Q); }

/* Folds 256 bits to one value, the upper half onto the lower each time. */
#if FA_BITS == 32
#define DEFINE_FOLD(name, op)                                                                      \
    INLINE real name(__m256 x) {                                                                   \
        __m128 four = _mm_##op##_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));       \
        __m128 two = _mm_##op##_ps(four, _mm_movehl_ps(four, four));                               \
        return _mm_cvtss_f32(_mm_##op##_ss(two, _mm_movehdup_ps(two)));                            \
    }
#else
#define DEFINE_FOLD(name, op)                                                                      \
    INLINE real name(__m256d x) {                                                                  \
        __m128d two = _mm_##op##_pd(_mm256_castpd256_pd128(x), _mm256_extractf128_pd(x, 1));       \
        return _mm_cvtsd_f64(_mm_##op##_sd(two, _mm_unpackhi_pd(two, two)));                       \
    }
#endif
DEFINE_FOLD(sum_of_256_bits, add)
DEFINE_FOLD(max_of_256_bits, max)

#if FA_BITS == 32
/* From every fourth row, one in each 128 bits. */
INLINE reg reg_load_rows(const real *const *rows);

INLINE void reg_load_columns(const real *const *rows, reg columns[4]) {
    reg a = reg_load_rows(rows), b = reg_load_rows(rows + 1);
    reg c = reg_load_rows(rows + 2), d = reg_load_rows(rows + 3);
    reg left_ab = FLOATS(shuffle)(a, b, 0x44), right_ab = FLOATS(shuffle)(a, b, 0xee);
    reg left_cd = FLOATS(shuffle)(c, d, 0x44), right_cd = FLOATS(shuffle)(c, d, 0xee);
    columns[0] = FLOATS(shuffle)(left_ab, left_cd, 0x88);
    columns[1] = FLOATS(shuffle)(left_ab, left_cd, 0xdd);
    columns[2] = FLOATS(shuffle)(right_ab, right_cd, 0x88);
    columns[3] = FLOATS(shuffle)(right_ab, right_cd, 0xdd);
}
#endif
