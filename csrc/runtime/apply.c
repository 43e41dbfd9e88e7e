#include "apply.h"
#include "copy.h"
#include "dispatch.h"
#include <string.h>

typedef struct {
    _Alignas(FA_CACHE_LINE) char bytes[FA_MAX_LANES * 4];
    fa_stream stream;
} one_vector;

/* The vector that ends with the last of `count` values. If they are too few, it is padded with a
 * byte that makes an ordinary positive number in every format. */
static inline fa_stream *last_vector(one_vector *to, const fa_stream *s, size_t count,
                                     size_t lanes) {
    char *data = count >= lanes ? s->data + (count - lanes) * s->step : s->data;
    if (count < lanes && s->step) {
        data = memset(to->bytes, 0x3c, sizeof to->bytes);
        memcpy(data + (lanes - count) * s->step, s->data, count * s->step);
    }
    to->stream = (fa_stream){data, s->step, s->format, false, NULL};
    return &to->stream;
}

void fa_apply(int kernel, const double *parameters, const fa_stream *const *inputs,
              const fa_stream *out, size_t count) {
    const fa_kernels *kernels = fa_kernels_for(out->format);
    fa_elementwise_kernel *run = kernels->elementwise[kernel];
    size_t lanes = kernels->lanes, rest = count & (lanes - 1), whole = count - rest;
    if (!rest) {
        run(inputs, out, count, parameters);
        return;
    }

    /* The tail goes through the same vector code, and first, while its inputs are intact. */
    one_vector ends[FA_MAX_INPUTS], partner, results;
    const fa_stream *last[FA_MAX_INPUTS];
    int arity = (int)fa_smaller((size_t)fa_elementwise_info[kernel].arity, FA_MAX_INPUTS);
    for (int k = 0; k < arity; k++) {
        last[k] = last_vector(&ends[k], inputs[k], count, lanes);
        if (inputs[k]->partner)
            ends[k].stream.partner = last_vector(&partner, inputs[k]->partner, count, lanes);
    }
    results.stream = stream_at(results.bytes, out->format);
    if (out->partner) results.stream.partner = last_vector(&partner, out->partner, count, lanes);
    run(last, &results.stream, lanes, parameters);
    if (whole) run(inputs, out, whole, parameters);
    memcpy(out->data + whole * out->step, results.bytes + (lanes - rest) * out->step,
           rest * out->step);
}
