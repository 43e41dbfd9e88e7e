/* Several cheap steps in one loop. The value passes from each to the next in registers, and all
 * their arrays stream through memory together.
 *
 * Each place in the loop has a switch of its own. That always jumps the same way, so it costs a
 * cycle or two. One switch for all places would be mispredicted, and take four times as long. */
#pragma once
#include "../ops/arithmetic.h"
#include "../ops/conditions.h"
#include "../ops/piecewise.h"
#include "loops.h"

enum {
#define LINK(name, arity, position) FA_LINK_##name##_##position,
#include "links.def"
};

/* Two vecs at a time, to halve the share of the jumps. */
typedef struct {
    vec first, second;
} block;
_Static_assert(FA_BLOCK_BYTES % sizeof(block) == 0, "the runtime pads its buffers to this");

/* A constant has a mask of 0, and so is read at the same place again and again. */
typedef struct {
    const char *data;
    size_t mask;
} source;

/* A step of a chain, with its sources besides the value that is handed on. */
typedef struct {
    int code; /* twice its row of links.def, plus 1 if its last source is a constant */
    source other, last;
} link;

INLINE block read_block(source s, size_t offset) {
    const real *from = (const real *)(s.data + (offset & s.mask));
    return (block){load(from), load(from + (LANES & s.mask))};
}

INLINE block read_constant(source s) {
    vec constant = splat(*(const real *)s.data);
    return (block){constant, constant};
}

#define SOURCES_1_0(half) value.half
#define SOURCES_2_0(half) value.half, last.half
#define SOURCES_2_1(half) last.half, value.half
#define SOURCES_3_0(half) value.half, other.half, last.half
#define SOURCES_3_1(half) other.half, value.half, last.half
#define SOURCES_3_2(half) other.half, last.half, value.half

#define APPLY_LINK(name, arity, position, reading_last)                                            \
    {                                                                                              \
        block other = arity > 2 ? read_block(l->other, offset) : value;                            \
        block last = arity > 1 ? reading_last : value;                                             \
        (void)other, (void)last;                                                                   \
        return (block){name##_formula(SOURCES_##arity##_##position(first), busy),                  \
                       name##_formula(SOURCES_##arity##_##position(second), busy)};                \
    }

/* Loads are what a chain runs short of, so a constant has cases of its own. */
INLINE block apply_link(const link *l, block value, size_t offset) {
    const double busy[] = {[IS_BUSY] = true};
    switch (l->code) {
#define LINK(name, arity, position)                                                                \
    case 2 * FA_LINK_##name##_##position:                                                          \
        APPLY_LINK(name, arity, position, read_block(l->last, offset))                             \
    case 2 * FA_LINK_##name##_##position + 1:                                                      \
        if (arity > 1) APPLY_LINK(name, arity, position, read_constant(l->last))                   \
        break;
#include "links.def"
    }
    return value;
}

INLINE source source_of(const fa_stream *slots, const fa_step *step, int k) {
    const fa_stream *stream = &slots[step->sources[k]];
    return (source){stream->data, stream->step ? SIZE_MAX : 0};
}

INLINE link link_for(const fa_stream *slots, const fa_step *step) {
    const int arity = fa_links[step->link].arity, handed_on = fa_links[step->link].position;
    link l = {.code = 2 * step->link};
    if (arity > 1) {
        l.last = source_of(slots, step, handed_on == arity - 1 ? arity - 2 : arity - 1);
        l.code += !l.last.mask;
    }
    if (arity > 2) l.other = source_of(slots, step, handed_on == 0 ? 1 : 0);
    return l;
}

static void run_chain(const fa_stream *slots, const fa_step *steps, int length,
                      const fa_target *target, size_t count) {
    link links[FA_MAX_LINKS];
    for (int k = 0; k < length; k++) links[k] = link_for(slots, steps + k);
    const source head = source_of(slots, steps, fa_links[steps->link].position);
    cursor to = cursor_for(target->stream, NULL);
    for (size_t offset = 0; offset < count * sizeof(real); offset += sizeof(block)) {
        block value = read_block(head, offset);
#ifndef UNTUNED
        UNROLLED
#endif
        for (int k = 0; k < FA_MAX_LINKS; k++) {
            if (k > 1 && k == length) break;
            value = apply_link(links + k, value, offset);
        }
        write_next(&to, value.first);
        write_next(&to, value.second);
    }
}
