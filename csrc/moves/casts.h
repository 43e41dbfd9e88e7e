/* Between the computing type and the formats that are not of 16-bit floats. */
#pragma once
#include "../kernels.h"
#include "../simd/formats.h"

#define LOAD_EACH(type, value)                                                                     \
    for (size_t i = 0; i < count; i++) {                                                           \
        const type x = ((const type *)from)[i];                                                    \
        ((real *)to)[i] = (real)(value);                                                           \
    }                                                                                              \
    break

/* Whole registers, and then what the compiler makes of the rest. */
#ifdef HAS_SHORT_INTEGERS
#define LOAD_SHORT(type, is_signed)                                                                \
    for (; count >= REG_LANES; count -= REG_LANES) {                                               \
        reg_store(to, reg_load_integers(from, sizeof(type), is_signed));                           \
        to = (real *)to + REG_LANES, from = (const type *)from + REG_LANES;                        \
    }                                                                                              \
    LOAD_EACH(type, x)
#else
#define LOAD_SHORT(type, is_signed) LOAD_EACH(type, x)
#endif

static void cast_in(void *restrict to, const void *restrict from, fa_format format, size_t count) {
    switch (format) {
    case BY_PRECISION(FA_FLOAT64, FA_FLOAT32): LOAD_EACH(BY_PRECISION(double, float), x);
    case FA_BOOL: LOAD_EACH(uint8_t, x != 0);
    case FA_KEEP: LOAD_EACH(uint8_t, real_of(((real_bits)(x != 0) - 1) & bits_of(-INF)));
    case FA_INT8: LOAD_SHORT(int8_t, true);
    case FA_INT16: LOAD_SHORT(int16_t, true);
    case FA_INT32: LOAD_EACH(int32_t, x);
    case FA_INT64: LOAD_EACH(int64_t, x);
    case FA_UINT8: LOAD_SHORT(uint8_t, false);
    case FA_UINT16: LOAD_SHORT(uint16_t, false);
    case FA_UINT32: LOAD_EACH(uint32_t, x);
    case FA_UINT64: LOAD_EACH(uint64_t, x);
    default: break;
    }
}

#define STORE_EACH(type, value)                                                                    \
    for (size_t i = 0; i < count; i++) {                                                           \
        const real x = ((const real *)from)[i];                                                    \
        ((type *)to)[i] = (type)(value);                                                           \
    }                                                                                              \
    break

static void store_short_integers(char *to, const real *from, fa_format format, size_t count) {
    const size_t size = fa_size_of(format);
    for (; count >= LANES; count -= LANES, from += LANES, to += LANES * size)
        store_integers(format, to, load(from));
    if (!count) return;
    real rest[LANES] = {0};
    uint16_t stored[LANES];
    store_integers(format, (char *)stored, load(memcpy(rest, from, count * sizeof(real))));
    memcpy(to, stored, count * size);
}

/* As store_integers does it, for a type whose largest value may round up to a power of two. */
#define LONG_INTEGER(type, low, high)                                                              \
    x >= (real)(high) ? (high) : x > (real)(low) ? (type)x : x == x ? (low) : 0

static void cast_out(void *restrict to, const void *restrict from, fa_format format, size_t count) {
    switch (format) {
    case FA_INT32: STORE_EACH(int32_t, LONG_INTEGER(int32_t, INT32_MIN, INT32_MAX));
    case FA_INT64: STORE_EACH(int64_t, LONG_INTEGER(int64_t, INT64_MIN, INT64_MAX));
    case FA_UINT32: STORE_EACH(uint32_t, LONG_INTEGER(uint32_t, 0, UINT32_MAX));
    case FA_UINT64: STORE_EACH(uint64_t, LONG_INTEGER(uint64_t, 0, UINT64_MAX));
    default: store_short_integers(to, from, format, count);
    }
}
