/* The last block to be returned is kept for the next call, which saves a small call a fifth of
 * its time. */
#include "scratch.h"
#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_BYTES_KEPT = 1 << 19 };

/* Stands just before the scratch memory. */
typedef struct {
    void *allocation;
    size_t bytes;
} header;

static header *_Atomic kept;

static void discard(header *block) {
    if (block) free(block->allocation);
}

void *fa_take_scratch(size_t bytes) {
    header *block = atomic_exchange(&kept, NULL);
    if (!block || block->bytes < bytes) {
        discard(block);
        char *allocation = malloc(bytes + 2 * FA_CACHE_LINE);
        if (!allocation) return NULL;
        size_t padding = 2 * FA_CACHE_LINE - (uintptr_t)allocation % FA_CACHE_LINE;
        block = (header *)(allocation + padding) - 1;
        *block = (header){allocation, bytes};
    }
    return block + 1;
}

void fa_return_scratch(void *scratch) {
    header *block = (header *)scratch - 1;
    discard(block->bytes > MOST_BYTES_KEPT ? block : atomic_exchange(&kept, block));
}
