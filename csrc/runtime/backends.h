/* The back ends that this compiler's target can have, best first. dispatch.c chooses among them,
 * and setup.py learns from target.c which to compile. */
#pragma once

#if defined(FA_ONLY_BACKEND)
#define EXPANDED(X, name) X(name)
#define BACKENDS(X) EXPANDED(X, FA_ONLY_BACKEND)
#elif (defined(__x86_64__) || defined(_M_X64)) && defined(__APPLE__)
/* macOS hides AVX-512 from each thread until that thread has used it. */
#define BACKENDS(X) X(avx2) X(portable)
#elif defined(__x86_64__) || defined(_M_X64)
#define BACKENDS(X) X(avx512) X(avx2) X(portable)
#elif defined(__aarch64__) || defined(_M_ARM64)
#define BACKENDS(X) X(neon) X(portable)
#else
#define BACKENDS(X) X(portable)
#endif
