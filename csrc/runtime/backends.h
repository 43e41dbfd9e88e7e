/* The back ends that this compiler's target can have, best first, each with its test of the CPU.
 * dispatch.c chooses among them, and setup.py learns from target.c which to compile. */
#pragma once

#if (defined(__x86_64__) || defined(_M_X64)) && defined(__APPLE__)
/* macOS hides AVX-512 from each thread until that thread has used it. */
#define SIMD_BACKENDS(X) X(avx2, cpu_runs_avx2)
#elif defined(__x86_64__) || defined(_M_X64)
#define SIMD_BACKENDS(X) X(avx512, cpu_runs_avx512) X(avx2, cpu_runs_avx2)
#elif defined(__aarch64__) || defined(_M_ARM64)
#define SIMD_BACKENDS(X) X(neon, always)
#else
#define SIMD_BACKENDS(X)
#endif
#define BACKENDS(X) SIMD_BACKENDS(X) X(portable, always)
