/* Loads and stores in any storage format. Narrowing rounds once, to nearest even. */
#pragma once
#include "../fastact.h"
#include "vec.h"

#define REAL_FORMAT BY_PRECISION(FA_FLOAT32, FA_FLOAT64)

#if FA_BITS == 32
INLINE vec load_as(fa_format format, const void *from) {
    const uint16_t *halves = from;
    if (format == FA_FLOAT32) return load(from);
    if (format == FA_FLOAT16) RETURN_EACH(vec, reg_load_float16(halves + i * REG_LANES))
    RETURN_EACH(vec, reg_load_upper_halves(halves + i * REG_LANES))
}

/* Leaves the nearest bfloat16 in the upper half. A NaN could carry into the sign, or have all of
 * its payload in the lower half. */
INLINE vec round_to_bfloat16(vec x) {
    vec odd = and_bits(shift_right(x, 16), splat_bits(1));
    return where(is_nan(x), NOT_A_NUMBER, add_bits(x, add_bits(odd, splat_bits(0x7fff))));
}

INLINE void store_as(fa_format format, void *to, vec x) {
    uint16_t *halves = to;
    if (format == FA_FLOAT32) {
        store(to, x);
    } else if (format == FA_FLOAT16) {
        EACH_REG(reg_store_float16(halves + i * REG_LANES, x.regs[i]))
    } else {
        x = round_to_bfloat16(x);
        UNROLLED
        for (int i = 0; i < REGS; i += 2)
            reg_store_upper_halves(halves + i * REG_LANES, x.regs[i], x.regs[i + 1]);
    }
}
#else
INLINE vec load_as(fa_format format, const void *from) { return load(from); }
INLINE void store_as(fa_format format, void *to, vec x) { store(to, x); }
#endif
