/* Loads and stores in any storage format. Narrowing rounds once, to nearest even. */
#pragma once
#include "../fastact.h"
#include "vec.h"

#define REAL_FORMAT BY_PRECISION(FA_FLOAT32, FA_FLOAT64)

#if FA_BITS == 32
#ifdef UNTUNED
#define CONVERSION static inline
#else
#define CONVERSION INLINE
#endif

CONVERSION vec load_16_bits(fa_format format, const uint16_t *halves) {
    if (format == FA_FLOAT16) RETURN_EACH(vec, reg_load_float16(halves + i * REG_LANES))
    RETURN_EACH(vec, reg_load_upper_halves(halves + i * REG_LANES))
}

INLINE vec load_as(fa_format format, const void *from) {
    return format == FA_FLOAT32 ? load(from) : load_16_bits(format, from);
}

/* Leaves the nearest bfloat16 in the upper half. A NaN could carry into the sign, or have all of
 * its payload in the lower half. */
INLINE vec round_to_bfloat16(vec x) {
    vec odd = and_bits(shift_right(x, 16), splat_bits(1));
    return where(is_nan(x), NOT_A_NUMBER, add_bits(x, add_bits(odd, splat_bits(0x7fff))));
}

CONVERSION void store_16_bits(fa_format format, uint16_t *halves, vec x) {
    if (format == FA_FLOAT16) {
        EACH_REG(reg_store_float16(halves + i * REG_LANES, x.regs[i]))
    } else {
        x = round_to_bfloat16(x);
        UNROLLED
        for (int i = 0; i < REGS; i += 2)
            reg_store_upper_halves(halves + i * REG_LANES, x.regs[i], x.regs[(i + 1) % REGS]);
    }
}

INLINE void store_as(fa_format format, void *to, vec x) {
    format == FA_FLOAT32 ? store(to, x) : store_16_bits(format, to, x);
}
#else
INLINE vec load_as(fa_format format, const void *from) { return load(from); }
INLINE void store_as(fa_format format, void *to, vec x) { store(to, x); }
#endif

/* For a bool, which is 0 or 1 already, or an integer of 1 or 2 bytes. It rounds toward zero. What
 * lies beyond the type's range saturates, and NaN gives 0. */
INLINE void store_integers(fa_format format, char *to, vec x) {
    static const real ranges[][2] = {[FA_BOOL] = {0, 1},
                                     [FA_INT8] = {INT8_MIN, INT8_MAX},
                                     [FA_INT16] = {INT16_MIN, INT16_MAX},
                                     [FA_UINT8] = {0, UINT8_MAX},
                                     [FA_UINT16] = {0, UINT16_MAX}};
    const bool has_bytes = format != FA_INT16 && format != FA_UINT16;
    x = at_most(at_least(x, ranges[format][0]), ranges[format][1]);
#ifdef HAS_SHORT_INTEGERS
    has_bytes ? regs_store_integers(to, 1, x.regs) : regs_store_integers(to, 2, x.regs);
#else
    real lanes[LANES];
    store(lanes, zero_where(is_nan(x), x));
    for (int k = 0; has_bytes && k < LANES; k++) ((uint8_t *)to)[k] = (uint8_t)(int32_t)lanes[k];
    for (int k = 0; !has_bytes && k < LANES; k++) ((uint16_t *)to)[k] = (uint16_t)(int32_t)lanes[k];
#endif
}
