/* The copies that are too rare to compile for each back end, at any alignment. */
#pragma once
#include <stddef.h>

/* Copies the values whose flag is not 0, and does not touch the others' places. */
void fa_copy_chosen(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                    const char *flags, ptrdiff_t flag_stride, size_t count, ptrdiff_t size);

/* Reverses the bytes of each of `count` consecutive values. */
void fa_swap_bytes(char *values, size_t count, size_t size);
