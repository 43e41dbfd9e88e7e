/* A pass without sums: cuts the arrays into stretches, and shares them among threads. */
#include "pool.h"
#include "table.h"
#include <string.h>

/* A result this large would only push everything else out of the cache. */
enum { UNCACHED_BYTES = 24 << 20 };

/* Arrays that take this much together are unlikely to be in the cache. */
enum { PREFETCH_BYTES = 15 << 20 };

static const layout *first_output(const evaluation *e, uint32_t outputs) {
    FOR_EACH_BIT (k, outputs) return &e->outputs[k];
    return NULL;
}

/* How much to compute at once: up to where a long run ends, and at most a tile if any is needed.
 * Uncached stores must fill whole cache lines, so for them an input goes through a tile rather
 * than end the stretch in the middle of one. */
static size_t stretch_from(const evaluation *e, const layout *out, size_t index, size_t count) {
    if (out->spans->extent >= LONG_RUN) count = fa_smaller(count, run_from(out, index));
    bool direct = fa_writes_directly(e, index, count);
    for (int k = 0; k < e->program->input_count; k++) {
        size_t run = run_from(&e->inputs[k], index);
        if (e->uncached && run < count)
            run = run < e->tile_length ? count : run / FA_MAX_LANES * FA_MAX_LANES;
        if (e->inputs[k].spans->extent >= LONG_RUN) count = fa_smaller(count, run);
        direct = direct && fa_reads_directly(e, k, index, count);
    }
    bool is_long = e->uncached || count >= 8 * e->tile_length;
    if (!direct) count = fa_smaller(count, e->tile_length);
    if (count >= LONG_RUN) count -= ragged_end(e, count);

    /* A short first stretch keeps the stores of a long run from straddling cache lines. Large
     * arrays tend to share their alignment, so the loads gain too. */
    if (is_long && is_block(out, index, count)) {
        size_t to_boundary = (size_t)(-(intptr_t)address_of(out, index) & (FA_CACHE_LINE - 1));
        if (to_boundary) count = fa_smaller(count, to_boundary / fa_size_of(out->array->format));
    }
    return count;
}

static void map_range(void *context, size_t index, size_t end, int thread) {
    const evaluation *e = context;
    const layout *out = first_output(e, e->wanted);
    workspace w = fa_open_workspace(e, thread);
    for (size_t count; index < end; index += count) {
        count = stretch_from(e, out, index, end - index);
        (e->table ? fa_look_up : fa_evaluate)(e, &w, index, count);
    }
    if (e->uncached) e->kernels->fence();
}

static bool should_bypass_cache(const evaluation *e) {
    FOR_EACH_BIT (k, e->wanted) {
        const layout *out = &e->outputs[k];
        if (out->array->format != e->call->computing || e->where) return false;
        if (out->spans->extent < UNCACHED_BYTES / fa_size_of(out->array->format)) return false;
        for (int input = 0; input < e->program->input_count; input++)
            if (e->inputs[input].data == out->data) return false;
    }
    return true;
}

static bool is_transposed(const fa_array *array, const axis_order *order) {
    size_t inner = distance(array->strides[order->axes[order->ndim - 1]]);
    size_t outer = distance(array->strides[order->axes[order->ndim - 2]]);
    return inner >= FA_CACHE_LINE && outer && outer < FA_CACHE_LINE;
}

static void map_all(evaluation *e, size_t count) {
    int threads = fa_threads_for(count, e->program->cost * fa_size_of(e->call->computing) / 4);
    fa_parallel(map_range, e, count, e->tile_length, threads < e->threads ? threads : e->threads);
}

/* Where one array is the transpose of another, each element of a row takes a cache line. In
 * narrow strips, those cache lines last until the next row wants them. */
enum { STRIP = 64 };
static void map_in_strips(evaluation *e, uint32_t outputs, const axis_order *order) {
    const fa_call *call = e->call;
    int axis = order->axes[order->ndim - 1];
    int arrays = e->program->input_count + e->program->output_count + !!e->where;
    intptr_t shape[FA_MAX_DIMS];
    memcpy(shape, call->shape, (size_t)call->ndim * sizeof *shape);
    for (intptr_t start = 0; start < call->shape[axis]; start += STRIP) {
        shape[axis] = (intptr_t)fa_smaller(STRIP, (size_t)(call->shape[axis] - start));
        fa_begin_pass(e, outputs, shape, order);
        for (layout *l = e->inputs; l < e->inputs + arrays; l++)
            l->data += start * l->array->strides[axis];
        map_all(e, element_count(shape, order));
    }
}

void fa_map(evaluation *e, uint32_t outputs) {
    const fa_call *call = e->call;
    const fa_array *out = &call->arrays[first_output(e, outputs) - e->inputs];
    axis_order order = {0};
    fa_append_axes(&order, call, UINT64_MAX);
    fa_follow_memory(&order, out);
    if (order.ndim > 1 && call->shape[order.axes[order.ndim - 1]] > 8 * STRIP) {
        for (int k = 0; k < e->program->input_count + e->program->output_count; k++) {
            if (!is_transposed(&call->arrays[k], &order)) continue;
            map_in_strips(e, outputs, &order);
            return;
        }
    }
    fa_begin_pass(e, outputs, call->shape, &order);
    e->uncached = should_bypass_cache(e);
    size_t count = element_count(call->shape, &order);
    size_t arrays = (size_t)(e->program->input_count + e->program->output_count);
    e->prefetches =
        e->program->costly_steps && count >= PREFETCH_BYTES / fa_size_of(call->computing) / arrays;
    map_all(e, count);
}
