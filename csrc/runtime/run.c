/* The entries for programs and passes, which choose between the two drivers. */
#include "map.h"
#include "rows.h"
#include "stages.h"

static bool is_c_block(const fa_array *array, const fa_call *call) {
    intptr_t step = (intptr_t)fa_size_of(array->format);
    for (int axis = call->ndim - 1; axis >= 0; step *= call->shape[axis--])
        if (call->shape[axis] > 1 && array->strides[axis] != step) return false;
    return !array->swapped && !array->misaligned;
}

/* One step on short blocks takes less time than setting a pass up would. */
static bool run_brief(const fa_program *p, const fa_call *call) {
    enum { BRIEF = 2048, MOST_ARRAYS = FA_MAX_ARITY + 1 };
    size_t count = 1;
    for (int axis = 0; axis < call->ndim; axis++) count *= (size_t)call->shape[axis];
    if (count >= BRIEF || call->where) return false;
    if (p->step_count > 1 || p->constant_count || p->output_count > 1) return false;
    if (p->input_count >= MOST_ARRAYS) return false;
    fa_stream slots[MOST_ARRAYS];
    for (int k = 0; k <= p->input_count; k++) {
        const fa_array *array = &call->arrays[k];
        slots[k] = stream_at(array->data, array->format);
        if (!is_c_block(array, call) || !steps_can_take(p, array, call->computing)) return false;
    }
    fa_apply(fa_kernels_for(call->computing), slots, p->steps,
             &(fa_target){slots[p->input_count], NULL, 0}, parameters_of(p->steps, call), count);
    return true;
}

/* A plain output that holds the very terms of this sum, or FA_NONE. */
static int holder_of_terms(const fa_program *p, const fa_call *call, int sum) {
    const fa_array *outputs = call->arrays + p->input_count;
    for (int k = 0; k < p->output_count; k++)
        if (p->results[k] == p->results[sum] && !outputs[k].reduced &&
            outputs[k].format == call->computing && outputs[k].rounding == call->computing)
            return k;
    return FA_NONE;
}

/* A pass for each sum: the program leaves its terms in a local array, for a row op to add up. The
 * other outputs go with the last, as they may overwrite inputs. */
static bool run_with_sums(const fa_program *p, const fa_call *call, uint32_t summed) {
    enum { MOST_SUMS = 2, MOST_ARRAYS = 8 }; /* of the gradient of an op with two operands */
    fa_array arrays[MOST_ARRAYS], ends[MOST_SUMS][2], *outputs = arrays + p->input_count;
    fa_stage stages[MOST_SUMS][2];
    fa_pass passes[MOST_SUMS];
    int count = 0;
    if (p->input_count + p->output_count > MOST_ARRAYS) return false;
    for (int k = 0; k < p->input_count + p->output_count; k++) arrays[k] = call->arrays[k];
    FOR_EACH_BIT (k, summed) {
        if (count == MOST_SUMS) return false;
        const bool is_last = !(summed >> k >> 1);
        const int holder = is_last ? holder_of_terms(p, call, k) : FA_NONE;
        uint32_t wanted = is_last ? all_outputs(p) & ~summed : 0;
        ends[count][1] = outputs[k];
        ends[count][0] = outputs[k] =
            holder == FA_NONE ? local_array(1, call->computing, false) : outputs[holder];
        wanted |= (uint32_t)(holder == FA_NONE) << k;
        stages[count][0] = (fa_stage){.program = p, .wanted = wanted, .call = *call};
        stages[count][0].call.arrays = arrays;
        stages[count][1] = fa_summing_stage(call, ends[count]);
        passes[count] = (fa_pass){call->ndim, call->shape, 0, stages[count], 2};
        count++;
    }
    return fa_run_passes(passes, count);
}

bool fa_run_program(const fa_program *p, const fa_call *call) {
    if (run_brief(p, call)) return true;
    uint32_t summed = 0;
    for (int k = 0; k < p->output_count; k++)
        summed |= (uint32_t)call->arrays[p->input_count + k].reduced << k;
    return summed ? run_with_sums(p, call, summed) : fa_map(p, call);
}

bool fa_run_pass(const fa_pass *pass) {
    const fa_stage *first = pass->stages;
    if (pass->stage_count > 1 || !first->program) return fa_run_passes(pass, 1);
    return run_brief(first->program, &first->call) || fa_map(first->program, &first->call);
}
