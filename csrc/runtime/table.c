/* The program itself fills the table, so the bits are the same with it as without. */
#include "table.h"
#include <string.h>

enum { LEAST_USES = 6 }; /* of each entry */

static size_t entries_for(const fa_array *x) { return (size_t)1 << 8 * fa_size_of(x->format); }

static bool beats_16_bit_floats(const fa_program *p, fa_format format) {
    int traits = 0;
    for (int k = 0; k < p->step_count; k++)
        traits |= fa_elementwise_info[p->steps[k].kernel].traits;
    return traits & (format == FA_FLOAT16 ? FLOAT16_TABLE : BFLOAT16_TABLE) &&
           p->cost >= fa_kernels_for(FA_FLOAT32)->tabled_from;
}

/* In the unit of a program's cost. float64 takes twice as long. */
static bool beats_integers(const fa_program *p, const fa_call *call, const fa_array *x) {
    enum { WIDENING = 100, NARROWING = 200, LOOKUP_BY_A_BYTE = 500 };
    const size_t casts = WIDENING + NARROWING * (call->arrays[p->input_count].format >= FA_BOOL);
    const size_t cost = (p->cost + casts) * fa_size_of(call->computing) / sizeof(float);
    return cost >= LOOKUP_BY_A_BYTE * fa_size_of(x->format);
}

/* The only input that varies along any axis but these, or FA_NONE. */
static int key_of(const fa_program *p, const fa_call *call, uint64_t excepted) {
    int key = FA_NONE;
    for (int k = 0; k < p->input_count; k++) {
        for (int axis = 0; axis < call->ndim; axis++) {
            if (call->shape[axis] == 1 || !call->arrays[k].strides[axis] || excepted >> axis & 1)
                continue;
            if (key != FA_NONE && key != k) return FA_NONE;
            key = k;
        }
    }
    return key;
}

table fa_plan_table(const fa_program *p, const fa_call *call, uint64_t excepted, size_t count) {
    const table none = {.key = FA_NONE};
    if (count < LEAST_USES * 256 || p->output_count > 1 || call->where) return none;
    const int key = key_of(p, call, excepted);
    if (key == FA_NONE) return none;
    const fa_array *x = &call->arrays[key];
    const size_t size = fa_size_of(call->arrays[p->input_count].format);
    if (fa_size_of(x->format) > 2 || count < LEAST_USES * entries_for(x)) return none;
    const bool pays = x->format <= FA_BFLOAT16
                          ? size == 2 && beats_16_bit_floats(p, x->format)
                          : size * fa_size_of(x->format) <= 8 && beats_integers(p, call, x);
    return pays ? (table){key, size * entries_for(x), NULL} : none;
}

void fa_fill_table(const evaluation *e, const table *t) {
    enum { AT_A_TIME = 1024 };
    union {
        uint8_t bytes[AT_A_TIME];
        uint16_t halves[AT_A_TIME];
    } keys;
    const int out = e->program->input_count;
    static const intptr_t constant = 0;
    fa_array arrays[FA_MAX_INPUTS + 1];
    for (int k = 0; k <= out; k++) arrays[k] = e->call->arrays[k], arrays[k].strides = &constant;
    const size_t entries = entries_for(&arrays[t->key]);
    const size_t count = fa_smaller(fa_smaller(entries, AT_A_TIME), e->tile_length);
    const intptr_t extent = (intptr_t)count, key_size = (intptr_t)fa_size_of(arrays[t->key].format);
    const intptr_t size = (intptr_t)fa_size_of(arrays[out].format);
    arrays[t->key].data = (char *)&keys, arrays[t->key].strides = &key_size,
    arrays[out].strides = &size;
    arrays[t->key].swapped = arrays[t->key].misaligned = arrays[out].swapped =
        arrays[out].misaligned = false;

    fa_call on_keys = *e->call;
    on_keys.ndim = 1, on_keys.shape = &extent, on_keys.arrays = arrays;
    evaluation filling = *e;
    filling.call = &on_keys;
    for (size_t first = 0; first < entries; first += count) {
        for (size_t k = 0; key_size == 1 && k < count; k++) keys.bytes[k] = (uint8_t)(first + k);
        for (size_t k = 0; key_size == 2 && k < count; k++) keys.halves[k] = (uint16_t)(first + k);
        arrays[out].data = t->entries + first * (size_t)size;
        fa_begin_walk(&filling, 1, &extent, &(axis_order){.ndim = 1});
        workspace w = fa_open_workspace(&filling, 0, 0);
        fa_evaluate(&filling, &w, count);
    }
}

/* A word of results shares one store. */
#define LOOK_UP(key, result)                                                                       \
    case 16 * sizeof(key) + sizeof(result): {                                                      \
        enum { GROUP = 8, IN_A_WORD = sizeof(uint64_t) / sizeof(result) };                         \
        const result *entries = (const result *)t->entries;                                        \
        result *results = (result *)to;                                                            \
        for (; count >= GROUP; count -= GROUP) {                                                   \
            for (int first = 0; first < GROUP; first += IN_A_WORD, results += IN_A_WORD) {         \
                uint64_t word = 0;                                                                 \
                for (int k = 0; k < IN_A_WORD; k++, from += stride)                                \
                    word |= (uint64_t)entries[*(const key *)from]                                  \
                            << 64 / IN_A_WORD * (is_little_endian() ? k : IN_A_WORD - 1 - k);      \
                memcpy(results, &word, sizeof word);                                               \
            }                                                                                      \
        }                                                                                          \
        for (; count; count--, from += stride) *results++ = entries[*(const key *)from];           \
        break;                                                                                     \
    }

static void look_up(char *to, size_t size, const char *from, size_t key_size, ptrdiff_t stride,
                    size_t count, const table *t) {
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

void fa_look_up(const evaluation *e, const workspace *w, const table *t, size_t count) {
    const layout *x = &e->inputs[t->key];
    const size_t key_size = fa_size_of(x->array->format),
                 size = fa_size_of(e->outputs->array->format);
    char *keys = w->input_tiles, *results = w->flag_tile;
    for (size_t index = w->index, part; count; count -= part, index += part) {
        part = fa_smaller(count, e->tile_bytes / fa_larger(size, key_size));
        const bool is_direct =
            part <= run_from(x, index) && !x->array->swapped && !x->array->misaligned;
        char *to = is_block(e->outputs, index, part) ? address_of(e->outputs, index) : results;
        if (!is_direct) fa_gather(x, index, part, keys);
        look_up(to, size, is_direct ? address_of(x, index) : keys, key_size,
                is_direct ? x->spans->stride : (ptrdiff_t)key_size, part, t);
        if (to == results) fa_scatter(e->outputs, index, part, results, NULL);
    }
}
