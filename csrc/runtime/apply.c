#include "apply.h"
#include <string.h>

typedef struct {
    _Alignas(FA_CACHE_LINE) char bytes[FA_VEC_BYTES];
} one_vector;

/* The vector that ends with the last of `count` values. If they are too few, it is padded. */
static inline fa_stream last_vector(fa_stream s, size_t count, size_t lanes, one_vector *spare) {
    if (count >= lanes) {
        s.data += (count - lanes) * s.step;
    } else if (s.step) {
        memset(spare->bytes, PADDING, sizeof spare->bytes);
        memcpy(spare->bytes + (lanes - count) * s.step, s.data, count * s.step);
        s.data = spare->bytes;
    }
    return s;
}

/* The tail goes through the same vector code, and first, while its inputs are intact. */
void fa_apply_with_tail(const fa_kernels *kernels, const fa_stream *slots, const fa_step *step,
                        const fa_target *target, const double *parameters, size_t count) {
    enum { ADDEND = FA_MAX_ARITY, FACTOR, SOURCES };
    fa_elementwise_kernel *run = kernels->elementwise[step->kernel];
    size_t lanes = kernels->lanes, rest = count & (lanes - 1), whole = count - rest;
    one_vector spares[SOURCES], results;
    fa_stream ends[SOURCES], to = target->stream;
    fa_step tail = {
        .sources = {0, 1, 2}, .addend = FA_NONE, .factor = FA_NONE, .divides = step->divides};
    for (int k = 0; k < FA_MAX_ARITY && step->sources[k] != FA_NONE; k++)
        ends[k] = last_vector(slots[step->sources[k]], count, lanes, &spares[k]);
    if (step->addend != FA_NONE)
        ends[tail.addend = ADDEND] =
            last_vector(slots[step->addend], count, lanes, &spares[ADDEND]);
    if (step->factor != FA_NONE)
        ends[tail.factor = FACTOR] =
            last_vector(slots[step->factor], count, lanes, &spares[FACTOR]);
    run(ends, &tail, &(fa_target){stream_at(results.bytes, to.format), NULL, 0}, parameters, lanes);
    if (whole) run(slots, step, target, parameters, whole);
    memcpy(to.data + whole * to.step, results.bytes + (lanes - rest) * to.step, rest * to.step);
}

void fa_move(fa_stream to, fa_stream from, size_t count) {
    static const double none[FA_MAX_PARAMETERS];
    static const fa_step copy = {.kernel = FA_KERNEL_identity,
                                 .sources = {0, FA_NONE},
                                 .addend = FA_NONE,
                                 .factor = FA_NONE};
    fa_apply(fa_kernels_for(to.format), &from, &copy, &(fa_target){to, NULL, 0}, none, count);
}
