/* Elementwise operations: cuts the arrays into stretches, and shares them among threads. */
#include "evaluate.h"
#include "pool.h"

/* Runs shorter than this are gathered into tiles, several at a time. */
enum { LONG_RUN = 192 };
/* A result this large would only push everything else out of the cache. */
enum { UNCACHED_BYTES = 24 << 20 };

typedef struct {
    evaluation e;
    layout out;
    bool uncached;
} map_job;

/* Shortens a stretch to what `array` can serve at once. */
static size_t fit_stretch(const evaluation *e, const layout *array, size_t index, size_t count,
                          bool may_repeat) {
    if (array->shape[0] < LONG_RUN) return fa_smaller(count, e->tile_length);
    count = fa_smaller(count, run_from(array, index));
    bool direct = is_contiguous(array, index, count) || (may_repeat && array->strides[0] == 0);
    return direct ? count : fa_smaller(count, e->tile_length);
}

static void map_range(void *context, size_t index, size_t end, int thread) {
    const map_job *job = context;
    const evaluation *e = &job->e;
    for (size_t count; index < end; index += count) {
        count = fit_stretch(e, &job->out, index, end - index, false);
        for (int k = 0; k < e->program->input_count; k++)
            count = fit_stretch(e, &e->inputs[k], index, count, true);
        if (e->program->step_count > 1) count = fa_smaller(count, e->tile_length);

        if (is_contiguous(&job->out, index, count)) {
            fa_stream out = stream_at(address_of(&job->out, index), job->out.format);
            /* A short first stretch keeps the stores of a long one from straddling lines. */
            size_t to_line = (size_t)(-(intptr_t)out.data & (CACHE_LINE - 1));
            if (to_line && count >= e->tile_length) count = to_line / out.step;
            out.uncached = job->uncached && (uintptr_t)out.data % CACHE_LINE == 0;
            fa_evaluate(e, index, count, &out);
        } else {
            tile results;
            fa_stream out = stream_at(results.bytes, job->out.format);
            fa_evaluate(e, index, count, &out);
            transfer(&job->out, index, count, results.bytes, false);
        }
    }
    if (job->uncached) e->kernels->fence();
}

void fa_map(const fa_program *program, const double *parameters, const fa_array *inputs,
            const fa_array *out, bool in_order) {
    map_job job;
    lay_out(&job.out, out, out->ndim);
    size_t count = job.out.count;
    if (!count) return;
    fa_prepare(&job.e, program, parameters, inputs, out->format);
    job.uncached =
        out->format == job.e.computing && count * fa_size_of(out->format) >= UNCACHED_BYTES;
    for (int k = 0; k < program->input_count; k++) job.uncached &= inputs[k].data != out->data;
    int threads = in_order ? 1 : fa_threads_for(count, job.e.cost);
    fa_parallel(map_range, &job, count, job.e.tile_length, threads);
}
