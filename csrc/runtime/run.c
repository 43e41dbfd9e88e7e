/* The entry for programs: divides a call into passes. */
#include "scratch.h"
#include "table.h"

static bool is_c_block(const fa_array *array, const fa_call *call) {
    intptr_t step = (intptr_t)fa_size_of(array->format);
    for (int axis = call->ndim - 1; axis >= 0; step *= call->shape[axis--])
        if (call->shape[axis] > 1 && array->strides[axis] != step) return false;
    return !array->swapped && !array->misaligned;
}

/* One step on short blocks takes less time than setting a pass up would. */
static bool run_brief(const fa_program *p, const fa_call *call, size_t count) {
    enum { BRIEF = 2048, MOST_ARRAYS = FA_MAX_ARITY + 1 };
    if (count >= BRIEF || call->where) return false;
    if (p->step_count > 1 || p->constant_count || p->output_count > 1) return false;
    if (p->input_count >= MOST_ARRAYS) return false;
    fa_stream slots[MOST_ARRAYS];
    for (int k = 0; k <= p->input_count; k++) {
        const fa_array *array = &call->arrays[k];
        slots[k] = stream_at(array->data, array->format);
        if (!is_c_block(array, call) || !needs_no_cast(array, call->computing)) return false;
    }
    fa_apply(fa_kernels_for(call->computing), slots, p->steps,
             &(fa_target){slots[p->input_count], NULL, 0}, parameters_of(p->steps, call), count);
    return true;
}

static uint64_t summed_axes(const fa_call *call, const fa_array *out) {
    uint64_t axes = 0;
    for (int axis = 0; out->reduced && axis < call->ndim; axis++)
        axes |= (uint64_t)(call->shape[axis] > 1 && !out->strides[axis]) << axis;
    return axes;
}

bool fa_run_program(const fa_program *p, const fa_call *call) {
    size_t count = 1;
    for (int axis = 0; axis < call->ndim; axis++) count *= (size_t)call->shape[axis];
    if (run_brief(p, call, count)) return true;
    const fa_array *outputs = call->arrays + p->input_count;
    uint32_t summed = 0, others = 0;
    for (int k = 0; k < p->output_count; k++) *(outputs[k].reduced ? &summed : &others) |= 1u << k;

    evaluation e;
    if (!fa_begin_evaluation(&e, p, call, count, summed)) return false;
    if (e.table) fa_fill_table(&e);
    /* Sums over the same axes share a pass. The others go last, as they may overwrite inputs. */
    FOR_EACH_BIT (k, summed) {
        uint64_t axes = summed_axes(call, &outputs[k]);
        uint32_t alike = 0;
        FOR_EACH_BIT (other, summed)
            alike |= (uint32_t)(summed_axes(call, &outputs[other]) == axes) << other;
        summed &= ~alike;
        if (summed)
            fa_sum(&e, alike, axes, 0);
        else
            others = fa_sum(&e, alike, axes, others);
    }
    if (others) fa_map(&e, others);
    fa_return_scratch(e.inputs);
    return true;
}
