/* Makes the links of a loop of several steps. */
#pragma once
#include "dispatch.h"

/* A step takes a load, itself and a store at most. */
typedef struct {
    fa_link links[3 * FA_MAX_LOOP_LENGTH + 1], *end;
    int held; /* the slot whose value the last link leaves in registers, or FA_PREVIOUS */
} chain;

static inline void begin_chain(chain *c) { c->end = c->links, c->held = FA_NONE; }

static inline fa_operand operand_for(const fa_stream *stream) {
    return (fa_operand){stream->data, stream->step && !stream->stays ? SIZE_MAX : 0};
}

static inline void add_step(chain *c, const fa_stream *slots, const fa_step *step,
                            const double *parameters) {
    const int arity = fa_links[step->link].arity, position = fa_links[step->link].position;
    const int handed_on = step->sources[position];
    if (handed_on != c->held)
        c->end->kind = FA_LOAD, c->end++->last = operand_for(&slots[handed_on]);
    fa_link *l = c->end++;
    l->kind = FA_FIRST_LINK + 2 * step->link, l->other.data = (char *)parameters;
    if (arity > 1) {
        const fa_stream *last = &slots[step->sources[arity - 1 - (position == arity - 1)]];
        l->last = operand_for(last), l->kind += !last->step;
    }
    if (arity > 2) l->other = operand_for(&slots[step->sources[position == 0]]);
    c->held = step->target;
}

static inline void add_store(chain *c, const fa_stream *to, fa_format computing) {
    fa_link *l = c->end++;
    l->kind = to->format != computing ? FA_STORE_NARROW
              : to->uncached          ? FA_STORE_UNCACHED
                                      : FA_STORE;
    l->last = operand_for(to), l->other.mask = to->format;
}

static inline void run_chain(chain *c, const fa_kernels *kernels, size_t count) {
    if (c->end[-1].kind == FA_STORE)
        c->end[-1].kind = FA_STORE_AND_REPEAT;
    else
        c->end->kind = FA_REPEAT;
    kernels->chain(c->links, count);
}
