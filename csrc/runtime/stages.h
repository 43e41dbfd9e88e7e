/* One stage of a pass, as one thread runs it on box after box. */
#pragma once
#include "boxes.h"
#include "totals.h"

static inline fa_array local_array(int number, fa_format format, bool per_row) {
    return (fa_array){
        .format = format, .rounding = format, .reduced = per_row, .local = (uint8_t)number};
}

/* One that adds up the first of two arrays over the zero strides of the second. */
fa_stage fa_summing_stage(const fa_call *call, const fa_array ends[2]);

static inline int inputs_of(const fa_stage *stage) {
    return stage->program ? stage->program->input_count : fa_row_info[stage->row_kernel].arity;
}

static inline int arrays_of(const fa_stage *stage) {
    return inputs_of(stage) +
           (stage->program ? stage->program->output_count : stage->call.row_outputs);
}

/* What a stage's pass has decided for it. */
typedef struct {
    const fa_stage *stage;
    uint64_t whole_axes;
    const axis_order *order; /* of the axes, for walks and in local arrays */
    size_t elements;         /* in the whole pass */
    size_t room;             /* for a row op's panels */
    const size_t *local_offsets;
    const tally *tallies;
    int tally_count;
} stage_plan;

/* A thread's memory. The stages share all but `state`. */
typedef struct {
    char *state, *locals, *work;
} stage_memory;

size_t fa_state_bytes(const stage_plan *plan);
size_t fa_work_bytes(const stage_plan *plan, const intptr_t *extents);

/* Before its first box, and before each whose extents are not those of the last. */
void fa_fit_stage(const stage_plan *plan, const stage_memory *memory, const intptr_t *extents);

/* Its tallies' results go to the slot. */
void fa_run_stage(const stage_plan *plan, const stage_memory *memory, const box *b, char *slot);

/* Where a box begins in an array. */
static inline char *corner_of_box(const fa_array *array, int ndim, const box *b) {
    char *corner = array->data;
    for (int axis = 0; axis < ndim; axis++) corner += b->starts[axis] * array->strides[axis];
    return corner;
}
