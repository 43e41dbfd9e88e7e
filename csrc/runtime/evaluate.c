#include "evaluate.h"
#include "copy.h"
#include "scratch.h"
#include <string.h>

/* Each loop takes a while to get going, so tiles are long, unless many values are alive at once. */
static size_t tile_bytes_for(const fa_program *p) {
    enum { ALL_TILES = 1 << 16 };
    size_t bytes = 8192;
    size_t tiles = (size_t)(p->input_count + p->register_count);
    while (bytes > FA_BLOCK_BYTES && bytes * tiles > ALL_TILES) bytes /= 2;
    return bytes;
}

static int slot_count(const fa_program *p) {
    return p->input_count + p->constant_count + p->register_count;
}

static size_t slot_bytes(const fa_program *p) {
    return whole_cache_lines((size_t)slot_count(p) * sizeof(fa_stream));
}

/* Repeats the first value throughout a vector. */
static void spread(char *vector, size_t size) {
    fa_copy(vector + size, (ptrdiff_t)size, vector, 0, FA_VEC_BYTES / size - 1, (ptrdiff_t)size);
}

/* With a place for `where`. */
static size_t array_count(const fa_program *p) {
    return (size_t)(p->input_count + p->output_count + 1);
}

static size_t layout_bytes(const evaluation *e) {
    size_t spans = (size_t)e->call->ndim + 1;
    return whole_cache_lines(array_count(e->program) * (sizeof(layout) + spans * sizeof(span)));
}

void fa_plan_evaluation(evaluation *e, const fa_program *p, const fa_call *call) {
    e->program = p, e->call = call, e->kernels = fa_kernels_for(call->computing);
    e->tile_bytes = tile_bytes_for(p), e->tile_length = e->tile_bytes / fa_size_of(call->computing);
    size_t tiles = (size_t)(p->input_count + p->register_count + 1);
    e->workspace_bytes = slot_bytes(p) + tiles * e->tile_bytes;
    e->own_bytes = layout_bytes(e) + (size_t)p->constant_count * FA_VEC_BYTES;
}

void fa_give_memory(evaluation *e, char *own, char *workspaces) {
    const fa_program *p = e->program;
    const fa_call *call = e->call;
    const size_t arrays = array_count(p), size = fa_size_of(call->computing);
    e->inputs = (layout *)own, e->outputs = e->inputs + p->input_count;
    e->where = call->where ? e->outputs + p->output_count : NULL;
    for (size_t k = 0; k < arrays; k++)
        e->inputs[k].spans = (span *)(e->inputs + arrays) + k * (size_t)(call->ndim + 1);
    e->constants = own + layout_bytes(e), e->workspaces = workspaces;
    for (int k = 0; k < p->constant_count; k++) {
        char *vector = e->constants + k * FA_VEC_BYTES;
        float narrow = (float)call->numbers[k];
        memcpy(vector, size == sizeof narrow ? (const void *)&narrow : &call->numbers[k], size);
        spread(vector, size);
    }
}

static bool is_read_back(const evaluation *e, int output) {
    return (e->program->steps[e->program->last_writes[output]].serves & e->wanted) != 1u << output;
}

/* Not if it would overwrite an input too soon. If other outputs depend on it, it must also give
 * back just what was stored. */
static bool may_skip_register(const evaluation *e, int output) {
    const fa_program *p = e->program;
    const layout *l = &e->outputs[output];
    for (int k = 0; k < p->input_count; k++)
        if (e->inputs[k].data == l->data && p->last_reads[k] > p->last_writes[output]) return false;
    if (!is_read_back(e, output)) return true;
    for (int k = 0; k < l->ndim; k++)
        if (!l->spans[k].stride) return false;
    return l->array->format == e->call->computing;
}

void fa_begin_walk(evaluation *e, uint32_t wanted, const intptr_t *shape, const axis_order *order) {
    const fa_program *p = e->program;
    for (int k = 0; k < p->input_count + p->output_count; k++)
        fa_lay_out(&e->inputs[k], &e->call->arrays[k], shape, order);
    if (e->where) fa_lay_out(e->where, e->call->where, shape, order);

    e->wanted = wanted, e->storable = 0, e->uncached = e->prefetches = false;
    for (e->first = p->steps; !(e->first->serves & wanted);) e->first++;
    for (e->last = p->steps + p->step_count - 1; !(e->last->serves & wanted);) e->last--;
    while (e->last > p->steps && e->last[-1].target == FA_PREVIOUS) e->last--;
    FOR_EACH_BIT (k, wanted) e->storable |= (uint32_t)may_skip_register(e, k) << k;
}

/* The registers' tiles follow the inputs'. */
static fa_stream register_of(const evaluation *e, const workspace *w, int slot) {
    size_t tile = (size_t)(slot - e->program->constant_count);
    return stream_at(w->input_tiles + tile * e->tile_bytes, e->call->computing);
}

workspace fa_open_workspace(const evaluation *e, int thread) {
    const fa_program *p = e->program;
    char *memory = e->workspaces + (size_t)thread * e->workspace_bytes;
    workspace w = {(fa_stream *)memory, memory + slot_bytes(p), NULL};
    fa_stream *slot = w.slots + p->input_count;
    for (int k = 0; k < p->constant_count; k++, slot++)
        *slot = stream_at(e->constants + k * FA_VEC_BYTES, e->call->computing), slot->step = 0;
    for (; slot < w.slots + slot_count(p); slot++)
        *slot = register_of(e, &w, (int)(slot - w.slots));
    w.flag_tile = w.input_tiles + (size_t)(p->input_count + p->register_count) * e->tile_bytes;
    return w;
}

static bool is_constant(const layout *l, size_t index, size_t count) {
    return l->spans->stride == 0 && count <= run_from(l, index);
}

