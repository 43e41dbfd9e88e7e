/* A norm's gradient with those of its weight and bias, which are sums over rows.
 *
 * Usually each has the shape of a row. The kernel then adds to them while a row is in the cache.
 * Any other shape, such as group norm's, is left to a program, which can sum over any axes. The
 * shapes alone decide the way and the order of each sum, so the threads change no bit. */
#include "cast.h"
#include "dispatch.h"
#include "pool.h"
#include "rows.h"
#include "scratch.h"
#include <string.h>

/* A chunk of rows is summed by one thread, into a slot. The slots then go to the totals in order.
 */
enum { CHUNK_ELEMENTS = 1 << 16, FEWEST_IN_A_CHUNK = FA_MAX_LANES, MOST_IN_A_CHUNK = 1024 };
/* For a thread's slots, and again for the totals. A slot has the highs and lows of two sums. */
enum { ROOM_FOR_SLOTS = 256 << 10, ROOM_FOR_PANELS = ROOM_FOR_A_THREAD - 2 * ROOM_FOR_SLOTS };
enum { ROWS_IN_A_SLOT = 4 };

static const fa_array *dy_of(int kernel, const fa_call *call) {
    return &call->arrays[fa_row_info[kernel].arity - 1];
}

/* The gradient of the weight (0) or the bias (1), or null. */
static const fa_array *gradient_of(int k, int kernel, const fa_call *call) {
    const fa_array *dx = dy_of(kernel, call) + 1;
    return 1 + k < call->row_outputs && dx[1 + k].data ? &dx[1 + k] : NULL;
}

bool fa_has_weights_to_sum(int kernel, const fa_call *call) {
    return gradient_of(0, kernel, call) || gradient_of(1, kernel, call);
}

static bool fits_a_slot(const fa_array *gradient, const fa_call *call) {
    size_t length = 1;
    for (int axis = 0; gradient && axis < call->ndim; axis++) {
        bool in_row = call->row_axes >> axis & 1;
        if (call->shape[axis] > 1 && in_row != (gradient->strides[axis] != 0)) return false;
        if (in_row) length *= (size_t)call->shape[axis];
    }
    return length <= ROOM_FOR_SLOTS / ROWS_IN_A_SLOT / fa_size_of(call->computing);
}

typedef struct {
    const row_job *job;
    const fa_array *gradients[2];
    char *slots; /* the totals are the first */
    size_t row_bytes, chunk_rows, first_chunk;
} wave;

static fa_row_sums sums_in(const wave *w, size_t slot, int k) {
    char *highs = w->slots + (slot * ROWS_IN_A_SLOT + 2 * (size_t)k) * w->row_bytes;
    return w->gradients[k] ? (fa_row_sums){highs, highs + w->row_bytes} : (fa_row_sums){0};
}

static void walk_chunks(void *context, size_t index, size_t end, int thread) {
    const wave *w = context;
    for (; index < end; index++) {
        const fa_row_sums sums[] = {sums_in(w, 1 + index, 0), sums_in(w, 1 + index, 1)};
        size_t row = (w->first_chunk + index) * w->chunk_rows;
        fa_walk_rows(w->job, row, fa_smaller(row + w->chunk_rows, w->job->batch.rows), thread,
                     sums);
    }
}

static bool sum_in_the_kernel(row_job *job, const fa_array *gradients[2], const fa_call *call) {
    const size_t length = job->batch.length, padded = rounded_up(length, FA_MAX_LANES);
    wave w = {job, {gradients[0], gradients[1]}, NULL, padded * job->size, 0, 0};
    w.chunk_rows = within(CHUNK_ELEMENTS / length / FEWEST_IN_A_CHUNK * FEWEST_IN_A_CHUNK,
                          FEWEST_IN_A_CHUNK, MOST_IN_A_CHUNK);
    const size_t chunks = (job->batch.rows - 1) / w.chunk_rows + 1;
    const size_t threads = fa_smaller(job->threads, chunks);
    const size_t slot_bytes = ROWS_IN_A_SLOT * w.row_bytes;
    const size_t slots =
        threads > 1 ? fa_smaller(threads * (ROOM_FOR_SLOTS / slot_bytes), chunks) : 1;
    job->scratch = fa_take_scratch(threads * job->thread_bytes + (1 + slots) * slot_bytes);
    if (!job->scratch) return false;
    w.slots = memset(job->scratch + threads * job->thread_bytes, 0, (1 + slots) * slot_bytes);

    for (size_t count; w.first_chunk < chunks; w.first_chunk += count) {
        count = fa_smaller(slots, chunks - w.first_chunk);
        fa_parallel(walk_chunks, &w, count, 1, (int)threads);
        for (size_t slot = 1; slot <= count; slot++)
            for (int k = 0; k < 2; k++)
                if (gradients[k])
                    fa_kernels_for(call->computing)
                        ->drain(sums_in(&w, 0, k), sums_in(&w, slot, k), padded);
    }
    for (int k = 0; k < 2; k++) {
        if (!gradients[k]) continue;
        layout to = {.spans = job->spans[0]}; /* which the walk has done with */
        fa_lay_out(&to, gradients[k], call->shape, &job->along);
        fa_write(&to, 0, length, call->computing, sums_in(&w, 0, k).highs, NULL);
    }
    fa_return_scratch(job->scratch);
    return true;
}

