/* Elementwise operations: cuts the arrays into stretches, and shares them among threads. */
#include "evaluate.h"
#include "pool.h"
#include "table.h"
#include <stdlib.h>
#include <string.h>

/* Runs shorter than this are gathered into tiles, several at a time. */
enum { LONG_RUN = 192 };
/* A result this large would only push everything else out of the cache. */
enum { UNCACHED_BYTES = 24 << 20 };

typedef struct {
    evaluation e;
    layout out;
    bool uncached;
} map_job;

/* Shortens a stretch to what `array` can serve at once. Uncached stores must fill whole lines, so
 * rather than stop in the middle of one, an input goes through a tile. */
static size_t fit_stretch(const map_job *job, const layout *array, size_t index, size_t count) {
    size_t tile_length = job->e.tile_length, run = run_from(array, index);
    bool input = array != &job->out;
    if (job->uncached && input && run < count)
        run = run < tile_length ? 0 : run / FA_MAX_LANES * FA_MAX_LANES;
    if (array->shape[0] < LONG_RUN || !run) return fa_smaller(count, tile_length);
    count = fa_smaller(count, run);
    bool direct = is_contiguous(array, index, count) || (input && array->strides[0] == 0);
    return direct ? count : fa_smaller(count, tile_length);
}

static void map_range(void *context, size_t index, size_t end, int thread) {
    const map_job *job = context;
    const evaluation *e = &job->e;
    for (size_t count; index < end; index += count) {
        count = fit_stretch(job, &job->out, index, end - index);
        for (int k = 0; k < e->program->input_count; k++)
            count = fit_stretch(job, &e->inputs[k], index, count);
        if (e->program->step_count > 1 && !e->partnership)
            count = fa_smaller(count, e->tile_length);

        if (is_contiguous(&job->out, index, count)) {
            fa_stream out = stream_at(address_of(&job->out, index), job->out.format);
            /* A short first stretch keeps the stores of a long one from straddling lines. */
            size_t to_line = (size_t)(-(intptr_t)out.data & (FA_CACHE_LINE - 1));
            if (to_line && (job->uncached || count >= 8 * e->tile_length))
                count = fa_smaller(count, to_line / out.step);
            out.uncached = job->uncached && (uintptr_t)out.data % FA_CACHE_LINE == 0;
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

static void map_whole(const fa_program *program, const double *parameters, const fa_array *inputs,
                      const fa_array *out, bool in_order) {
    map_job job;
    lay_out(&job.out, out, out->ndim);
    size_t count = job.out.count;
    if (!count) return;
    fa_prepare(&job.e, program, parameters, inputs, out->format);
    job.uncached = out->format == job.e.computing &&
                   job.out.shape[0] * fa_size_of(out->format) >= UNCACHED_BYTES;
    for (int k = 0; k < program->input_count; k++) job.uncached &= inputs[k].data != out->data;
    int threads = in_order ? 1 : fa_threads_for(count, job.e.cost);
    job.e.table = fa_tabulate(program, parameters, inputs->format, out->format,
                              count / (size_t)threads, job.e.cost);
    fa_parallel(map_range, &job, count, job.e.tile_length, threads);
    free(job.e.table);
}

static bool is_transposed(const fa_array *array) {
    const intptr_t *strides = array->strides + array->ndim - 2;
    return llabs(strides[1]) >= FA_CACHE_LINE && strides[0] && llabs(strides[0]) < FA_CACHE_LINE;
}

/* Where one array is the transpose of another, each element of a row takes a cache line. In
 * narrow strips, those lines last until the next row wants them. */
void fa_map(const fa_program *program, const double *parameters, const fa_array *inputs,
            const fa_array *out, bool in_order) {
    enum { STRIP = 64 };
    int last = out->ndim - 1, count = program->input_count;
    bool in_strips = false;
    for (int k = 0; last > 0 && out->shape[last] > 8 * STRIP && k <= count; k++)
        in_strips |= is_transposed(k < count ? &inputs[k] : out);
    if (!in_strips) {
        map_whole(program, parameters, inputs, out, in_order);
        return;
    }
    intptr_t shape[FA_MAX_DIMS];
    fa_array strips[FA_MAX_OPERANDS];
    memcpy(shape, out->shape, (size_t)last * sizeof *shape);
    for (intptr_t start = 0; start < out->shape[last]; start += STRIP) {
        shape[last] = (intptr_t)fa_smaller(STRIP, (size_t)(out->shape[last] - start));
        for (int k = 0; k <= count; k++) {
            strips[k] = k < count ? inputs[k] : *out;
            strips[k].data += start * strips[k].strides[last], strips[k].shape = shape;
        }
        map_whole(program, parameters, strips, &strips[count], in_order);
    }
}

void fa_map_flat(const fa_program *program, const double *parameters, char *const *inputs,
                 char *out, fa_format format, size_t count) {
    if (count < FA_BRIEF && program->step_count == 1) {
        fa_stream streams[FA_MAX_INPUTS], to = stream_at(out, format);
        const fa_stream *arguments[FA_MAX_INPUTS];
        for (int k = 0; k < program->input_count; k++) {
            streams[k] = stream_at(inputs[k], format);
            arguments[k] = &streams[program->steps[0].arguments[k]];
        }
        fa_apply(program->steps[0].kernel, parameters, arguments, &to, count);
        return;
    }
    intptr_t shape = (intptr_t)count, stride = (intptr_t)fa_size_of(format);
    fa_array arrays[FA_MAX_OPERANDS];
    for (int k = 0; k <= program->input_count; k++)
        arrays[k] =
            (fa_array){k < program->input_count ? inputs[k] : out, format, 1, &shape, &stride};
    map_whole(program, parameters, arrays, &arrays[program->input_count], false);
}
