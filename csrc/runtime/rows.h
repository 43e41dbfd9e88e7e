/* A row op, planned for a call's arrays. rows.c and weights.c run it. */
#pragma once
#include "layout.h"

enum { ROOM_FOR_A_THREAD = 896 << 10 }; /* for its buffers and partial sums */

typedef struct {
    fa_row_kernel *kernel;
    fa_row_batch batch; /* of all the rows */
    axis_order across, along;
    layout starts[FA_ROW_ARRAYS], one_row[FA_ROW_ARRAYS]; /* where rows begin; one from there */
    span spans[FA_ROW_ARRAYS][FA_MAX_DIMS + 2];
    bool buffered[FA_ROW_OUTPUT];
    size_t size; /* of a value in the computing type */
    size_t threads, grain;
    size_t buffer_bytes, partials_bytes, thread_bytes;
    char *scratch; /* the caller provides `thread_bytes` for each thread */
} row_job;

/* The rows are numbered as they lie in memory, unless they must be `in_order` of their indices. */
void fa_plan_rows(row_job *job, int kernel, const fa_call *call, bool in_order, size_t room);

/* On the calling thread, adding to two sums unless they are null; or else on all the threads. */
void fa_walk_rows(const row_job *job, size_t row, size_t end, int thread, const fa_row_sums *sums);
void fa_walk_all_rows(row_job *job);

bool fa_has_weights_to_sum(int kernel, const fa_call *call);
bool fa_run_with_weights(row_job *job, int kernel, const fa_call *call);

static inline size_t rounded_up(size_t count, size_t unit) {
    return (count + unit - 1) / unit * unit;
}

static inline size_t within(size_t count, size_t low, size_t high) {
    return fa_smaller(count < low ? low : count, high);
}

static inline char *carve(char **memory, size_t bytes) { return (*memory += bytes) - bytes; }
