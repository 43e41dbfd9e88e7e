/* One step on any number of consecutive values. */
#pragma once
#include "dispatch.h"

/* A byte that makes an ordinary positive number in every format, and so takes no slow path. */
enum { PADDING = 0x3c };

static inline fa_stream stream_at(char *data, fa_format format) {
    return (fa_stream){data, (uint32_t)fa_size_of(format), (uint8_t)format, false, false};
}

void fa_apply_with_tail(const fa_kernels *kernels, const fa_stream *slots, const fa_step *step,
                        const fa_target *target, const double *parameters, size_t count);

static inline void fa_apply(const fa_kernels *kernels, const fa_stream *slots, const fa_step *step,
                            const fa_target *target, const double *parameters, size_t count) {
    if (count & (kernels->lanes - 1))
        fa_apply_with_tail(kernels, slots, step, target, parameters, count);
    else
        kernels->elementwise[step->kernel](slots, step, target, parameters, count);
}

/* Copies values, between two formats that the same kernels take. */
void fa_move(fa_stream to, fa_stream from, size_t count);
