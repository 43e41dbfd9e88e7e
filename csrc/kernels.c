/* Turns each formula into a loop. Compiled once per back end (FA_BACKEND) and precision
 * (FA_BITS), with that back end's own flags. */
#include "kernels.h"
#include "ops/arithmetic.h"
#include "ops/binary.h"
#include "ops/exponential.h"
#include "ops/gaussian.h"
#include "ops/hyperbolic.h"
#include "ops/logistic.h"
#include "ops/piecewise.h"
#include "ops/trigonometric.h"
#include "rows/norms.h"
#include "rows/softmax.h"
#include "rows/staging.h"

/* A stream as a loop walks it. Being local, it shows the compiler that no store changes it. */
typedef struct {
    fa_stream own, partner;
    bool plain, partnered;
} cursor;

INLINE cursor cursor_for(const fa_stream *s, bool may_have_partner) {
    bool partnered = may_have_partner && s->partner;
    return (cursor){*s, partnered ? *s->partner : (fa_stream){0},
                    s->format == REAL_FORMAT && !s->uncached && !partnered, partnered};
}

INLINE void *advance(fa_stream *s) {
    s->data += s->step * LANES;
    return s->data - s->step * LANES;
}

/* The tests stay in the loop. They are always predicted and leave the vector units alone, so one
 * loop serves every format with its conversions inlined. */
INLINE vec read_next(cursor *from) {
    if (USUALLY(from->plain)) return load(advance(&from->own));
    vec x = load_as(from->own.format, advance(&from->own));
    return from->partnered ? add(x, load(advance(&from->partner))) : x;
}

INLINE void write_next(cursor *to, vec y) {
    if (USUALLY(to->plain)) {
        store(advance(&to->own), y);
        return;
    }
    if (to->partnered) y = mul(y, load(advance(&to->partner)));
    if (to->own.uncached)
        store_uncached(advance(&to->own), y);
    else
        store_as(to->own.format, advance(&to->own), y);
}

INLINE bool only_converts(const cursor *c, fa_format format) {
    return FA_BITS == 32 && c->own.format == format && !c->plain && !c->partnered &&
           !c->own.uncached;
}

#define ARGUMENTS_1 read_next(&first)
#define ARGUMENTS_2 ARGUMENTS_1, read_next(&second)
#define ARGUMENTS_3 ARGUMENTS_2, read_next(&third)

#define LOOP(name, arity)                                                                          \
    for (; count; count -= LANES) write_next(&to, name##_formula(ARGUMENTS_##arity, p))

/* The cheapest formulas take less time than jumping between those tests. So their common cases
 * get copies of the loop, in which the compiler knows the answers. */
#define KERNEL(name, arity, cost)                                                                  \
    static void name##_kernel(const fa_stream *const *inputs, const fa_stream *out, size_t count,  \
                              const double *parameters) {                                          \
        const double p[FA_MAX_PARAMETERS] = {parameters[0], parameters[1], parameters[2]};         \
        cursor first = cursor_for(inputs[0], arity == 1), to = cursor_for(out, arity == 1);        \
        cursor second = cursor_for(inputs[1 % arity], arity == 2);                                 \
        cursor third = cursor_for(inputs[2 % arity], false);                                       \
        (void)second, (void)third;                                                                 \
        if (arity == 1 && cost <= 200) {                                                           \
            if (only_converts(&first, FA_FLOAT16) && only_converts(&to, FA_FLOAT16))               \
                LOOP(name, arity);                                                                 \
            if (only_converts(&first, FA_BFLOAT16) && only_converts(&to, FA_BFLOAT16))             \
                LOOP(name, arity);                                                                 \
            if (first.own.format == REAL_FORMAT && !first.plain && first.partnered && to.plain)    \
                LOOP(name, arity);                                                                 \
        }                                                                                          \
        LOOP(name, arity);                                                                         \
    }
#define ROW(name, arity, cost)                                                                     \
    static void name##_kernel(const fa_row_batch *batch) { for_each_panel(batch, name##_row); }
#include "ops.def"

static fa_elementwise_kernel *const elementwise_kernels[] = {
#define KERNEL(name, arity, cost) name##_kernel,
#define ROW(name, arity, cost)
#include "ops.def"
};

static fa_row_kernel *const row_kernels[] = {
#define KERNEL(name, arity, cost)
#define ROW(name, arity, cost) name##_kernel,
#include "ops.def"
};

#define TABLE_NAME(backend, bits) TABLE_NAME_EXPANDED(backend, bits)
#define TABLE_NAME_EXPANDED(backend, bits) fa_kernels_##backend##_##bits

const fa_kernels TABLE_NAME(FA_BACKEND, FA_BITS) = {
    LANES, elementwise_kernels, row_kernels, sum_buffer, accumulate_buffer, store_fence,
};
