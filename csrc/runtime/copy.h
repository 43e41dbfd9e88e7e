/* Strided copies of values of 1, 2, 4 or 8 bytes, at any alignment. */
#pragma once
#include <stddef.h>

void fa_copy(char *restrict to, ptrdiff_t to_stride, const char *restrict from,
             ptrdiff_t from_stride, size_t count, ptrdiff_t size);

/* Copies the values whose flag is not 0, and does not touch the others' places. */
void fa_copy_chosen(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                    const char *flags, ptrdiff_t flag_stride, size_t count, ptrdiff_t size);

/* Reverses the bytes of each of `count` consecutive values. */
void fa_swap_bytes(char *values, size_t count, size_t size);
