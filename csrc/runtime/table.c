/* The program itself fills the table, so the bits are the same with it as without. */
#include "table.h"
#include <string.h>

static size_t entries_for(const fa_array *x) { return (size_t)1 << 8 * fa_size_of(x->format); }

static bool beats_16_bit_floats(const fa_program *p, fa_format format) {
    int traits = 0;
    for (int k = 0; k < p->step_count; k++)
        traits |= fa_elementwise_info[p->steps[k].kernel].traits;
    return traits & (format == FA_FLOAT16 ? FLOAT16_TABLE : BFLOAT16_TABLE) &&
           p->cost >= fa_kernels_for(FA_FLOAT32)->tabled_from;
}

/* Integers must also be converted, and float64 takes twice as long. */
static bool beats_integers(const fa_program *p, const fa_call *call) {
    const size_t casts = call->arrays[1].format >= FA_BOOL ? 300 : 100;
    const size_t cost = (p->cost + casts) * fa_size_of(call->computing) / sizeof(float);
    return cost >= 600 * fa_size_of(call->arrays[0].format);
}

size_t fa_table_bytes(const fa_program *p, const fa_call *call, size_t count) {
    const fa_array *x = &call->arrays[0], *out = &call->arrays[1];
    if (p->input_count != 1 || p->output_count > 1 || call->where) return 0;
    const size_t size = fa_size_of(out->format);
    if (fa_size_of(x->format) > 2 || count < 6 * entries_for(x)) return 0;
    const bool pays = x->format <= FA_BFLOAT16
                          ? size == 2 && beats_16_bit_floats(p, x->format)
                          : size * fa_size_of(x->format) <= 8 && beats_integers(p, call);
    return pays ? size * entries_for(x) : 0;
}

void fa_fill_table(const evaluation *e, char *table) {
    enum { AT_A_TIME = 1024 };
    union {
        uint8_t bytes[AT_A_TIME];
        uint16_t halves[AT_A_TIME];
    } keys;
    const size_t entries = entries_for(&e->call->arrays[0]);
    const intptr_t extent = (intptr_t)fa_smaller(fa_smaller(entries, AT_A_TIME), e->tile_length);
    intptr_t strides[2];
    fa_array arrays[2];
    for (int k = 0; k < 2; k++) {
        const fa_array *own = &e->call->arrays[k];
        strides[k] = (intptr_t)fa_size_of(own->format);
        arrays[k] =
            (fa_array){.strides = &strides[k], .format = own->format, .rounding = own->rounding};
    }
    fa_call on_keys = *e->call;
    on_keys.ndim = 1, on_keys.shape = &extent, on_keys.arrays = arrays;
    evaluation filling = *e;
    filling.call = &on_keys;
    for (size_t first = 0; first < entries; first += (size_t)extent) {
        for (size_t k = 0; strides[0] == 1 && k < (size_t)extent; k++)
            keys.bytes[k] = (uint8_t)(first + k);
        for (size_t k = 0; strides[0] == 2 && k < (size_t)extent; k++)
            keys.halves[k] = (uint16_t)(first + k);
        arrays[0].data = (char *)&keys, arrays[1].data = table + first * (size_t)strides[1];
        fa_begin_walk(&filling, 1, &extent, &(axis_order){.ndim = 1});
        workspace w = fa_open_workspace(&filling, 0, 0);
        fa_evaluate(&filling, &w, (size_t)extent);
    }
}

/* A group of results shares one store. */
#define LOOK_UP(key, result)                                                                       \
    case 16 * sizeof(key) + sizeof(result): {                                                      \
        enum { GROUP = 8 };                                                                        \
        const key *keys = (const key *)from;                                                       \
        const result *entries = (const result *)table;                                             \
        result group[GROUP], *results = (result *)to;                                              \
        for (; count >= GROUP; count -= GROUP, keys += GROUP, results += GROUP) {                  \
            for (int k = 0; k < GROUP; k++) group[k] = entries[keys[k]];                           \
            memcpy(results, group, sizeof group);                                                  \
        }                                                                                          \
        while (count--) *results++ = entries[*keys++];                                             \
        break;                                                                                     \
    }

static void look_up(char *to, size_t size, const char *from, size_t key_size, size_t count,
                    const char *table) {
    switch (16 * key_size + size) {
        LOOK_UP(uint8_t, uint8_t)
        LOOK_UP(uint8_t, uint16_t)
        LOOK_UP(uint8_t, uint32_t)
        LOOK_UP(uint8_t, uint64_t)
        LOOK_UP(uint16_t, uint8_t)
        LOOK_UP(uint16_t, uint16_t)
        LOOK_UP(uint16_t, uint32_t)
    }
}

void fa_look_up(const evaluation *e, const workspace *w, const char *table, size_t index,
                size_t count) {
    const size_t key_size = fa_size_of(e->inputs->array->format);
    const size_t size = fa_size_of(e->outputs->array->format);
    char *keys = w->input_tiles, *results = w->flag_tile;
    for (size_t part; count; count -= part, index += part) {
        part = fa_smaller(count, e->tile_bytes / fa_larger(size, key_size));
        char *from = is_block(e->inputs, index, part) ? address_of(e->inputs, index) : keys;
        char *to = is_block(e->outputs, index, part) ? address_of(e->outputs, index) : results;
        if (from == keys) fa_gather(e->inputs, index, part, keys);
        look_up(to, size, from, key_size, part, table);
        if (to == results) fa_scatter(e->outputs, index, part, results, NULL);
    }
}
