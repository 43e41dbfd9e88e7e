/* The program itself fills the table, so the bits are the same with it as without. */
#include "table.h"
#include <string.h>

bool fa_table_pays(const fa_program *p, const fa_call *call, size_t count) {
    if (count < 6 * TABLE_ENTRIES || p->input_count != 1 || p->output_count > 1 || call->where)
        return false;
    const fa_array *x = &call->arrays[0], *out = &call->arrays[1];
    if (x->format > FA_BFLOAT16 || out->format > FA_BFLOAT16) return false;
    if (p->cost < fa_kernels_for(FA_FLOAT32)->tabled_from) return false;
    int traits = 0;
    for (int k = 0; k < p->step_count; k++)
        traits |= fa_elementwise_info[p->steps[k].kernel].traits;
    return traits & (x->format == FA_FLOAT16 ? FLOAT16_TABLE : BFLOAT16_TABLE);
}

void fa_fill_table(evaluation *e) {
    for (int key = 0; key < TABLE_ENTRIES; key++) e->table[key] = (uint16_t)key;
    const intptr_t extent = TABLE_ENTRIES, stride = sizeof *e->table;
    fa_array in_place[2];
    for (int k = 0; k < 2; k++) {
        const fa_array *array = &e->call->arrays[k];
        in_place[k] =
            (fa_array){(char *)e->table, &stride, array->format, array->rounding, 0, 0, 0};
    }
    fa_call on_keys = *e->call;
    on_keys.ndim = 1, on_keys.shape = &extent, on_keys.arrays = in_place;
    evaluation filling = *e;
    filling.call = &on_keys, filling.table = NULL;
    fa_map(&filling, 1);
}

static void look_up(uint16_t *to, const uint16_t *from, size_t count, const uint16_t *table) {
    enum { GROUP = 8 }; /* shares one store */
    for (; count >= GROUP; count -= GROUP, from += GROUP, to += GROUP) {
        uint16_t results[GROUP];
        for (int k = 0; k < GROUP; k++) results[k] = table[from[k]];
        memcpy(to, results, sizeof results);
    }
    while (count--) *to++ = table[*from++];
}

void fa_look_up(const evaluation *e, const workspace *w, size_t index, size_t count) {
    for (size_t part; count; count -= part, index += part) {
        part = fa_smaller(count, e->tile_bytes / sizeof *e->table);
        char *tile = w->input_tiles;
        char *from = is_block(e->inputs, index, part) ? address_of(e->inputs, index) : tile;
        char *to = is_block(e->outputs, index, part) ? address_of(e->outputs, index) : tile;
        if (from == tile) fa_gather(e->inputs, index, part, tile);
        look_up((uint16_t *)to, (const uint16_t *)from, part, e->table);
        if (to == tile) fa_scatter(e->outputs, index, part, tile, NULL);
    }
}
