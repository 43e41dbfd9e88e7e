/* The elementwise driver: cuts a program's arrays into stretches, and shares them among threads. */
#include "map.h"
#include "pool.h"
#include "scratch.h"
#include <string.h>

/* A result this large would only push everything else out of the cache. */
enum { UNCACHED_BYTES = 24 << 20 };

/* For all of a call's arrays together. */
enum { BEYOND_ALL_CACHES = 15 << 20, BEYOND_OWN_CACHES = 1 << 20 };

typedef struct {
    evaluation e;
    int threads;
    table table;
} map_job;

static int first_output(const evaluation *e) {
    FOR_EACH_BIT (k, e->wanted) return e->program->input_count + k;
    return FA_NONE;
}

/* A stretch ends where a long run does, so that the kernels can take that as it lies. */
static size_t to_end_of_run(const layout *l, const position *at, size_t count) {
    return l->spans->extent < LONG_RUN ? count : fa_smaller(count, at->run);
}

/* Uncached stores must fill whole cache lines. So a stretch ends with an input's last whole vector,
 * and what is left of that run goes through a tile. */
static size_t to_end_of_lines(const evaluation *e, size_t run, size_t count) {
    return run == count || run < e->tile_length ? count : run / FA_MAX_LANES * FA_MAX_LANES;
}

/* A short first stretch keeps the stores of a long run from straddling cache lines. Large arrays
 * tend to share their alignment, so the loads gain too. */
static size_t to_first_boundary(const layout *out, const position *at, size_t count) {
    const size_t bytes = (size_t)(-(intptr_t)at->here & (FA_CACHE_LINE - 1));
    if (!bytes || !out->is_dense || count > at->run) return count;
    return fa_smaller(count, bytes / fa_size_of(out->array->format));
}

/* How many of the next elements to compute at once. */
static size_t next_stretch(const evaluation *e, const workspace *w, int out, size_t count) {
    count = to_end_of_run(&e->inputs[out], &w->positions[out], count);
    for (int k = 0; k < e->program->input_count; k++) {
        const size_t run = to_end_of_run(&e->inputs[k], &w->positions[k], count);
        if (e->patterns >> k & 1)
            count = fa_smaller(count, rest_of_pattern(e, w, k));
        else
            count = e->uncached ? to_end_of_lines(e, run, count) : run;
    }
    const bool is_long = e->uncached || count >= 8 * e->tile_length;
    if (count > e->tile_length && !fa_needs_no_tiles(e, w, count)) count = e->tile_length;
    if (count >= LONG_RUN) count -= ragged_end(e, count);
    return is_long ? to_first_boundary(&e->inputs[out], &w->positions[out], count) : count;
}

void fa_map_range(const evaluation *e, const table *t, size_t index, size_t end, int thread) {
    const int out = first_output(e);
    workspace w = fa_open_workspace(e, thread, index);
    for (size_t count;; move_past(e, &w, count)) {
        count = next_stretch(e, &w, out, end - w.index);
        if (t)
            fa_look_up(e, &w, t, count);
        else
            fa_evaluate(e, &w, count);
        if (w.index + count == end) break;
    }
    if (e->uncached) e->kernels->fence();
}

static void map_share(void *context, size_t index, size_t end, int thread) {
    const map_job *job = context;
    fa_map_range(&job->e, job->table.bytes ? &job->table : NULL, index, end, thread);
}

