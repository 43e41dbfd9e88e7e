/* How a kernel reads its sources and writes its target. */
#pragma once
#include "../kernels.h"
#include "../simd/formats.h"

#define FLOAT64_KERNELS NAME_FOR(fa_kernels, FA_BACKEND, 64)
extern const fa_kernels OWN_NAME(fa_kernels), FLOAT64_KERNELS;

/* A stream as a loop walks it. Being local, it shows the compiler that no store changes it. */
typedef struct {
    fa_stream own, extra; /* the extra is a source's addend, or the target's factor */
    bool has_extra, plain;
    bool plain_with_extra; /* the next commonest case */
    bool divides;          /* these are the target's */
    const uintptr_t *upcoming;
    int upcoming_count;
    size_t offset;
} cursor;

INLINE cursor cursor_for(fa_stream own, const fa_stream *extra) {
    bool usual = own.format == REAL_FORMAT && !own.uncached;
    return (cursor){.own = own,
                    .extra = extra ? *extra : (fa_stream){0},
                    .has_extra = extra,
                    .plain = usual && !extra,
                    .plain_with_extra = IS_TUNED && usual && extra && extra->format == REAL_FORMAT};
}

INLINE cursor source_cursor(const fa_stream *slots, const fa_step *step, int k, int arity) {
    if (k >= arity) return (cursor){.plain = true};
    bool adds = k == arity - 1 && arity < 3 && step->addend != FA_NONE;
    return cursor_for(slots[step->sources[k]], adds ? &slots[step->addend] : NULL);
}

INLINE cursor target_cursor(const fa_stream *slots, const fa_step *step, const fa_target *target,
                            int arity, bool cheap) {
    bool has_factor = arity == 1 && step->factor != FA_NONE;
    cursor to = cursor_for(target->stream, has_factor ? &slots[step->factor] : NULL);
    to.divides = !cheap && step->divides;
    if (!cheap && target->upcoming_count)
        to.upcoming = target->upcoming, to.upcoming_count = target->upcoming_count;
    to.plain &= !to.upcoming_count, to.plain_with_extra &= !to.upcoming_count && !to.divides;
    return to;
}

INLINE void *take(fa_stream *s, size_t count) {
    char *here = s->data;
    s->data += s->step * count;
    return here;
}

INLINE void *advance(fa_stream *s) { return take(s, LANES); }

/* The tests stay in the loop. They are always predicted and leave the vector units alone, so one
 * loop serves every format with its conversions inlined. */
INLINE vec read_next(cursor *from) {
    if (USUALLY(from->plain)) return load(advance(&from->own));
    if (USUALLY(from->plain_with_extra))
        return add(load(advance(&from->own)), load(advance(&from->extra)));
    vec x = load_as(from->own.format, advance(&from->own));
    return from->has_extra ? add(x, load_as(from->extra.format, advance(&from->extra))) : x;
}

INLINE void write_next(cursor *to, vec y) {
    if (USUALLY(to->plain)) {
        store(advance(&to->own), y);
        return;
    }
    if (USUALLY(to->plain_with_extra)) {
        store(advance(&to->own), mul(y, load(advance(&to->extra))));
        return;
    }
    for (int k = 0; k < to->upcoming_count; k++) prefetch(to->upcoming[k] + to->offset);
    to->offset += sizeof(vec);
    if (to->has_extra) {
        vec factor = load_as(to->extra.format, advance(&to->extra));
        y = to->divides ? divide(y, factor) : mul(y, factor);
    }
    if (to->own.uncached)
        store_uncached(advance(&to->own), y);
    else
        store_as(to->own.format, advance(&to->own), y);
}
