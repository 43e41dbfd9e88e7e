/* The loop around an elementwise formula. */
#pragma once
#include "../kernels.h"
#include "../ops/formula.h"
#include "../simd/formats.h"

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

INLINE void *advance(fa_stream *s) {
    char *here = s->data;
    s->data += (size_t)s->step * LANES;
    return here;
}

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

INLINE bool only_converts(const cursor *c, fa_format format) {
    return FA_BITS == 32 && c->own.format == format && !c->plain && !c->plain_with_extra &&
           !c->has_extra && !c->own.uncached;
}

#define ARGUMENTS_1 read_next(&first)
#define ARGUMENTS_2 ARGUMENTS_1, read_next(&second)
#define ARGUMENTS_3 ARGUMENTS_2, read_next(&third)

#define LOOP(name, arity, busy)                                                                    \
    for (const double p[] = {parameters[0], parameters[1], parameters[2], [IS_BUSY] = busy};       \
         count; count -= LANES)                                                                    \
    write_next(&to, name##_formula(ARGUMENTS_##arity, p))

/* Converts the sources a piece at a time, and the results back. */
static inline void in_float64(int kernel, int arity, const fa_stream *slots, const fa_step *step,
                              const fa_target *target, const double *parameters, size_t count) {
    enum { PIECE = 4 * FA_MAX_LANES };
    extern const fa_kernels OWN_NAME(fa_kernels), NAME_FOR(fa_kernels, FA_BACKEND, 64);
    const fa_kernels *wide = &NAME_FOR(fa_kernels, FA_BACKEND, 64);
    static const fa_step same = {.sources = {0, 1, 2}, .addend = FA_NONE, .factor = FA_NONE};
    double values[FA_MAX_ARITY][PIECE];
    fa_stream streams[FA_MAX_ARITY];
    for (size_t first = 0; first < count; first += PIECE) {
        const size_t part = fa_smaller(PIECE, count - first);
        for (int k = 0; k < arity; k++) {
            const fa_stream *from = &slots[step->sources[k]];
            wide->moves->cast_in(values[k], from->data + first * from->step, FA_FLOAT32,
                                 from->step ? part : LANES);
            streams[k] = (fa_stream){(char *)values[k], 2 * from->step, FA_FLOAT64, false, false};
        }
        fa_target results = {
            {(char *)values[FA_MAX_ARITY - 1], sizeof(double), FA_FLOAT64, false, false}, NULL, 0};
        wide->elementwise[kernel](streams, &same, &results, parameters, part);
        OWN_NAME(fa_kernels)
            .moves->cast_in(target->stream.data + first * sizeof(float), results.stream.data,
                            FA_FLOAT64, part);
    }
}

/* A cheap formula takes less time than jumping between the tests above. So the same loop stands
 * under each of its common cases, where the compiler knows the answers and drops the tests. */
#define DEFINE_LOOP(name, arity, cost, traits)                                                     \
    static void name##_kernel(const fa_stream *slots, const fa_step *step,                         \
                              const fa_target *target, const double *parameters, size_t count) {   \
        _Static_assert(!((traits) & CHEAP) || (cost) < FA_COSTLY, "it could not divide");          \
        const bool cheap = (traits) & CHEAP, cheap_unary = IS_TUNED && cheap && arity == 1;        \
        cursor first = source_cursor(slots, step, 0, arity);                                       \
        cursor second = source_cursor(slots, step, 1, arity);                                      \
        cursor third = source_cursor(slots, step, 2, arity);                                       \
        cursor to = target_cursor(slots, step, target, arity, cheap);                              \
        if ((traits) & PLAIN) first.plain = second.plain = third.plain = to.plain = true;          \
        if (((traits) & WIDE) == WIDE && FA_BITS == 32)                                            \
            in_float64(FA_KERNEL_##name, arity, slots, step, target, parameters, count);           \
        else if (cheap && first.plain && second.plain && third.plain && to.plain)                  \
            LOOP(name, arity, false);                                                              \
        else if (cheap_unary && only_converts(&first, FA_FLOAT16) &&                               \
                 only_converts(&to, FA_FLOAT16))                                                   \
            LOOP(name, arity, false);                                                              \
        else if (cheap_unary && only_converts(&first, FA_BFLOAT16) &&                              \
                 only_converts(&to, FA_BFLOAT16))                                                  \
            LOOP(name, arity, true);                                                               \
        else if (cheap_unary && !first.plain && first.plain_with_extra && to.plain)                \
            LOOP(name, arity, false);                                                              \
        else                                                                                       \
            LOOP(name, arity, false);                                                              \
    }
