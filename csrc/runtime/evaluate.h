/* Runs a program on a stretch of its arrays. Strides, casts and the values between steps all go
 * through tiles that stay in the first-level cache. */
#pragma once
#include "apply.h"
#include "cast.h"

typedef struct {
    const fa_program *program;
    const fa_call *call;
    const fa_kernels *kernels;
    size_t tile_bytes, tile_length;
    size_t own_bytes, workspace_bytes;
    layout *inputs, *outputs, *where; /* consecutive; `where` may be null */
    char *constants, *workspaces;

    uint32_t wanted;             /* a bit for each output to compute */
    uint32_t storable;           /* and for each of those that its own step may store */
    uint32_t reread;             /* and for those that other outputs depend on */
    uint32_t patterns;           /* and for each input that repeats within a tile */
    const fa_step *first, *last; /* the first steps of the first and last loops that they need */
    bool uncached, prefetches;
} evaluation;

/* What one thread computes in. */
typedef struct {
    fa_stream *slots;
    char *input_tiles, *flag_tile;
    size_t index;        /* of the next element */
    position *positions; /* of that, in the inputs and then the outputs */
    uint16_t pattern_lengths[FA_MAX_INPUTS];
} workspace;

/* Runs shorter than this are gathered into tiles, several at a time. */
enum { LONG_RUN = 192 };

/* In elements, on the widest back end. */
enum { CHAIN_BLOCK = 2 * FA_MAX_LANES };

#define FOR_EACH_BIT(k, bits)                                                                      \
    for (int k = 0; k < 32 && (uint32_t)(bits) >> k; k++)                                          \
        if ((uint32_t)(bits) >> k & 1)

static inline uint32_t all_outputs(const fa_program *p) {
    return UINT32_MAX >> (32 - p->output_count);
}

static inline const double *parameters_of(const fa_step *step, const fa_call *call) {
    return step->parameters == FA_NONE ? call->parameters : call->numbers + step->parameters;
}

static inline bool steps_can_take(const fa_program *p, const fa_array *array, fa_format computing) {
    return needs_no_cast(array, computing) && (array->format == computing || !p->has_plain_steps);
}

/* Chains run on whole blocks, so they need tiles for a stretch that is not. */
static inline size_t ragged_end(const evaluation *e, size_t count) {
    return e->program->has_chains ? count & (2 * e->kernels->lanes - 1) : 0;
}

/* Says how much memory it needs: `own_bytes`, and `workspace_bytes` for each thread. */
void fa_plan_evaluation(evaluation *e, const fa_program *program, const fa_call *call);
void fa_give_memory(evaluation *e, char *own, char *workspaces);

/* Numbers the elements of this shape in this order. */
void fa_begin_walk(evaluation *e, uint32_t wanted, const intptr_t *shape, const axis_order *order);

workspace fa_open_workspace(const evaluation *e, int thread, size_t index);

/* The rest are for the next `count` elements. */

/* Whether the program is one loop, and can read and write the arrays themselves. */
bool fa_needs_no_tiles(const evaluation *e, const workspace *w, size_t count);

/* The most that a stretch can take from a pattern's tile. A chain may read one block further. */
static inline size_t rest_of_pattern(const evaluation *e, const workspace *w, int k) {
    const size_t phase = e->inputs[k].spans->extent - w->positions[k].run;
    return ((e->tile_length - phase) / CHAIN_BLOCK - 1) * CHAIN_BLOCK;
}

/* `count` may pass `tile_length` only if it needs no tiles. */
void fa_evaluate(const evaluation *e, workspace *w, size_t count);

static inline void move_past(const evaluation *e, workspace *w, size_t count) {
    w->index += count;
    for (int k = 0; k < e->program->input_count + e->program->output_count; k++)
        move_on(&w->positions[k], &e->inputs[k], w->index, count);
}