/* The format in which the steps get an input. */
static fa_format format_for_steps(const evaluation *e, const layout *l) {
    fa_format own = l->array->format, computing = e->call->computing;
    return fa_kernels_take(own, computing) && !e->program->has_chains ? own : computing;
}

bool fa_reads_directly(const evaluation *e, int input, size_t index, size_t count) {
    const layout *l = &e->inputs[input];
    return is_constant(l, index, count) ||
           (format_for_steps(e, l) == l->array->format && is_block(l, index, count));
}

static fa_stream open_input(const evaluation *e, int input, size_t index, size_t count,
                            char *tile) {
    const layout *l = &e->inputs[input];
    fa_stream stream = stream_at(tile, format_for_steps(e, l));
    bool constant = is_constant(l, index, count);
    size_t ragged = ragged_end(e, count);
    if (stream.format != l->array->format)
        fa_read(l, index, constant ? 1 : count, stream.format, tile);
    else if (is_block(l, index, count) && !ragged)
        stream.data = address_of(l, index);
    else
        fa_gather(l, index, constant ? 1 : count, tile);
    if (constant)
        spread(tile, stream.step), stream.step = 0;
    else if (ragged)
        memset(tile + count * stream.step, PADDING, (2 * e->kernels->lanes - ragged) * stream.step);
    return stream;
}

static bool kernels_can_store(const evaluation *e, const layout *l, size_t index, size_t count) {
    return !e->where && needs_no_cast(l->array, e->call->computing) && is_block(l, index, count);
}

bool fa_writes_directly(const evaluation *e, size_t index, size_t count) {
    FOR_EACH_BIT (k, e->storable)
        return e->first == e->last && e->wanted == 1u << k &&
               kernels_can_store(e, &e->outputs[k], index, count);
    return false;
}

static fa_stream open_output(const evaluation *e, const layout *l, size_t index) {
    fa_stream stream = stream_at(address_of(l, index), l->array->format);
    stream.uncached = e->uncached && (uintptr_t)stream.data % FA_CACHE_LINE == 0;
    return stream;
}

/* The addresses of element `index` in those arrays that are read or written straight through. */
static int list_upcoming(const evaluation *e, size_t index, uintptr_t *upcoming) {
    int count = 0;
    for (const layout *l = e->inputs; l < e->outputs + e->program->output_count; l++) {
        bool streams =
            l->ndim == 1 && l->spans->stride == (ptrdiff_t)fa_size_of(e->call->computing);
        if (streams && (l < e->outputs || (!e->uncached && e->wanted >> (l - e->outputs) & 1)))
            upcoming[count++] = (uintptr_t)l->data + index * (size_t)l->spans->stride;
    }
    return count;
}

/* The output that this loop finishes and may store itself, or FA_NONE. */
static int output_stored_by(const evaluation *e, const fa_step *step, size_t index, size_t count) {
    FOR_EACH_BIT (k, step->serves & e->storable)
        if (e->program->steps + e->program->last_writes[k] == step &&
            kernels_can_store(e, &e->outputs[k], index, count))
            return k;
    return FA_NONE;
}

static void run_loop(const evaluation *e, const fa_stream *slots, const fa_step *step,
                     const fa_target *target, size_t count) {
    if (step->length > 1)
        e->kernels->chain(slots, step, step->length, target->stream, count);
    else
        fa_apply(e->kernels, slots, step, target, parameters_of(step, e->call), count);
}

void fa_evaluate(const evaluation *e, const workspace *w, size_t index, size_t count) {
    const fa_program *p = e->program;
    fa_stream *slots = w->slots;
    FOR_EACH_BIT (k, e->storable) slots[p->results[k]] = register_of(e, w, p->results[k]);
    for (int k = 0; k < p->input_count; k++)
        if (p->input_serves[k] & e->wanted)
            slots[k] = open_input(e, k, index, count, w->input_tiles + (size_t)k * e->tile_bytes);
    if (e->where) fa_gather(e->where, index, count, w->flag_tile);

    size_t ragged = ragged_end(e, count);
    size_t padded = ragged ? count - ragged + 2 * e->kernels->lanes : count;
    uintptr_t upcoming[FA_MAX_INPUTS + FA_MAX_OUTPUTS];
    int streams =
        e->prefetches ? list_upcoming(e, index + fa_smaller(count, e->tile_length), upcoming) : 0;
    int share = streams ? (streams - 1) / p->costly_steps + 1 : 0;
    uint32_t to_store = e->wanted;
    for (const fa_step *step = e->first; step <= e->last; step += step->length) {
        if (!(step->serves & e->wanted)) continue;
        fa_stream *result = &slots[step[step->length - 1].target];
        fa_target target = {*result, NULL, 0};
        int output = ragged ? FA_NONE : output_stored_by(e, step, index, count);
        bool reread = output != FA_NONE && is_read_back(e, output);
        if (output != FA_NONE) {
            target.stream = open_output(e, &e->outputs[output], index);
            target.stream.uncached &= !reread;
            to_store &= ~(1u << output);
        }
        if (streams && step->length == 1 && is_costly(step)) {
            target.upcoming_count = share < streams ? share : streams;
            streams -= target.upcoming_count, target.upcoming = upcoming + streams;
        }
        run_loop(e, slots, step, &target, padded);
        if (reread) *result = target.stream; /* for the later steps */
    }

    FOR_EACH_BIT (k, to_store) {
        const layout *l = &e->outputs[k];
        if (kernels_can_store(e, l, index, count))
            fa_move(open_output(e, l, index), slots[p->results[k]], count);
        else
            fa_write(l, index, count, e->call->computing, slots[p->results[k]].data,
                     e->where ? w->flag_tile : NULL);
    }
}
