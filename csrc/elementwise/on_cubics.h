/* Which float32 kernels run on the tables of cubic_tables.h. */
#pragma once
#include "cursors.h"

typedef enum { GELU, GELU_GRAD, GELU_TANH_GRAD, SOFTPLUS, LOG_SIGMOID, NDTR, ERFC, NO_CURVE } curve;

/* Once, before any of these runs. */
void OWN_NAME(fa_fit_cubics)(void);

/* y = f(x + addend) factor, where those two may be null. y may be any of the others. */
typedef struct {
    const real *x;
    fa_operand addend, factor;
    real *y;
    const uintptr_t *upcoming; /* as in fa_target */
    int upcoming_count;
} cubic_arrays;
void OWN_NAME(fa_from_cubics)(curve name, const cubic_arrays *arrays, size_t count);

/* From 17 on, softplus(x) rounds to x, so such a threshold changes nothing. The formula of gelu's
 * tanh form is as fast as cubics with AVX2, and 1.5 times as fast with AVX-512. */
INLINE curve curve_for(int kernel, const double *p) {
    switch (FA_BITS == 32 ? kernel : FA_NONE) {
    case FA_KERNEL_gelu: return (int)p[0] ? NO_CURVE : GELU;
    case FA_KERNEL_gelu_grad: return (int)p[0] ? GELU_TANH_GRAD : GELU_GRAD;
    case FA_KERNEL_softplus: return p[0] == 1 && p[1] >= 17 ? SOFTPLUS : NO_CURVE;
    case FA_KERNEL_log_sigmoid: return LOG_SIGMOID;
    case FA_KERNEL_ndtr: return NDTR;
    case FA_KERNEL_erfc: return ERFC;
    default: return NO_CURVE;
    }
}

INLINE fa_operand take_operand(fa_stream *s, size_t count) {
    return (fa_operand){take(s, count), s->step ? SIZE_MAX : 0};
}

/* 16-bit and uncached streams, a constant x and a divisor go through a buffer. A gradient has two
 * sources, and its dy is the factor. */
static inline void run_on_cubics(curve name, const fa_stream *slots, const fa_step *step,
                                 const fa_target *target, int arity, size_t count) {
    enum { AT_A_TIME = 512 };
    _Alignas(FA_CACHE_LINE) real buffer[AT_A_TIME];
    const bool dy = arity > 1;
    cursor x = source_cursor(slots, step, arity - 1, arity);
    cursor to = target_cursor(slots, step, target, arity, false);
    cursor factor = cursor_for(dy ? slots[step->sources[0]] : to.extra, NULL);
    const bool reads_itself = (x.plain || x.plain_with_extra) && x.own.step;
    const bool writes_itself = to.own.format == REAL_FORMAT && !to.own.uncached && !to.divides &&
                               (factor.plain || !factor.own.data);
    for (size_t part; count; count -= part) {
        part = reads_itself && writes_itself ? count : fa_smaller(count, AT_A_TIME);
        cubic_arrays arrays = {.x = buffer, .y = buffer};
        if (reads_itself) arrays.x = take(&x.own, part);
        if (reads_itself && x.has_extra) arrays.addend = take_operand(&x.extra, part);
        if (writes_itself) arrays.y = take(&to.own, part);
        if (writes_itself && reads_itself)
            arrays.upcoming = to.upcoming, arrays.upcoming_count = to.upcoming_count;
        if (writes_itself && factor.own.data) arrays.factor = take_operand(&factor.own, part);
        for (size_t i = 0; !reads_itself && i < part; i += LANES) store(buffer + i, read_next(&x));
        if (FA_BITS == 32) OWN_NAME(fa_from_cubics)(name, &arrays, part);
        for (size_t i = 0; !writes_itself && i < part; i += LANES)
            write_next(&to, dy ? mul(read_next(&factor), load(buffer + i)) : load(buffer + i));
    }
}
