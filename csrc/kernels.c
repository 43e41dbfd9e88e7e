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

/* The test of the format stays in the loop. It is always predicted and leaves the vector units
 * alone, so one loop serves every format with its conversions inlined. */
INLINE vec read_next(fa_stream *from) {
    vec x = load_as(from->format, from->data);
    from->data += from->step * LANES;
    return x;
}

INLINE void write_next(fa_stream *to, vec y) {
    if (RARELY(to->uncached))
        store_uncached((real *)to->data, y);
    else
        store_as(to->format, to->data, y);
    to->data += to->step * LANES;
}

#define ARGUMENTS_1 read_next(&first)
#define ARGUMENTS_2 ARGUMENTS_1, read_next(&second)
#define ARGUMENTS_3 ARGUMENTS_2, read_next(&third)

/* The local copies show the compiler that no store changes a stream or a parameter. */
#define KERNEL(name, arity, cost)                                                                  \
    static void name##_kernel(const fa_stream *inputs, const fa_stream *out, size_t count,         \
                              const double *parameters) {                                          \
        const double p[FA_MAX_PARAMETERS] = {parameters[0], parameters[1], parameters[2]};         \
        fa_stream first = inputs[0], second = inputs[1 % arity], third = inputs[2 % arity];        \
        fa_stream to = *out;                                                                       \
        (void)second, (void)third;                                                                 \
        for (; count; count -= LANES) write_next(&to, name##_formula(ARGUMENTS_##arity, p));       \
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
