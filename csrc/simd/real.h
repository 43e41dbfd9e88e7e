/* The scalar type of this compilation, and what a back end needs from the compiler. */
#pragma once
#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if FA_BITS == 32
typedef float real;
typedef uint32_t real_bits;
#define BY_PRECISION(for_float32, for_float64) for_float32
#else
typedef double real;
typedef uint64_t real_bits;
#define BY_PRECISION(for_float32, for_float64) for_float64
#endif

#define FRACTION_BITS BY_PRECISION(23, 52)
#define EXPONENT_BIAS BY_PRECISION(127, 1023)
#define SMALLEST_NORMAL BY_PRECISION(FLT_MIN, DBL_MIN)
#define LARGEST BY_PRECISION(FLT_MAX, DBL_MAX)
#define SIGN_BIT ((real_bits)1 << (FA_BITS - 1))
#define FRACTION_MASK (((real_bits)1 << FRACTION_BITS) - 1)
#define EXPONENT_MASK (~SIGN_BIT & ~FRACTION_MASK)

#ifdef __GNUC__
#ifdef __NO_INLINE__ /* for the sanitizers, under which inlined kernels take minutes to compile */
#define INLINE static inline
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#define OUT_OF_LINE static __attribute__((noinline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define INLINE static __forceinline
#define OUT_OF_LINE static __declspec(noinline)
#define RARELY(condition) (condition)
#define UNROLLED
#endif
#define USUALLY(condition) !RARELY(!(condition))

INLINE real_bits bits_of(real x) {
    real_bits bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

INLINE real real_of(real_bits bits) {
    real x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

#define INF real_of(EXPONENT_MASK)
#define NOT_A_NUMBER real_of(~SIGN_BIT)
