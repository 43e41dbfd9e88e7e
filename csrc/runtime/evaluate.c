#include "evaluate.h"
#include "copy.h"
#include "pool.h"
#include "scratch.h"
#include "table.h"
#include <string.h>

/* A program with many values alive at once gets shorter tiles. The length depends on the program
 * alone, since it fixes the order of a sum. */
static size_t tile_bytes_for(const fa_program *p) {
    enum { LONGEST = 4096, ALL_TILES = 1 << 16 };
    size_t bytes = LONGEST, tiles = (size_t)(p->input_count + p->register_count);
    while (bytes > FA_VEC_BYTES && bytes * tiles > ALL_TILES) bytes /= 2;
    return bytes;
}

static int slot_count(const fa_program *p) {
    return p->input_count + p->constant_count + p->register_count;
}

static size_t slot_bytes(const fa_program *p) {
    return whole_cache_lines((size_t)(slot_count(p) + 1) * sizeof(fa_stream));
}

/* Repeats the first value throughout a vector. */
static void spread(char *vector, size_t size) {
    fa_copy(vector + size, (ptrdiff_t)size, vector, 0, FA_VEC_BYTES / size - 1, (ptrdiff_t)size);
}

bool fa_begin_evaluation(evaluation *e, const fa_program *p, const fa_call *call, size_t count,
                         bool sums) {
    size_t size = fa_size_of(call->computing);
    e->program = p, e->call = call, e->kernels = fa_kernels_for(call->computing);
    e->threads = fa_threads_for(count, p->cost * size / 4);
    e->tile_bytes = tile_bytes_for(p), e->tile_length = e->tile_bytes / size;
    size_t tiles = (size_t)(p->input_count + p->register_count + 1 + 2 * sums * p->output_count);
    e->workspace_bytes = slot_bytes(p) + tiles * e->tile_bytes;

    size_t arrays = (size_t)(p->input_count + p->output_count + 1), spans = (size_t)call->ndim + 1;
    size_t layout_bytes = whole_cache_lines(arrays * (sizeof(layout) + spans * sizeof(span)));
    size_t constant_bytes = (size_t)p->constant_count * FA_VEC_BYTES;
    size_t table_bytes =
        !sums && fa_table_pays(p, call, count / (size_t)e->threads) ? TABLE_BYTES : 0;
    char *scratch = fa_take_scratch(layout_bytes + constant_bytes + table_bytes +
                                    (size_t)e->threads * e->workspace_bytes);
    if (!scratch) return false;
    e->inputs = (layout *)scratch, e->outputs = e->inputs + p->input_count;
    e->where = call->where ? e->outputs + p->output_count : NULL;
    for (size_t k = 0; k < arrays; k++)
        e->inputs[k].spans = (span *)(e->inputs + arrays) + k * spans;
    e->constants = scratch + layout_bytes;
    e->table = table_bytes ? (uint16_t *)(e->constants + constant_bytes) : NULL;
    e->workspaces = e->constants + constant_bytes + table_bytes;

    for (int k = 0; k < p->constant_count; k++) {
        char *vector = e->constants + k * FA_VEC_BYTES;
        float narrow = (float)call->numbers[k];
        memcpy(vector, size == sizeof narrow ? (const void *)&narrow : &call->numbers[k], size);
        spread(vector, size);
    }
    return true;
}

void fa_begin_pass(evaluation *e, uint32_t wanted, const intptr_t *shape, const axis_order *order) {
    const fa_program *p = e->program;
    for (int k = 0; k < p->input_count + p->output_count; k++)
        fa_lay_out(&e->inputs[k], &e->call->arrays[k], shape, order);
    if (e->where) fa_lay_out(e->where, e->call->where, shape, order);

    e->wanted = wanted, e->stored = 0, e->direct = FA_NONE, e->uncached = false;
    for (e->first = p->steps; !(e->first->serves & wanted);) e->first++;
    for (e->last = p->steps + p->step_count - 1; !(e->last->serves & wanted);) e->last--;
    FOR_EACH_BIT (k, wanted) {
        if (e->outputs[k].array->reduced) continue;
        e->stored |= 1u << k;
        if ((e->last->serves & wanted) == 1u << k) e->direct = k;
    }
}