/* The program's slots. */
enum { X = FA_STATISTICS, DY, INPUTS, WEIGHT_TERMS = INPUTS, BIAS_TERMS };
#define STEP(name, first, second, to)                                                              \
    {.kernel = FA_KERNEL_##name,                                                                   \
     .sources = {first, second, FA_NONE},                                                          \
     .target = to,                                                                                 \
     .addend = FA_NONE,                                                                            \
     .factor = FA_NONE,                                                                            \
     .parameters = FA_NONE}

static bool sum_terms(const row_job *job, const fa_array *gradients[2], const fa_array *dy,
                      const fa_call *call) {
    fa_step steps[] = {STEP(multiply, X, FA_SCALING, FA_PREVIOUS),
                       STEP(subtract, FA_PREVIOUS, FA_CENTRE, FA_PREVIOUS),
                       STEP(subtract, FA_PREVIOUS, FA_DRIFT, FA_PREVIOUS),
                       STEP(multiply, FA_PREVIOUS, FA_GAIN, FA_PREVIOUS),
                       STEP(multiply, FA_PREVIOUS, DY, WEIGHT_TERMS),
                       STEP(identity, DY, FA_NONE, BIAS_TERMS)};
    fa_program program = {.input_count = INPUTS,
                          .register_count = 2,
                          .step_count = sizeof steps / sizeof *steps,
                          .steps = steps};
    intptr_t strides[FA_MAX_DIMS] = {0}, stride = (intptr_t)job->size;
    for (int k = job->across.ndim - 1; k >= 0; stride *= call->shape[job->across.axes[k--]])
        strides[job->across.axes[k]] = stride;
    fa_array arrays[INPUTS + 2] = {[X] = call->arrays[0], [DY] = *dy};
    for (int k = 0; k < FA_STATISTICS; k++)
        arrays[k] = (fa_array){.data = job->batch.statistics[k],
                               .strides = strides,
                               .format = call->computing,
                               .rounding = call->computing};
    for (int k = 0; k < 2; k++) {
        if (!gradients[k]) continue;
        arrays[INPUTS + program.output_count] = *gradients[k];
        program.results[program.output_count++] = (int16_t)(WEIGHT_TERMS + k);
    }
    fa_call own = *call;
    own.arrays = arrays;
    return !fa_check_program(&program) && fa_run_program(&program, &own);
}

/* dx comes last, since it may overwrite x or dy. */
static bool sum_by_a_program(row_job *job, const fa_array *gradients[2], const fa_array *dy,
                             const fa_call *call) {
    const size_t bytes = whole_cache_lines(job->batch.rows * job->size);
    char *memory = fa_take_scratch(job->threads * job->thread_bytes + FA_STATISTICS * bytes);
    if (!memory) return false;
    job->scratch = carve(&memory, job->threads * job->thread_bytes);
    for (int k = 0; k < FA_STATISTICS; k++) job->batch.statistics[k] = carve(&memory, bytes);
    fa_walk_all_rows(job);
    bool done = sum_terms(job, gradients, dy, call);
    memset(job->batch.statistics, 0, sizeof job->batch.statistics);
    if (done) fa_walk_all_rows(job);
    fa_return_scratch(job->scratch);
    return done;
}

bool fa_run_with_weights(row_job *job, int kernel, const fa_call *call) {
    const fa_array *gradients[] = {gradient_of(0, kernel, call), gradient_of(1, kernel, call)};
    bool usual = fits_a_slot(gradients[0], call) && fits_a_slot(gradients[1], call);
    fa_plan_rows(job, kernel, call, usual, ROOM_FOR_PANELS);
    return usual ? sum_in_the_kernel(job, gradients, call)
                 : sum_by_a_program(job, gradients, dy_of(kernel, call), call);
}
