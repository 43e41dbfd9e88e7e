/* The loop around an elementwise formula. */
#pragma once
#include "../ops/formula.h"
#include "on_cubics.h"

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
    const fa_kernels *wide = &FLOAT64_KERNELS;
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
        const curve fitted = curve_for(FA_KERNEL_##name, parameters);                              \
        if (FA_BITS == 32 && fitted != NO_CURVE)                                                   \
            run_on_cubics(fitted, slots, step, target, arity, count);                              \
        else if (((traits) & WIDE) == WIDE && FA_BITS == 32)                                       \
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
