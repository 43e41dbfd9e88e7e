/* The kernel itself fills the table, so the bits are the same with it as without. */
#include "table.h"
#include "../kernels.h"
#include <stdlib.h>
#include <string.h>

/* In the units of fa_kernel_info. Converting to bfloat16 has no instruction. */
enum { LOOK_UP_COST = 300, BFLOAT16_COST = 100 };

uint16_t *fa_tabulate(const fa_program *program, const double *parameters, fa_format from,
                      fa_format to, size_t count, size_t cost) {
    if (count < 6 * TABLE_ENTRIES || program->input_count > 1) return NULL;
    if (fa_size_of(from) != 2 || fa_size_of(to) != 2) return NULL;
    if (cost + (to == FA_BFLOAT16 ? BFLOAT16_COST : 0) < LOOK_UP_COST) return NULL;
    /* Nearly half of bfloat16's values are angles that need the slow reduction. */
    int kernel = program->steps[0].kernel;
    bool circular = kernel == FA_KERNEL_sin || kernel == FA_KERNEL_cos || kernel == FA_KERNEL_tan;
    if (circular && from == FA_BFLOAT16) return NULL;
    uint16_t *table = malloc(TABLE_ENTRIES * sizeof *table);
    if (!table) return NULL;
    for (int key = 0; key < TABLE_ENTRIES; key++) table[key] = (uint16_t)key;
    intptr_t shape = TABLE_ENTRIES, stride = sizeof *table;
    fa_array keys = {(char *)table, from, 1, &shape, &stride}, results = keys;
    results.format = to;
    fa_map(program, parameters, &keys, &results, false);
    return table;
}

void fa_look_up(uint16_t *to, const uint16_t *from, size_t count, const uint16_t *table) {
    enum { GROUP = 8 }; /* shares one store */
    for (; count >= GROUP; count -= GROUP, from += GROUP, to += GROUP) {
        uint16_t results[GROUP];
        for (int k = 0; k < GROUP; k++) results[k] = table[from[k]];
        memcpy(to, results, sizeof results);
    }
    while (count--) *to++ = table[*from++];
}
