#include "evaluate.h"
#include "table.h"

/* Whether a program is f(x + y), f(dy, x + y) or f(x) y, with a y fit to be a partner. */
static partnership partnership_of(const fa_program *program, const fa_array *inputs,
                                  fa_format computing) {
    const fa_step *first = &program->steps[0], *second = first + 1;
    if (program->step_count != 2) return NO_PARTNER;
    int arity = fa_elementwise_info[second->kernel].arity;
    if (first->kernel == FA_KERNEL_add && arity <= 2 && second->arguments[arity - 1] == FA_PREVIOUS)
        return inputs[first->arguments[1]].format == computing ? BIAS : NO_PARTNER;
    if (second->kernel == FA_KERNEL_multiply && second->arguments[0] == FA_PREVIOUS &&
        fa_elementwise_info[first->kernel].arity == 1)
        return inputs[second->arguments[1]].format == computing ? FACTOR : NO_PARTNER;
    return NO_PARTNER;
}

void fa_prepare(evaluation *e, const fa_program *program, const double *parameters,
                const fa_array *inputs, fa_format out) {
    e->program = program, e->parameters = parameters;
    e->kernels = fa_kernels_for(out), e->computing = fa_computing_format(out);
    e->tile_length = e->computing == FA_FLOAT64 ? TILE_BYTES / 8 : TILE_BYTES / 4;
    e->partnership = partnership_of(program, inputs, e->computing);
    e->table = NULL, e->cost = 0;
    for (int k = 0; k < program->step_count; k++)
        e->cost += (size_t)fa_elementwise_info[program->steps[k].kernel].cost;
    e->cost *= fa_size_of(e->computing) / 4;
    for (int k = 0; k < program->input_count; k++)
        lay_out(&e->inputs[k], &inputs[k], inputs[k].ndim);
}

static void open_input(fa_stream *stream, const layout *input, size_t index, size_t count,
                       tile *spare) {
    bool direct = is_contiguous(input, index, count);
    *stream = stream_at(direct ? address_of(input, index) : spare->bytes, input->format);
    if (direct) return;
    if (input->strides[0] == 0 && count <= run_from(input, index)) {
        ptrdiff_t size = (ptrdiff_t)stream->step;
        fa_copy(stream->data, size, address_of(input, index), 0, FA_MAX_LANES, size);
        stream->step = 0;
    } else {
        transfer(input, index, count, stream->data, true);
    }
}

void fa_evaluate(const evaluation *e, size_t index, size_t count, const fa_stream *out) {
    const fa_program *program = e->program;
    const fa_step *step = program->steps, *last = step + program->step_count - 1;
    tile tiles[FA_MAX_INPUTS + 1];
    fa_stream sources[FA_MAX_INPUTS + 1];
    for (int k = 0; k < program->input_count; k++)
        open_input(&sources[k], &e->inputs[k], index, count, &tiles[k]);
    if (e->table && sources[0].step) {
        fa_look_up((uint16_t *)out->data, (const uint16_t *)sources[0].data, count, e->table);
        return;
    }
    fa_stream *previous = &sources[FA_PREVIOUS], scaled;
    *previous = stream_at(tiles[FA_PREVIOUS].bytes, e->computing);
    if (e->partnership == BIAS) {
        previous = &sources[step->arguments[0]];
        previous->partner = &sources[step->arguments[1]];
        step = last;
    } else if (e->partnership == FACTOR) {
        scaled = *out, out = &scaled;
        scaled.partner = &sources[last->arguments[1]];
        last = step;
    }
    for (; step <= last; step++) {
        const fa_stream *arguments[FA_MAX_INPUTS];
        for (int k = 0; k < FA_MAX_INPUTS; k++)
            arguments[k] =
                step->arguments[k] == FA_PREVIOUS ? previous : &sources[step->arguments[k]];
        fa_apply(step->kernel, e->parameters, arguments, step == last ? out : previous, count);
    }
}
