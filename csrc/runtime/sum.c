/* Sums of a program's results, for the gradients of broadcast operands. The terms exist one tile
 * at a time, and the order of each sum depends on the shape alone. */
#include "evaluate.h"
#include "pool.h"
#include <math.h>

typedef struct {
    evaluation e;
    layout out;
    size_t terms; /* in each sum */
} sum_job;

static void write_totals(const sum_job *job, tile *totals, size_t index, size_t count) {
    fa_stream from = stream_at(totals->bytes, job->e.computing);
    fa_stream to = stream_at(address_of(&job->out, index), job->out.format);
    fa_apply(FA_KERNEL_identity, job->e.parameters, &(const fa_stream *){&from}, &to, count);
}

static double sum_consecutive(const sum_job *job, size_t first, tile *terms) {
    const evaluation *e = &job->e;
    fa_stream stream = stream_at(terms->bytes, e->computing);
    double total = 0, lost = 0;
    for (size_t done = 0, count; done < job->terms; done += count) {
        count = fa_smaller(e->tile_length, job->terms - done);
        fa_evaluate(e, first + done, count, &stream);
        double term = e->kernels->sum(terms->bytes, count) + lost, before = total;
        total += term;
        lost = isfinite(total) ? term - (total - before) : 0;
    }
    return total;
}

static void sum_trailing(void *context, size_t index, size_t end, int thread) {
    const sum_job *job = context;
    tile terms = {{0}}, totals;
    for (size_t count; index < end; index += count) {
        count = fa_smaller(job->e.tile_length, end - index);
        for (size_t k = 0; k < count; k++) {
            double total = sum_consecutive(job, (index + k) * job->terms, &terms);
            if (job->e.computing == FA_FLOAT64)
                totals.doubles[k] = total;
            else
                totals.floats[k] = (float)total;
        }
        write_totals(job, &totals, index, count);
    }
}

static void sum_leading(void *context, size_t index, size_t end, int thread) {
    const sum_job *job = context;
    const evaluation *e = &job->e;
    for (size_t count; index < end; index += count) {
        tile terms = {{0}}, totals = {{0}}, errors = {{0}};
        fa_stream stream = stream_at(terms.bytes, e->computing);
        count = fa_smaller(e->tile_length, end - index);
        for (size_t k = 0; k < job->terms; k++) {
            fa_evaluate(e, k * job->out.count + index, count, &stream);
            e->kernels->accumulate(totals.bytes, errors.bytes, terms.bytes, count);
        }
        write_totals(job, &totals, index, count);
    }
}

void fa_sum(const fa_program *program, const double *parameters, const fa_array *inputs,
            const fa_array *out, bool over_trailing) {
    sum_job job;
    lay_out(&job.out, out, out->ndim);
    if (!job.out.count) return;
    fa_prepare(&job.e, program, parameters, inputs, out->format);
    job.terms = job.e.inputs[0].count / job.out.count;
    int threads = fa_threads_for(job.e.inputs[0].count, job.e.cost);
    /* Threads that share leading axes each take one wide strip, so their reads stay long. */
    size_t strip = (job.out.count / (size_t)threads / FA_MAX_LANES + 1) * FA_MAX_LANES;
    fa_parallel(over_trailing ? sum_trailing : sum_leading, &job, job.out.count,
                over_trailing ? 1 : fa_smaller(strip, job.e.tile_length), threads);
}