/* The hardware keeps up with one loop for longer than with several, which use memory in bursts. */
bool fa_should_prefetch(const evaluation *e, size_t count) {
    const size_t arrays = (size_t)(e->program->input_count + e->program->output_count);
    const size_t least = e->first == e->last ? BEYOND_ALL_CACHES : BEYOND_OWN_CACHES;
    return e->program->costly_steps && count >= least / fa_size_of(e->call->computing) / arrays;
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

static int threads_for(const evaluation *e, size_t count) {
    return fa_threads_for(count, e->program->cost * fa_size_of(e->call->computing) / 4);
}

static void map_all(map_job *job, size_t count) {
    int threads = threads_for(&job->e, count);
    fa_parallel(map_share, job, count, job->e.tile_length,
                threads < job->threads ? threads : job->threads);
}

/* Where one array is the transpose of another, each element of a row takes a cache line. In
 * narrow strips, those cache lines last until the next row wants them. */
enum { STRIP = 64 };
static void map_in_strips(map_job *job, const axis_order *order) {
    evaluation *e = &job->e;
    const fa_call *call = e->call;
    int axis = order->axes[order->ndim - 1];
    int arrays = e->program->input_count + e->program->output_count + !!e->where;
    intptr_t shape[FA_MAX_DIMS];
    memcpy(shape, call->shape, (size_t)call->ndim * sizeof *shape);
    for (intptr_t start = 0; start < call->shape[axis]; start += STRIP) {
        shape[axis] = (intptr_t)fa_smaller(STRIP, (size_t)(call->shape[axis] - start));
        fa_begin_walk(e, all_outputs(e->program), shape, order);
        for (layout *l = e->inputs; l < e->inputs + arrays; l++)
            l->data += start * l->array->strides[axis];
        map_all(job, element_count(shape, order));
    }
}

static bool needs_strips(const evaluation *e, const axis_order *order) {
    if (order->ndim < 2 || e->call->shape[order->axes[order->ndim - 1]] <= 8 * STRIP) return false;
    for (int k = 0; k < e->program->input_count + e->program->output_count; k++)
        if (is_transposed(&e->call->arrays[k], order)) return true;
    return false;
}

static void map_in_order(map_job *job, const axis_order *order) {
    evaluation *e = &job->e;
    const size_t count = element_count(e->call->shape, order);
    if (job->table.bytes) fa_fill_table(e, &job->table);
    if (needs_strips(e, order)) {
        map_in_strips(job, order);
        return;
    }
    fa_begin_walk(e, all_outputs(e->program), e->call->shape, order);
    e->uncached = should_bypass_cache(e), e->prefetches = fa_should_prefetch(e, count);
    map_all(job, count);
}

/* Each has a table of its own, as the colours of a frame do. */
static void map_planes(map_job *job, const axis_order *order) {
    const fa_call *whole = job->e.call;
    fa_array arrays[FA_MAX_INPUTS + 1];
    fa_call plane = *whole;
    axis_order inner = {order->ndim - 1, {0}};
    memcpy(inner.axes, order->axes + 1, (size_t)inner.ndim);
    plane.arrays = arrays, job->e.call = &plane;
    for (intptr_t index = 0; index < whole->shape[order->axes[0]]; index++) {
        for (int k = 0; k <= job->e.program->input_count; k++)
            arrays[k] = whole->arrays[k],
            arrays[k].data += index * arrays[k].strides[order->axes[0]];
        map_in_order(job, &inner);
    }
}

bool fa_map(const fa_program *p, const fa_call *call) {
    axis_order order = {0};
    fa_append_axes(&order, call, UINT64_MAX);
    fa_follow_memory(&order, &call->arrays[p->input_count]);
    const size_t count = element_count(call->shape, &order);

    map_job job;
    evaluation *e = &job.e;
    fa_plan_evaluation(e, p, call);
    job.threads = threads_for(e, count);
    const size_t share = count / (size_t)job.threads;
    job.table = fa_plan_table(p, call, 0, share);
    const bool may_have_planes = !job.table.bytes && order.ndim > 1;
    if (may_have_planes)
        job.table = fa_plan_table(p, call, (uint64_t)1 << order.axes[0],
                                  share / (size_t)call->shape[order.axes[0]]);
    const size_t bytes = job.table.bytes + e->own_bytes;
    char *scratch = fa_take_scratch(bytes + (size_t)job.threads * e->workspace_bytes);
    if (!scratch) return false;
    job.table.entries = scratch;
    fa_give_memory(e, scratch + job.table.bytes, scratch + bytes);
    (may_have_planes && job.table.bytes ? map_planes : map_in_order)(&job, &order);
    fa_return_scratch(scratch);
    return true;
}
