/* A call's working memory. It is taken in one piece before anything is written, so running out
 * of it harms no output. None of it lies on the stack, which may be as small as 128 KB. */
#pragma once
#include "../kernels.h"

static inline size_t whole_cache_lines(size_t bytes) {
    return (bytes + FA_CACHE_LINE - 1) / FA_CACHE_LINE * FA_CACHE_LINE;
}

/* Aligned to a cache line, or null. */
void *fa_take_scratch(size_t bytes);
void fa_return_scratch(void *scratch);
