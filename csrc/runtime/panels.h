/* A row op on one thread: the orientation and the size of its panels. */
#pragma once
#include "layout.h"

typedef struct {
    fa_row_kernel *kernel;
    fa_row_batch batch; /* of all the rows */
    axis_order across, along;
    layout starts[FA_ROW_ARRAYS], one_row[FA_ROW_ARRAYS]; /* where rows begin; one from there */
    span spans[FA_ROW_ARRAYS][FA_MAX_DIMS + 2];
    bool buffered[FA_ROW_OUTPUT];
    size_t buffer_bytes, partials_bytes, work_bytes;
} panel_plan;

/* Whether it is a norm's gradient that is to sum those of its weight and bias over the rows. */
static inline bool sums_weights(int kernel, const fa_call *call) {
    return fa_row_info[kernel].traits & TAKES_DY && call->row_outputs > 1;
}

/* `room` bounds its buffers and partial sums. */
void fa_plan_panels(panel_plan *plan, int kernel, const fa_call *call, size_t room);

/* In `work_bytes` of memory. The call's arrays may have moved since it was planned. */
void fa_walk_panels(panel_plan *plan, char *work);
