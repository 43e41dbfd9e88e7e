#include "stages.h"
#include "map.h"
#include "panels.h"
#include "scratch.h"
#include <string.h>

enum { MOST_ROW_ARRAYS = 7 }; /* those of layer_norm's gradient */

/* The stage's call, for one box. Its arrays follow, then their strides, then what its evaluation
 * owns. */
typedef struct {
    fa_call call;
    intptr_t shape[FA_MAX_DIMS];
    size_t count;
    fa_array *arrays;
    evaluation e;
} program_state;

typedef struct {
    fa_call call;
    intptr_t shape[FA_MAX_DIMS], strides[MOST_ROW_ARRAYS * FA_MAX_DIMS];
    fa_array arrays[MOST_ROW_ARRAYS];
    panel_plan panels;
} row_op_state;

fa_stage fa_summing_stage(const fa_call *call, const fa_array ends[2]) {
    fa_stage stage = {.row_kernel = FA_ROW_KERNEL_sum, .call = *call};
    stage.call.arrays = ends, stage.call.row_outputs = 1, stage.call.row_axes = 0;
    for (int axis = 0; axis < call->ndim; axis++)
        stage.call.row_axes |= (uint64_t)!ends[1].strides[axis] << axis;
    return stage;
}

static void pack(fa_array *array, intptr_t *strides, const fa_call *call, const axis_order *order,
                 uint64_t skipped) {
    intptr_t stride = (intptr_t)fa_size_of(array->format);
    memset(strides, 0, (size_t)call->ndim * sizeof *strides);
    for (int k = order->ndim - 1; k >= 0; k--) {
        const int axis = order->axes[k];
        if (!(skipped >> axis & 1)) strides[axis] = stride, stride *= call->shape[axis];
    }
    array->strides = strides;
}

/* `shape`, `arrays` and `strides` are the memory for those parts of the call. */
static void fit_call(fa_call *call, const stage_plan *plan, char *locals, const intptr_t *extents,
                     intptr_t *shape, fa_array *arrays, intptr_t *strides) {
    const fa_call *whole = &plan->stage->call;
    *call = *whole, call->shape = shape, call->arrays = arrays;
    for (int axis = 0; axis < call->ndim; axis++)
        shape[axis] = whole->shape[axis] > 1 ? extents[axis] : 1;
    for (int k = 0; k < arrays_of(plan->stage); k++) {
        fa_array *array = &arrays[k];
        *array = whole->arrays[k];
        if (!array->local) continue;
        array->data = locals + plan->local_offsets[array->local];
        pack(array, strides + k * call->ndim, call, plan->order,
             array->reduced ? plan->whole_axes : 0);
    }
}

static bool reduces_into_slot(const stage_plan *plan) {
    return plan->tally_count && !sums_weights(plan->stage->row_kernel, &plan->stage->call);
}

static void fit_row_op(row_op_state *s, const stage_plan *plan, char *locals,
                       const intptr_t *extents) {
    fit_call(&s->call, plan, locals, extents, s->shape, s->arrays, s->strides);
    if (reduces_into_slot(plan)) {
        axis_order c_order = {0};
        fa_append_axes(&c_order, &s->call, UINT64_MAX);
        fa_array part = local_array(0, s->call.computing, true);
        pack(&part, s->strides + s->call.ndim, &s->call, &c_order, s->call.row_axes);
        part.data = locals; /* which says that it is there, until it gets a slot */
        s->call.row_outputs = fa_parts_of(plan->tallies);
        for (int k = 1; k <= s->call.row_outputs; k++) s->arrays[k] = part;
    }
    fa_plan_panels(&s->panels, plan->stage->row_kernel, &s->call, plan->room);
}

static size_t call_bytes(const fa_stage *stage) {
    const size_t for_one = sizeof(fa_array) + (size_t)stage->call.ndim * sizeof(intptr_t);
    return whole_cache_lines(sizeof(program_state) + (size_t)arrays_of(stage) * for_one);
}

