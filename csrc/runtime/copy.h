/* Strided copies, for the runtime's tiles and the row kernels' panels. */
#pragma once
#include <stddef.h>

static inline size_t fa_smaller(size_t a, size_t b) { return a < b ? a : b; }

/* Copies `count` values of 1, 2, 4 or 8 bytes. */
void fa_copy(char *restrict to, ptrdiff_t to_stride, const char *restrict from,
             ptrdiff_t from_stride, size_t count, ptrdiff_t size);
