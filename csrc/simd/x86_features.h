/* Whether the CPU has an instruction set, and the operating system saves its registers. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t eax, ebx, ecx, edx;
} cpuid_result;

#ifdef _MSC_VER
#include <immintrin.h>
#include <intrin.h>
static cpuid_result cpuid(int leaf) {
    int r[4];
    __cpuidex(r, leaf, 0);
    return (cpuid_result){r[0], r[1], r[2], r[3]};
}
static uint32_t saved_registers(void) { return (uint32_t)_xgetbv(0); }
#else
#include <cpuid.h>
static cpuid_result cpuid(int leaf) {
    cpuid_result r;
    __cpuid_count(leaf, 0, r.eax, r.ebx, r.ecx, r.edx);
    return r;
}
static uint32_t saved_registers(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

static bool has_all(uint32_t bits, uint32_t wanted) { return (bits & wanted) == wanted; }

static inline bool cpu_runs_avx2(void) {
    enum { FMA = 1 << 12, OSXSAVE = 1 << 27, AVX = 1 << 28, F16C = 1 << 29, AVX2 = 1 << 5 };
    enum { XMM_AND_YMM = 0x06 };
    return cpuid(0).eax >= 7 && has_all(cpuid(1).ecx, FMA | OSXSAVE | AVX | F16C) &&
           has_all(saved_registers(), XMM_AND_YMM) && has_all(cpuid(7).ebx, AVX2);
}

static inline bool cpu_runs_avx512(void) {
    const uint32_t f = 1u << 16, dq = 1u << 17, bw = 1u << 30, vl = 1u << 31;
    enum { MASKS_AND_ZMM = 0xe0 };
    return cpu_runs_avx2() && has_all(saved_registers(), MASKS_AND_ZMM) &&
           has_all(cpuid(7).ebx, f | dq | bw | vl);
}