static void fit_program(const stage_plan *plan, const stage_memory *memory,
                        const intptr_t *extents) {
    const fa_stage *stage = plan->stage;
    program_state *s = (program_state *)memory->state;
    s->arrays = (fa_array *)(s + 1);
    fit_call(&s->call, plan, memory->locals, extents, s->shape, s->arrays,
             (intptr_t *)(s->arrays + arrays_of(stage)));
    s->count = element_count(s->shape, plan->order);
    axis_order order = {0};
    for (int k = 0; k < plan->order->ndim; k++)
        if (s->shape[plan->order->axes[k]] > 1) order.axes[order.ndim++] = plan->order->axes[k];
    fa_plan_evaluation(&s->e, stage->program, &s->call);
    fa_give_memory(&s->e, memory->state + call_bytes(stage), memory->work);
    fa_begin_walk(&s->e, stage->wanted, s->shape, &order);
    s->e.prefetches = fa_should_prefetch(&s->e, plan->elements);
}

size_t fa_state_bytes(const stage_plan *plan) {
    if (!plan->stage->program) return whole_cache_lines(sizeof(row_op_state));
    evaluation e;
    fa_plan_evaluation(&e, plan->stage->program, &plan->stage->call);
    return call_bytes(plan->stage) + e.own_bytes;
}

size_t fa_work_bytes(const stage_plan *plan, const intptr_t *extents) {
    if (plan->stage->program) {
        evaluation e;
        fa_plan_evaluation(&e, plan->stage->program, &plan->stage->call);
        return e.workspace_bytes;
    }
    static const size_t no_offsets[FA_MAX_LOCALS + 1];
    stage_plan unplaced = *plan;
    unplaced.local_offsets = no_offsets;
    row_op_state s;
    fit_row_op(&s, &unplaced, (char *)&s, extents);
    return s.panels.work_bytes;
}

void fa_fit_stage(const stage_plan *plan, const stage_memory *memory, const intptr_t *extents) {
    if (plan->stage->program)
        fit_program(plan, memory, extents);
    else
        fit_row_op((row_op_state *)memory->state, plan, memory->locals, extents);
}

static void move_to_box(fa_array *arrays, const fa_stage *stage, const box *b) {
    for (int k = 0; k < arrays_of(stage); k++) {
        const fa_array *whole = &stage->call.arrays[k];
        if (whole->data) arrays[k].data = corner_of_box(whole, stage->call.ndim, b);
    }
}

static void point_at_slot(row_op_state *s, const stage_plan *plan, char *slot) {
    for (const tally *t = plan->tallies; t < plan->tallies + plan->tally_count; t++) {
        const size_t bytes = t->capacity * fa_size_of(t->computing);
        char *first = slot + t->slot_offset;
        if (reduces_into_slot(plan)) {
            for (int k = 0; k < s->call.row_outputs; k++)
                s->arrays[1 + k].data = first + (size_t)k * bytes;
        } else {
            const fa_array *dweight = &plan->stage->call.arrays[inputs_of(plan->stage) + 1];
            s->panels.batch.sums[t->result - dweight] = (fa_row_sums){first, first + bytes};
            memset(first, 0, 2 * bytes);
        }
    }
}

void fa_run_stage(const stage_plan *plan, const stage_memory *memory, const box *b, char *slot) {
    if (plan->stage->program) {
        program_state *s = (program_state *)memory->state;
        move_to_box(s->arrays, plan->stage, b);
        for (int k = 0; k < arrays_of(plan->stage); k++) s->e.inputs[k].data = s->arrays[k].data;
        fa_map_range(&s->e, NULL, 0, s->count, 0);
    } else {
        row_op_state *s = (row_op_state *)memory->state;
        move_to_box(s->arrays, plan->stage, b);
        point_at_slot(s, plan, slot);
        fa_walk_panels(&s->panels, memory->work);
    }
}
