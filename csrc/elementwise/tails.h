/* The float32 kernels whose formulas are slower than cubic pieces, which tails.c has. */
#pragma once
#include "cursors.h"

typedef enum {
    GELU,
    GELU_TANH,
    GELU_GRAD,
    GELU_TANH_GRAD,
    SOFTPLUS,
    LOG_SIGMOID,
    NDTR,
    ERFC,
    NO_TAIL
} tail_name;

/* Once, before any of these runs. */
void OWN_NAME(fa_tabulate_tails)(void);

/* y = f(x + addend) factor, where those two may be null. y may be any of the others. */
typedef struct {
    const real *x;
    fa_operand addend, factor;
    real *y;
} tail_arrays;
void OWN_NAME(fa_from_tail)(tail_name name, const tail_arrays *arrays, size_t count);

INLINE tail_name tail_for(int kernel, const double *p) {
    switch (FA_BITS == 32 ? kernel : FA_NONE) {
    case FA_KERNEL_gelu: return (int)p[0] ? GELU_TANH : GELU;
    case FA_KERNEL_gelu_grad: return (int)p[0] ? GELU_TANH_GRAD : GELU_GRAD;
    case FA_KERNEL_softplus: return p[0] == 1 && p[1] > LARGEST ? SOFTPLUS : NO_TAIL;
    case FA_KERNEL_log_sigmoid: return LOG_SIGMOID;
    case FA_KERNEL_ndtr: return NDTR;
    case FA_KERNEL_erfc: return ERFC;
    default: return NO_TAIL;
    }
}

INLINE fa_operand take_operand(fa_stream *s, size_t count) {
    return (fa_operand){take(s, count), s->step ? SIZE_MAX : 0};
}

/* The rarer kinds of stream go through a buffer. dy is null except for a gradient. */
static inline void run_tail(tail_name name, const cursor *from, const cursor *dy,
                            const cursor *target, size_t count) {
    enum { AT_A_TIME = 512 };
    _Alignas(FA_CACHE_LINE) real buffer[AT_A_TIME];
    cursor x = *from, to = *target, factor = dy ? *dy : (cursor){.own = to.extra, .plain = true};
    const bool reads_itself = (x.plain || x.plain_with_extra) && x.own.step;
    const bool writes_itself = (to.plain || to.plain_with_extra) && factor.plain;
    for (size_t part; count; count -= part) {
        part = reads_itself && writes_itself ? count : fa_smaller(count, AT_A_TIME);
        tail_arrays arrays = {.x = buffer, .y = buffer};
        if (reads_itself) arrays.x = take(&x.own, part);
        if (reads_itself && x.has_extra) arrays.addend = take_operand(&x.extra, part);
        if (writes_itself) arrays.y = take(&to.own, part);
        if (writes_itself && factor.own.data) arrays.factor = take_operand(&factor.own, part);
        for (size_t i = 0; !reads_itself && i < part; i += LANES) store(buffer + i, read_next(&x));
        OWN_NAME(fa_from_tail)(name, &arrays, part);
        for (size_t i = 0; !writes_itself && i < part; i += LANES)
            write_next(&to, dy ? mul(read_next(&factor), load(buffer + i)) : load(buffer + i));
    }
}
