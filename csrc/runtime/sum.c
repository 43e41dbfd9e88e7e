/* A pass that sums outputs, for the gradients of broadcast operands. The terms exist one tile at
 * a time, and the order of each sum depends on the program and the shape alone. */
#include "evaluate.h"
#include "pool.h"
#include <math.h>
#include <string.h>

typedef struct {
    const evaluation *e;
    uint32_t outputs;
    size_t sums, terms; /* how many sums each output has, and how many terms each sum */
} sum_job;

static char *totals_of(const evaluation *e, const workspace *w, int output) {
    return w->sum_tiles + 2 * (size_t)output * e->tile_bytes;
}

static char *terms_of(const evaluation *e, const workspace *w, int output) {
    return w->slots[e->program->results[output]].data;
}

static void write_totals(const sum_job *job, const workspace *w, size_t index, size_t count) {
    const evaluation *e = job->e;
    FOR_EACH_BIT (k, job->outputs)
        fa_write(&e->outputs[k], index, count, e->call->computing, totals_of(e, w, k), NULL);
}

/* Adds up the tiles of one sum, by Kahan's method, into place `place` of the totals. */
static void sum_consecutive(const sum_job *job, const workspace *w, size_t first, size_t place) {
    const evaluation *e = job->e;
    double totals[FA_MAX_OUTPUTS], lost[FA_MAX_OUTPUTS];
    FOR_EACH_BIT (k, job->outputs) totals[k] = lost[k] = 0;
    for (size_t done = 0, count; done < job->terms; done += count) {
        count = fa_smaller(e->tile_length, job->terms - done);
        fa_evaluate(e, w, first + done, count);
        FOR_EACH_BIT (k, job->outputs) {
            double term = e->kernels->sum(terms_of(e, w, k), count) + lost[k], before = totals[k];
            totals[k] += term;
            lost[k] = isfinite(totals[k]) ? term - (totals[k] - before) : 0;
        }
    }
    FOR_EACH_BIT (k, job->outputs) {
        if (e->call->computing == FA_FLOAT64)
            ((double *)totals_of(e, w, k))[place] = totals[k];
        else
            ((float *)totals_of(e, w, k))[place] = (float)totals[k];
    }
}

/* Each sum's terms are consecutive in the walk. */
static void sum_trailing(void *context, size_t index, size_t end, int thread) {
    const sum_job *job = context;
    workspace w = fa_open_workspace(job->e, thread);
    for (size_t count; index < end; index += count) {
        count = fa_smaller(job->e->tile_length, end - index);
        for (size_t k = 0; k < count; k++) sum_consecutive(job, &w, (index + k) * job->terms, k);
        write_totals(job, &w, index, count);
    }
}

/* The walk is rows of one term for each sum. Short rows share a tile. */
static void sum_leading(void *context, size_t index, size_t end, int thread) {
    const sum_job *job = context;
    const evaluation *e = job->e;
    workspace w = fa_open_workspace(e, thread);
    size_t size = fa_size_of(e->call->computing);
    for (size_t count; index < end; index += count) {
        count = fa_smaller(e->tile_length, end - index);
        FOR_EACH_BIT (k, job->outputs) memset(totals_of(e, &w, k), 0, 2 * e->tile_bytes);
        for (size_t row = 0, rows; row < job->terms; row += rows) {
            rows = count < job->sums || count >= LONG_RUN ? 1 : e->tile_length / count;
            rows = fa_smaller(rows, job->terms - row);
            fa_evaluate(e, &w, row * job->sums + index, rows * count);
            FOR_EACH_BIT (k, job->outputs) {
                char *totals = totals_of(e, &w, k), *terms = terms_of(e, &w, k);
                for (size_t r = 0; r < rows; r++, terms += count * size)
                    e->kernels->accumulate(totals, totals + e->tile_bytes, terms, count);
            }
        }
        write_totals(job, &w, index, count);
    }
}

uint32_t fa_sum(evaluation *e, uint32_t summed, uint64_t axes, uint32_t others) {
    const fa_call *call = e->call;
    const fa_array *outputs = call->arrays + e->program->input_count;
    axis_order kept = {0}, order = {0};
    fa_append_axes(&kept, call, ~axes);
    sum_job job = {e, summed, element_count(call->shape, &kept), 0};

    /* Vectors run along the summed axes if they end the shape and are long enough, or if too
     * little is kept to fill a vector. */
    size_t at_the_end = 1;
    for (int axis = call->ndim - 1; axis > (kept.ndim ? kept.axes[kept.ndim - 1] : -1); axis--)
        at_the_end *= (size_t)call->shape[axis];
    bool few = job.sums < 16, trailing = few || at_the_end >= 32;
    fa_append_axes(&order, call, trailing ? ~axes : axes);
    fa_append_axes(&order, call, trailing ? axes : ~axes);
    job.terms = element_count(call->shape, &order) / job.sums;

    /* The other outputs come cheap if this walk suits their memory, and can use the threads. */
    bool with_others = !few || e->threads == 1;
    FOR_EACH_BIT (k, others)
        with_others &= outputs[k].strides[order.axes[order.ndim - 1]] ==
                       (ptrdiff_t)fa_size_of(outputs[k].format);
    fa_begin_pass(e, with_others ? summed | others : summed, call->shape, &order);
    /* Short rows share a tile, and the last one's vectors may pass its end. */
    if (!trailing && job.sums < LONG_RUN) e->direct = 0;
    FOR_EACH_BIT (k, summed) fa_lay_out(&e->outputs[k], &outputs[k], call->shape, &kept);

    /* Threads that share leading axes each take one wide strip, so their reads stay long. */
    size_t strip = (job.sums / (size_t)e->threads / FA_MAX_LANES + 1) * FA_MAX_LANES;
    fa_parallel(trailing ? sum_trailing : sum_leading, &job, job.sums,
                trailing ? 1 : fa_smaller(strip, e->tile_length), e->threads);
    return with_others ? 0 : others;
}
