/* The entry for a row op: the passes that it takes.
 *
 * That is one, but for a norm's gradient with those of a weight or a bias. If each has the shape of
 * a row, the kernel sums them itself. Any other shape, such as group norm's, is summed from the
 * rows' statistics. The shapes alone decide which. */
#include "panels.h"
#include "rows.h"
#include "scratch.h"
#include "stages.h"

/* Little work on one thread takes less time than cutting it into boxes would. */
enum { BRIEF = 1 << 13 };
/* For a row's length of a weight's gradient, of which there are several copies. */
enum { ROOM_FOR_A_WEIGHT = 64 << 10 };
enum { ROOM_FOR_STATISTICS = 128 << 10 };

static size_t length_of(const fa_call *call, uint64_t axes) {
    size_t length = 1;
    for (int axis = 0; axis < call->ndim; axis++)
        length *= axes >> axis & 1 ? (size_t)call->shape[axis] : 1;
    return length;
}

static fa_pass pass_of(const fa_call *call, uint64_t whole_axes, const fa_stage *stages,
                       int count) {
    return (fa_pass){call->ndim, call->shape, whole_axes, stages, count};
}

static bool run_brief(int kernel, const fa_call *call) {
    panel_plan plan;
    fa_plan_panels(&plan, kernel, call, ROOM_FOR_A_THREAD);
    char *work = fa_take_scratch(plan.work_bytes);
    if (!work) return false;
    fa_walk_panels(&plan, work);
    fa_return_scratch(work);
    return true;
}

static bool kernel_can_sum(const fa_array *gradient, const fa_call *call) {
    if (!gradient) return true;
    for (int axis = 0; axis < call->ndim; axis++) {
        const bool in_row = call->row_axes >> axis & 1;
        if (call->shape[axis] > 1 && in_row != (gradient->strides[axis] != 0)) return false;
    }
    return length_of(call, call->row_axes) * fa_size_of(call->computing) <= ROOM_FOR_A_WEIGHT;
}

/* The slots of the program that makes dweight's terms. */
enum { X = FA_STATISTICS, DY, INPUTS, TERMS = INPUTS };
#define STEP(name, first, second, to)                                                              \
    {.kernel = FA_KERNEL_##name,                                                                   \
     .sources = {first, second, FA_NONE},                                                          \
     .target = to,                                                                                 \
     .addend = FA_NONE,                                                                            \
     .factor = FA_NONE,                                                                            \
     .parameters = FA_NONE}

typedef struct {
    fa_step steps[5];
    fa_program program;
    fa_array measured[1 + FA_STATISTICS], multiplied[INPUTS + 1], summed[2];
    intptr_t strides[FA_MAX_DIMS];
    fa_stage stages[3];
} weight_plan;

/* With `kept` memory, the statistics go there. Otherwise they are local. */
static void place_statistics(weight_plan *w, const fa_call *call, char *kept) {
    intptr_t bytes = (intptr_t)fa_size_of(call->computing);
    for (int axis = call->ndim - 1; axis >= 0; axis--) {
        w->strides[axis] = call->row_axes >> axis & 1 ? 0 : bytes;
        if (w->strides[axis]) bytes *= call->shape[axis];
    }
    for (int k = 0; k < FA_STATISTICS; k++) {
        fa_array statistic = local_array(kept ? 0 : 1 + k, call->computing, true);
        if (kept) statistic.data = kept + k * bytes, statistic.strides = w->strides;
        w->measured[1 + k] = w->multiplied[k] = statistic;
    }
}

