/* Between the computing type and the formats that are not of 16-bit floats. */
#pragma once
#include "../kernels.h"
#include "../simd/vec.h"

#define LOAD_EACH(type, value)                                                                     \
    for (size_t i = 0; i < count; i++) {                                                           \
        const type x = ((const type *)from)[i];                                                    \
        ((real *)to)[i] = (real)(value);                                                           \
    }                                                                                              \
    break

static void cast_in(void *restrict to, const void *restrict from, fa_format format, size_t count) {
    switch (format) {
    case BY_PRECISION(FA_FLOAT64, FA_FLOAT32): LOAD_EACH(BY_PRECISION(double, float), x);
    case FA_BOOL: LOAD_EACH(uint8_t, x != 0);
    case FA_KEEP: LOAD_EACH(uint8_t, real_of(((real_bits)(x != 0) - 1) & bits_of(-INF)));
    case FA_INT8: LOAD_EACH(int8_t, x);
    case FA_INT16: LOAD_EACH(int16_t, x);
    case FA_INT32: LOAD_EACH(int32_t, x);
    case FA_INT64: LOAD_EACH(int64_t, x);
    case FA_UINT8: LOAD_EACH(uint8_t, x);
    case FA_UINT16: LOAD_EACH(uint16_t, x);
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

/* Toward zero. What lies beyond the type's range saturates, and NaN gives 0. */
INLINE int32_t short_integer(real x, real low, real high) {
    x = x == x ? x : 0;
    x = x > low ? x : low;
    return (int32_t)(x < high ? x : high);
}

/* Likewise for a type whose largest value may round up to a power of two. */
#define LONG_INTEGER(type, low, high)                                                              \
    x >= (real)(high) ? (high) : x > (real)(low) ? (type)x : x == x ? (low) : 0

static void cast_out(void *restrict to, const void *restrict from, fa_format format, size_t count) {
    switch (format) {
    case FA_BOOL: STORE_EACH(uint8_t, (int32_t)x); /* a condition is 0 or 1 */
    case FA_INT8: STORE_EACH(int8_t, short_integer(x, INT8_MIN, INT8_MAX));
    case FA_INT16: STORE_EACH(int16_t, short_integer(x, INT16_MIN, INT16_MAX));
    case FA_UINT8: STORE_EACH(uint8_t, short_integer(x, 0, UINT8_MAX));
    case FA_UINT16: STORE_EACH(uint16_t, short_integer(x, 0, UINT16_MAX));
    case FA_INT32: STORE_EACH(int32_t, LONG_INTEGER(int32_t, INT32_MIN, INT32_MAX));
    case FA_INT64: STORE_EACH(int64_t, LONG_INTEGER(int64_t, INT64_MIN, INT64_MAX));
    case FA_UINT32: STORE_EACH(uint32_t, LONG_INTEGER(uint32_t, 0, UINT32_MAX));
    case FA_UINT64: STORE_EACH(uint64_t, LONG_INTEGER(uint64_t, 0, UINT64_MAX));
    default: break;
    }
}
