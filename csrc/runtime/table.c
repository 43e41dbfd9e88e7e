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

void fa_fill_table(const evaluation *e, uint16_t *table) {
    for (int key = 0; key < TABLE_ENTRIES; key++) table[key] = (uint16_t)key;
    const intptr_t extent = TABLE_ENTRIES, stride = sizeof *table;
    fa_array in_place[2];
    for (int k = 0; k < 2; k++) {
        const fa_array *array = &e->call->arrays[k];
        in_place[k] = (fa_array){.data = (char *)table,
                                 .strides = &stride,
                                 .format = array->format,
                                 .rounding = array->rounding};
    }
    fa_call on_keys = *e->call;
    on_keys.ndim = 1, on_keys.shape = &extent, on_keys.arrays = in_place;
    evaluation filling = *e;
    filling.call = &on_keys;
    fa_begin_walk(&filling, 1, &extent, &(axis_order){.ndim = 1});
    workspace w = fa_open_workspace(&filling, 0, 0);
    for (; w.index < TABLE_ENTRIES; move_past(&filling, &w, e->tile_length))
        fa_evaluate(&filling, &w, e->tile_length);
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

void fa_look_up(const evaluation *e, const workspace *w, const uint16_t *table, size_t index,
                size_t count) {
    for (size_t part; count; count -= part, index += part) {
        part = fa_smaller(count, e->tile_bytes / sizeof *table);
        char *tile = w->input_tiles;
        char *from = is_block(e->inputs, index, part) ? address_of(e->inputs, index) : tile;
        char *to = is_block(e->outputs, index, part) ? address_of(e->outputs, index) : tile;
        if (from == tile) fa_gather(e->inputs, index, part, tile);
        look_up((uint16_t *)to, (const uint16_t *)from, part, table);
        if (to == tile) fa_scatter(e->outputs, index, part, tile, NULL);
    }
}