workspace fa_open_workspace(const evaluation *e, int thread) {
    const fa_program *p = e->program;
    char *memory = e->workspaces + (size_t)thread * e->workspace_bytes;
    workspace w = {(fa_stream *)memory, memory + slot_bytes(p), NULL, NULL};
    fa_stream *slot = w.slots + p->input_count;
    for (int k = 0; k < p->constant_count; k++, slot++)
        *slot = stream_at(e->constants + k * FA_VEC_BYTES, e->call->computing), slot->step = 0;
    char *tile = w.input_tiles + (size_t)p->input_count * e->tile_bytes;
    for (int k = 0; k < p->register_count; k++, tile += e->tile_bytes)
        *slot++ = stream_at(tile, e->call->computing);
    w.flag_tile = tile, w.sum_tiles = tile + e->tile_bytes;
    return w;
}

static bool is_constant(const layout *l, size_t index, size_t count) {
    return l->spans->stride == 0 && count <= run_from(l, index);
}

static bool kernels_can_touch(const evaluation *e, const layout *l, size_t index, size_t count) {
    return needs_no_cast(l->array, e->call->computing) && is_block(l, index, count);
}

bool fa_reads_directly(const evaluation *e, int input, size_t index, size_t count) {
    const layout *l = &e->inputs[input];
    return is_constant(l, index, count) || kernels_can_touch(e, l, index, count);
}

static fa_stream open_input(const evaluation *e, int input, size_t index, size_t count,
                            char *tile) {
    const layout *l = &e->inputs[input];
    fa_format own = l->array->format, computing = e->call->computing;
    fa_stream stream = stream_at(tile, fa_kernels_take(own, computing) ? own : computing);
    bool constant = is_constant(l, index, count);
    if (stream.format != own)
        fa_read(l, index, constant ? 1 : count, stream.format, tile);
    else if (is_block(l, index, count))
        stream.data = address_of(l, index);
    else
        fa_gather(l, index, constant ? 1 : count, tile);
    if (constant) spread(tile, stream.step), stream.step = 0;
    return stream;
}

static bool kernels_can_store(const evaluation *e, const layout *l, size_t index, size_t count) {
    return !e->where && kernels_can_touch(e, l, index, count);
}

bool fa_writes_directly(const evaluation *e, size_t index, size_t count) {
    return e->first == e->last && e->direct != FA_NONE &&
           kernels_can_store(e, &e->outputs[e->direct], index, count);
}

static fa_stream open_output(const evaluation *e, const layout *l, size_t index) {
    fa_stream stream = stream_at(address_of(l, index), l->array->format);
    stream.uncached = e->uncached && (uintptr_t)stream.data % FA_CACHE_LINE == 0;
    return stream;
}

void fa_evaluate(const evaluation *e, const workspace *w, size_t index, size_t count) {
    const fa_program *p = e->program;
    fa_stream *slots = w->slots;
    for (int k = 0; k < p->input_count; k++)
        if (p->input_serves[k] & e->wanted)
            slots[k] = open_input(e, k, index, count, w->input_tiles + (size_t)k * e->tile_bytes);
    if (e->where) fa_gather(e->where, index, count, w->flag_tile);

    for (const fa_step *step = e->first; step < e->last; step++)
        if (step->serves & e->wanted)
            fa_apply(e->kernels, slots, step, parameters_of(step, e->call), count);
    uint32_t to_store = e->stored;
    fa_step last = *e->last;
    if (e->direct != FA_NONE && kernels_can_store(e, &e->outputs[e->direct], index, count)) {
        last.target = (int16_t)slot_count(p);
        slots[last.target] = open_output(e, &e->outputs[e->direct], index);
        to_store &= ~(1u << e->direct);
    }
    fa_apply(e->kernels, slots, &last, parameters_of(&last, e->call), count);

    FOR_EACH_BIT (k, to_store) {
        const layout *l = &e->outputs[k];
        if (kernels_can_store(e, l, index, count))
            fa_move(open_output(e, l, index), slots[p->results[k]], count);
        else
            fa_write(l, index, count, e->call->computing, slots[p->results[k]].data,
                     e->where ? w->flag_tile : NULL);
    }
}
