/* Several cheap steps in one loop. The value passes from each to the next in registers, and all
 * their arrays stream through memory together.
 *
 * Each place in the loop has a switch of its own. That always jumps the same way, so it costs a
 * cycle or two. One switch for all places would be mispredicted, and take four times as long. */
#pragma once
#include "loops.h"
#include "ops/arithmetic.h"
#include "ops/conditions.h"
#include "ops/piecewise.h"

/* Two vecs at a time, to halve the share of the jumps. */
typedef struct {
    vec first, second;
} block;
_Static_assert(FA_BLOCK_BYTES % sizeof(block) == 0, "the runtime pads its buffers to this");

/* A link's other sources. A constant has a mask of 0, and so is read at the same place. */
typedef struct {
    int code;
    const char *data[2];
    size_t masks[2];
} link;

INLINE block read_block(const link *l, int k, size_t offset) {
    const real *from = (const real *)(l->data[k] + (offset & l->masks[k]));
    return (block){load(from), load(from + (LANES & l->masks[k]))};
}

INLINE block read_constant(const link *l, int k) {
    vec constant = splat(*(const real *)l->data[k]);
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
        block other = arity > 2 ? read_block(l, 0, offset) : value;                                \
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
        APPLY_LINK(name, arity, position, read_block(l, 1, offset))                                \
    case 2 * FA_LINK_##name##_##position + 1:                                                      \
        if (arity > 1) APPLY_LINK(name, arity, position, read_constant(l, 1))                      \
        break;
#include "links.def"
    }
    return value;
}

/* Returns the source that begins the chain, if this is its first step. */
INLINE const fa_stream *prepare_link(link *l, const fa_stream *slots, const fa_step *step) {
    const fa_link_info *info = &fa_links[step->link];
    l->code = 2 * step->link;
    for (int k = info->arity - 1, place = 1; k >= 0; k--) {
        if (k == info->position) continue;
        const fa_stream *source = &slots[step->sources[k]];
        l->data[place] = source->data, l->masks[place] = source->step ? SIZE_MAX : 0;
        l->code += place-- == 1 && !source->step;
    }
    return step->sources[info->position] == FA_PREVIOUS ? NULL
                                                        : &slots[step->sources[info->position]];
}

static void run_chain(const fa_stream *slots, const fa_step *steps, int length, fa_stream target,
                      size_t count) {
    link links[FA_MAX_LINKS];
    const fa_stream *start = prepare_link(links, slots, steps);
    for (int k = 1; k < length; k++) prepare_link(links + k, slots, steps + k);
    const link head = {0, {start->data}, {start->step ? SIZE_MAX : 0}};
    cursor to = cursor_for(target, NULL);
    for (size_t offset = 0; offset < count * sizeof(real); offset += sizeof(block)) {
        block value = read_block(&head, 0, offset);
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
