/* Runs a program on a stretch of its arrays. Strides, casts and the values between steps all go
 * through tiles that stay in the first-level cache. */
#pragma once
#include "apply.h"
#include "cast.h"

typedef struct {
    const fa_program *program;
    const fa_call *call;
    const fa_kernels *kernels;
    int threads;
    size_t tile_bytes, tile_length;
    layout *inputs, *outputs, *where; /* consecutive; `where` may be null */
    char *constants, *workspaces;
    size_t workspace_bytes;
    uint16_t *table; /* null, or all the results: see table.h */

    /* The pass in progress. A call takes several if it sums outputs over different axes. */
    uint32_t wanted;             /* a bit for each output that it computes */
    uint32_t stored;             /* and for each of those that is not summed */
    const fa_step *first, *last; /* of the steps that it needs; of a chain, only the head counts */
    uint32_t direct;             /* and for each of those that its own step may store */
    bool uncached, prefetches;
} evaluation;

/* What one thread computes in. */
typedef struct {
    fa_stream *slots;
    char *input_tiles, *flag_tile;
    char *sum_tiles; /* two for each output, if any is summed */
} workspace;

/* Runs shorter than this are gathered into tiles, several at a time. */
enum { LONG_RUN = 192 };

#define FOR_EACH_BIT(k, bits)                                                                      \
    for (int k = 0; k < 32 && (uint32_t)(bits) >> k; k++)                                          \
        if ((uint32_t)(bits) >> k & 1)

static inline const double *parameters_of(const fa_step *step, const fa_call *call) {
    return step->parameters == FA_NONE ? call->parameters : call->numbers + step->parameters;
}

/* Chains run on whole blocks, so they need tiles for a stretch that is not. */
static inline size_t ragged_end(const evaluation *e, size_t count) {
    return e->program->has_chains ? count & (2 * e->kernels->lanes - 1) : 0;
}

/* Takes the scratch memory, to be returned as `e->inputs`. False if there is none. */
bool fa_begin_evaluation(evaluation *e, const fa_program *program, const fa_call *call,
                         size_t count, bool sums);

void fa_begin_pass(evaluation *e, uint32_t wanted, const intptr_t *shape, const axis_order *order);

workspace fa_open_workspace(const evaluation *e, int thread);

/* Whether a stretch of this input goes to the kernels without being copied into a tile. */
bool fa_reads_directly(const evaluation *e, int input, size_t index, size_t count);

/* Whether the pass is one loop that can store this stretch itself. */
bool fa_writes_directly(const evaluation *e, size_t index, size_t count);

/* Stores the outputs that are not summed, and leaves the others in their slots. `count` may
 * pass tile_length only if all is read and written directly. */
void fa_evaluate(const evaluation *e, const workspace *w, size_t index, size_t count);

/* The two kinds of pass. Each takes a bit for each output to compute. */
void fa_map(evaluation *e, uint32_t outputs);
/* Sums `summed` over `axes`. Computes `others` too if that comes cheap, and returns those left. */
uint32_t fa_sum(evaluation *e, uint32_t summed, uint64_t axes, uint32_t others);
