/* Row operations: picks the panels' orientation, and shares the rows among threads. */
#include "dispatch.h"
#include "layout.h"
#include "pool.h"
#include <stdlib.h>

enum { OUT = FA_MAX_INPUTS };
/* Abreast, a panel needs enough rows to fill its lanes, and must not outgrow the cache. */
enum { FEWEST_ABREAST = 8, LONGEST_ABREAST = 1 << 16 };

typedef struct {
    fa_row_kernel *kernel;
    fa_row_batch batch;
    layout starts[FA_MAX_OPERANDS]; /* where each operand's rows begin */
    char *scratch;
    size_t buffer_bytes;
} row_job;

static fa_lines *operand(fa_row_batch *batch, int k) {
    return k == OUT ? &batch->out : &batch->inputs[k];
}

static void run_rows(void *context, size_t row, size_t end, int thread) {
    const row_job *job = context;
    fa_row_batch batch = job->batch;
    for (int k = 0; k < FA_MAX_OPERANDS; k++)
        batch.scratch[k] =
            job->scratch + (size_t)(thread * FA_MAX_OPERANDS + k) * job->buffer_bytes;
    for (; row < end; row += batch.rows) {
        batch.rows = end - row;
        for (int k = 0; k < FA_MAX_OPERANDS; k++) {
            if (!job->starts[k].data) continue;
            operand(&batch, k)->data = address_of(&job->starts[k], row);
            batch.rows = fa_smaller(batch.rows, run_from(&job->starts[k], row));
        }
        job->kernel(&batch);
    }
}

static size_t distance(ptrdiff_t stride) { return (size_t)(stride < 0 ? -stride : stride); }

bool fa_rows(int op, double parameter, const fa_array *inputs, const fa_array *out) {
    const fa_kernels *kernels = fa_kernels_for(out->format);
    int last = out->ndim - 1;
    size_t length = (size_t)inputs[0].shape[last], neighbours = SIZE_MAX;
    row_job job;
    job.kernel = kernels->rows[op];
    job.batch = (fa_row_batch){
        .length = length, .out_length = (size_t)out->shape[last], .parameter = parameter};
    for (int k = 0; k < FA_MAX_OPERANDS; k++) {
        const fa_array *array = k == OUT ? out : &inputs[k];
        job.starts[k].data = NULL;
        if (!array->data) continue;
        lay_out(&job.starts[k], array, last);
        *operand(&job.batch, k) =
            (fa_lines){NULL, array->strides[last], job.starts[k].strides[0], array->format};
        neighbours = fa_smaller(neighbours, job.starts[k].shape[0]);
    }
    size_t rows = job.starts[OUT].count;
    if (!rows || !length) return true;

    const fa_lines *x = &job.batch.inputs[0];
    bool columns = distance(x->across) < distance(x->along) && length <= LONGEST_ABREAST;
    job.batch.abreast = length < FA_SHORT_ROW || (columns && neighbours >= FEWEST_ABREAST);

    size_t size = fa_size_of(fa_computing_format(out->format));
    int threads = fa_threads_for(rows * length, (size_t)fa_row_info[op].cost * size / 4);
    threads = (int)fa_smaller((size_t)threads, rows);
    if (length > SIZE_MAX / (FA_MAX_THREADS * FA_MAX_OPERANDS * 16)) return false;
    size_t reals = job.batch.abreast ? length * kernels->lanes : length + FA_MAX_LANES;
    job.buffer_bytes =
        (reals * size + FA_PANEL_BYTES) / FA_CACHE_LINE * FA_CACHE_LINE + FA_CACHE_LINE;
    char *memory = malloc((size_t)threads * FA_MAX_OPERANDS * job.buffer_bytes + FA_CACHE_LINE);
    if (!memory) return false;
    job.scratch = memory + (-(intptr_t)memory & (FA_CACHE_LINE - 1));
    fa_parallel(run_rows, &job, rows, job.batch.abreast ? FA_MAX_LANES : 1, threads);
    free(memory);
    return true;
}
