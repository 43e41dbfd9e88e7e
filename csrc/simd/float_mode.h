/* The thread's floating-point mode: rounding, flushing to zero, and traps. */
#pragma once
#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
enum { DEFAULT_MODE = 0x1f80, STATUS_BITS = 0x3f };
static inline uint32_t read_mode(void) { return _mm_getcsr(); }
static inline void write_mode(uint32_t mode) { _mm_setcsr(mode); }

#elif defined(_M_ARM64) && defined(_MSC_VER)
#include <intrin.h>
enum { DEFAULT_MODE = 0, STATUS_BITS = 0, FPCR = 0x5a20 };
static inline uint32_t read_mode(void) { return (uint32_t)_ReadStatusReg(FPCR); }
static inline void write_mode(uint32_t mode) { _WriteStatusReg(FPCR, mode); }

#elif defined(__aarch64__)
enum { DEFAULT_MODE = 0, STATUS_BITS = 0 };
static inline uint32_t read_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return (uint32_t)mode;
}
static inline void write_mode(uint32_t mode) {
    __asm__ volatile("msr fpcr, %0" ::"r"((uint64_t)mode));
}

#elif defined(__arm__) && defined(__ARM_FP)
enum { DEFAULT_MODE = 0 };
#define STATUS_BITS 0xf80000ffu
static inline uint32_t read_mode(void) {
    uint32_t mode;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
    return mode;
}
static inline void write_mode(uint32_t mode) { __asm__ volatile("vmsr fpscr, %0" ::"r"(mode)); }

#else /* Standard C knows of rounding alone. */
#include <fenv.h>
enum { DEFAULT_MODE = FE_TONEAREST, STATUS_BITS = 0 };
static inline uint32_t read_mode(void) { return (uint32_t)fegetround(); }
static inline void write_mode(uint32_t mode) { fesetround((int)mode); }
#endif
