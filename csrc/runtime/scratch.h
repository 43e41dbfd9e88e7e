/* A call's working memory. It is taken in one piece before anything is written, so running out
 * of it harms no output. None of it lies on the stack, which may be as small as 128 KB. */
#pragma once
#include "../kernels.h"

enum { ROOM_FOR_A_THREAD = 896 << 10 };

static inline size_t rounded_up(size_t count, size_t unit) {
    return (count + unit - 1) / unit * unit;
}

static inline size_t whole_cache_lines(size_t bytes) { return rounded_up(bytes, FA_CACHE_LINE); }

/* Takes so many bytes off the front. */
static inline char *carve(char **memory, size_t bytes) { return (*memory += bytes) - bytes; }

/* Aligned to a cache line, or null. */
void *fa_take_scratch(size_t bytes);
void fa_return_scratch(void *scratch);