static bool plan_weight(weight_plan *w, int kernel, const fa_call *call, const fa_array *dy,
                        const fa_array *dweight) {
    const fa_step steps[] = {STEP(multiply, X, FA_SCALING, FA_PREVIOUS),
                             STEP(subtract, FA_PREVIOUS, FA_CENTRE, FA_PREVIOUS),
                             STEP(subtract, FA_PREVIOUS, FA_DRIFT, FA_PREVIOUS),
                             STEP(multiply, FA_PREVIOUS, FA_GAIN, FA_PREVIOUS),
                             STEP(multiply, FA_PREVIOUS, DY, TERMS)};
    for (int k = 0; k < 5; k++) w->steps[k] = steps[k];
    w->program = (fa_program){.input_count = INPUTS,
                              .register_count = 1,
                              .step_count = 5,
                              .output_count = 1,
                              .steps = w->steps,
                              .results = {TERMS}};
    w->measured[0] = w->multiplied[X] = call->arrays[0], w->multiplied[DY] = *dy;
    w->summed[0] = w->multiplied[TERMS] = local_array(1 + FA_STATISTICS, call->computing, false);
    w->summed[1] = *dweight;

    const int statistics = kernel == FA_ROW_KERNEL_layer_norm_grad
                               ? FA_ROW_KERNEL_layer_norm_statistics
                               : FA_ROW_KERNEL_rms_norm_statistics;
    w->stages[0] = (fa_stage){.row_kernel = statistics, .call = *call};
    w->stages[0].call.arrays = w->measured, w->stages[0].call.row_outputs = FA_STATISTICS;
    w->stages[1] = (fa_stage){.program = &w->program, .wanted = 1, .call = *call};
    w->stages[1].call.arrays = w->multiplied;
    w->stages[2] = fa_summing_stage(call, w->summed);
    return !fa_check_program(&w->program);
}

/* The statistics of a few rows are kept, since those may be too long for a box. dx comes last, as
 * it may overwrite x or dy. */
static bool run_with_any_weights(const fa_stage *dx, const fa_array *dy, const fa_array *dweight,
                                 const fa_array *dbias) {
    const fa_call *call = &dx->call;
    const size_t bytes =
        FA_STATISTICS * length_of(call, ~call->row_axes) * fa_size_of(call->computing);
    const bool keeps = dweight && bytes <= ROOM_FOR_STATISTICS;
    weight_plan w;
    if (dweight && !plan_weight(&w, dx->row_kernel, call, dy, dweight)) return false;
    char *kept = keeps ? fa_take_scratch(bytes) : NULL;
    if (keeps && !kept) return false;
    place_statistics(&w, call, kept);

    fa_pass passes[4], *next = passes;
    if (keeps) {
        const bool sums = length_of(call, w.stages[2].call.row_axes) > 1;
        if (!sums) w.multiplied[TERMS] = *dweight, w.multiplied[TERMS].reduced = false;
        *next++ = pass_of(call, call->row_axes, w.stages, 1);
        *next++ = pass_of(call, 0, w.stages + 1, 1 + sums);
    } else if (dweight) {
        *next++ = pass_of(call, call->row_axes, w.stages, 3);
    }
    const fa_array ends[] = {*dy, dbias ? *dbias : *dy};
    const fa_stage bias = fa_summing_stage(call, ends);
    if (dbias) *next++ = pass_of(call, 0, &bias, 1);
    *next++ = pass_of(call, call->row_axes, dx, 1);
    const bool done = fa_run_passes(passes, (int)(next - passes));
    if (kept) fa_return_scratch(kept);
    return done;
}

bool fa_run_rows(int kernel, const fa_call *call) {
    const fa_array *results = call->arrays + fa_row_info[kernel].arity;
    const fa_array *dweight = call->row_outputs > 1 && results[1].data ? results + 1 : NULL;
    const fa_array *dbias = call->row_outputs > 2 && results[2].data ? results + 2 : NULL;
    const bool in_kernel = kernel_can_sum(dweight, call) && kernel_can_sum(dbias, call);
    fa_stage stage = {.row_kernel = kernel, .call = *call};
    if (!in_kernel || !(dweight || dbias)) stage.call.row_outputs = 1;
    if (!in_kernel) return run_with_any_weights(&stage, results - 1, dweight, dbias);
    if (!dweight && !dbias && length_of(call, UINT64_MAX) <= BRIEF)
        return run_brief(kernel, &stage.call);
    const fa_pass pass = pass_of(call, call->row_axes, &stage, 1);
    return fa_run_passes(&pass, 1);
}
