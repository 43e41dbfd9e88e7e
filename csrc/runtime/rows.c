/* The entry for row ops: picks the panels' orientation, and shares the rows among threads. */
#include "cast.h"
#include "dispatch.h"
#include "pool.h"
#include "scratch.h"
#include <string.h>

enum { OUT = FA_MAX_ARITY, ARRAYS };
/* Abreast, a panel needs enough rows to fill its lanes, and must not outgrow the cache. */
enum { FEWEST_ABREAST = 8, LONGEST_ABREAST = 1 << 16 };

typedef struct {
    fa_row_kernel *kernel;
    fa_row_batch batch;
    layout starts[ARRAYS], rows[ARRAYS]; /* where an array's rows begin; one row from there */
    char *buffers;
    size_t buffer_bytes;
} row_job;

static size_t bytes_per_thread(const row_job *job) {
    return FA_PARTIALS_BYTES + ARRAYS * job->buffer_bytes;
}

static fa_row_array *array_of(fa_row_batch *batch, int k) {
    return k == OUT ? &batch->out : &batch->inputs[k];
}

static layout rows_abreast(const fa_row_array *array, size_t first, size_t rows, span *spans) {
    layout l = *(const layout *)array->layout;
    l.data = array->data + (ptrdiff_t)first * array->across;
    if (rows == 1) return l;
    spans[0] = (span){rows, array->across};
    memcpy(spans + 1, l.spans, (size_t)l.ndim * sizeof *spans);
    l.spans = spans, l.ndim++;
    return l;
}

static void read_rows(const fa_row_array *array, size_t first, size_t rows, size_t length,
                      fa_format computing, void *buffer) {
    span spans[FA_MAX_DIMS + 1];
    layout l = rows_abreast(array, first, rows, spans);
    fa_read(&l, 0, rows * length, computing, buffer);
}

static void write_rows(const fa_row_array *array, size_t first, size_t rows, size_t length,
                       fa_format computing, void *buffer) {
    span spans[FA_MAX_DIMS + 1];
    layout l = rows_abreast(array, first, rows, spans);
    fa_write(&l, 0, rows * length, computing, buffer, NULL);
}

static void run_rows(void *context, size_t row, size_t end, int thread) {
    const row_job *job = context;
    fa_row_batch batch = job->batch;
    batch.partials = job->buffers + (size_t)thread * bytes_per_thread(job);
    for (int k = 0; k < ARRAYS; k++)
        batch.scratch[k] = batch.partials + FA_PARTIALS_BYTES + (size_t)k * job->buffer_bytes;
    for (; row < end; row += batch.rows) {
        batch.rows = end - row;
        for (int k = 0; k < ARRAYS; k++) {
            if (!job->starts[k].data) continue;
            array_of(&batch, k)->data = address_of(&job->starts[k], row);
            batch.rows = fa_smaller(batch.rows, run_from(&job->starts[k], row));
        }
        job->kernel(&batch);
    }
}

/* Fills in array k, and returns how many of its rows are evenly spaced. */
static size_t describe(row_job *job, int k, const fa_call *call, const axis_order *across,
                       const axis_order *along, span *spans) {
    const fa_array *array = &call->arrays[k];
    layout *starts = &job->starts[k], *row = &job->rows[k];
    starts->data = NULL;
    if (!array->data) return SIZE_MAX;
    starts->spans = spans, row->spans = spans + across->ndim + 1;
    fa_lay_out(starts, array, call->shape, across);
    fa_lay_out(row, array, call->shape, array->reduced ? &(axis_order){0} : along);
    bool direct = (array->format == FA_KEEP || needs_no_cast(array, call->computing)) &&
                  !array->swapped && !array->misaligned && row->ndim == 1;
    *array_of(&job->batch, k) =
        (fa_row_array){NULL, row->spans->stride, starts->spans->stride, array->format, direct, row};
    return starts->spans->extent;
}

bool fa_run_rows(int kernel, const fa_call *call) {
    const fa_kernels *kernels = fa_kernels_for(call->computing);
    axis_order across = {0}, along = {0};
    fa_append_axes(&across, call, ~call->row_axes);
    fa_append_axes(&along, call, call->row_axes);
    fa_follow_memory(&across, &call->arrays[0]);
    size_t rows = element_count(call->shape, &across), length = element_count(call->shape, &along);
    if (length > SIZE_MAX / (FA_MAX_THREADS * ARRAYS * 16)) return false;

    row_job job;
    job.kernel = kernels->rows[kernel];
    job.batch = (fa_row_batch){.length = length,
                               .out_length = call->arrays[OUT].reduced ? 1 : length,
                               .parameter = call->parameters[0],
                               .read = read_rows,
                               .write = write_rows};
    span spans[ARRAYS][FA_MAX_DIMS + 2];
    size_t neighbours = SIZE_MAX;
    for (int k = 0; k < ARRAYS; k++)
        neighbours = fa_smaller(neighbours, describe(&job, k, call, &across, &along, spans[k]));
    const fa_row_array *x = &job.batch.inputs[0];
    bool columns = distance(x->across) < distance(x->along) && length <= LONGEST_ABREAST;
    job.batch.abreast = length < FA_SHORT_ROW || (columns && neighbours >= FEWEST_ABREAST);

    size_t size = fa_size_of(call->computing);
    int threads = fa_threads_for(rows * length, (size_t)fa_row_info[kernel].cost * size / 4);
    threads = (int)fa_smaller((size_t)threads, rows);
    size_t reals = job.batch.abreast ? length * kernels->lanes : length + FA_MAX_LANES;
    job.buffer_bytes = whole_cache_lines(reals * size + FA_PANEL_BYTES) + FA_CACHE_LINE;
    job.buffers = fa_take_scratch((size_t)threads * bytes_per_thread(&job));
    if (!job.buffers) return false;
    fa_parallel(run_rows, &job, rows, job.batch.abreast ? FA_MAX_LANES : 1, threads);
    fa_return_scratch(job.buffers);
    return true;
}
