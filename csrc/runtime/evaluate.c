#include "evaluate.h"
#include <string.h>

void fa_prepare(evaluation *e, const fa_program *program, const double *parameters,
                const fa_array *inputs, fa_format out) {
    e->program = program, e->parameters = parameters;
    e->kernels = fa_kernels_for(out), e->computing = fa_computing_format(out);
    e->tile_length = e->computing == FA_FLOAT64 ? TILE_BYTES / 8 : TILE_BYTES / 4;
    e->cost = 0;
    for (int k = 0; k < program->step_count; k++)
        e->cost += (size_t)fa_elementwise_info[program->steps[k].kernel].cost;
    e->cost *= fa_size_of(e->computing) / 4;
    for (int k = 0; k < program->input_count; k++)
        lay_out(&e->inputs[k], &inputs[k], inputs[k].ndim);
}

void fa_apply(const evaluation *e, int kernel, const fa_stream *arguments, const fa_stream *out,
              size_t count) {
    fa_elementwise_kernel *run = e->kernels->elementwise[kernel];
    size_t rest = count & (e->kernels->lanes - 1), whole = count - rest;
    if (whole) run(arguments, out, whole, e->parameters);
    if (!rest) return;

    /* The tail goes through the same vector code, padded with a byte that makes an ordinary
     * positive number in every format. */
    _Alignas(CACHE_LINE) char buffers[FA_MAX_INPUTS][FA_MAX_LANES * 4];
    fa_stream padded[FA_MAX_INPUTS], result = stream_at(buffers[0], out->format);
    for (int k = 0; k < fa_elementwise_info[kernel].arity; k++) {
        size_t step = arguments[k].step;
        padded[k] = arguments[k];
        if (!step) continue;
        padded[k].data = memset(buffers[k], 0x3c, sizeof buffers[k]);
        memcpy(buffers[k], arguments[k].data + whole * step, rest * step);
    }
    run(padded, &result, e->kernels->lanes, e->parameters);
    memcpy(out->data + whole * out->step, result.data, rest * out->step);
}

static fa_stream open_input(const layout *input, size_t index, size_t count, tile *spare) {
    if (is_contiguous(input, index, count))
        return stream_at(address_of(input, index), input->format);
    fa_stream stream = stream_at(spare->bytes, input->format);
    if (input->strides[0] == 0 && count <= run_from(input, index)) {
        ptrdiff_t size = (ptrdiff_t)stream.step;
        fa_copy(stream.data, size, address_of(input, index), 0, FA_MAX_LANES, size);
        stream.step = 0;
    } else {
        transfer(input, index, count, stream.data, true);
    }
    return stream;
}

void fa_evaluate(const evaluation *e, size_t index, size_t count, const fa_stream *out) {
    const fa_program *program = e->program;
    tile tiles[FA_MAX_INPUTS + 1];
    fa_stream sources[FA_MAX_INPUTS + 1], arguments[FA_MAX_INPUTS];
    for (int k = 0; k < program->input_count; k++)
        sources[k] = open_input(&e->inputs[k], index, count, &tiles[k]);
    sources[FA_PREVIOUS] = stream_at(tiles[FA_PREVIOUS].bytes, e->computing);
    for (int step = 0; step < program->step_count; step++) {
        int kernel = program->steps[step].kernel;
        for (int k = 0; k < fa_elementwise_info[kernel].arity; k++)
            arguments[k] = sources[program->steps[step].arguments[k]];
        bool last = step == program->step_count - 1;
        fa_apply(e, kernel, arguments, last ? out : &sources[FA_PREVIOUS], count);
    }
}
