#include "evaluate.h"
#include "chains.h"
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

/* With the positions, which follow them. */
static size_t slot_bytes(const fa_program *p) {
    return whole_cache_lines((size_t)slot_count(p) * sizeof(fa_stream) +
                             (size_t)(p->input_count + p->output_count) * sizeof(position));
}

/* Repeats a value so that a kernel can read it, or else a chain. It may lie there itself. */
static inline void spread(const fa_program *p, char *vector, const char *value, size_t size) {
    uint64_t word;
    uint32_t half;
    uint16_t quarter;
    if (size == sizeof word)
        memcpy(&word, value, sizeof word);
    else if (size == sizeof half)
        memcpy(&half, value, sizeof half), word = half * UINT64_C(0x100000001);
    else
        memcpy(&quarter, value, sizeof quarter), word = quarter * UINT64_C(0x1000100010001);
    for (size_t k = 0; k < FA_VEC_BYTES; k += sizeof word) memcpy(vector + k, &word, sizeof word);
    for (size_t k = FA_VEC_BYTES; p->has_chains && k < FA_BLOCK_BYTES; k += sizeof word)
        memcpy(vector + k, &word, sizeof word);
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
    e->workspace_bytes =
        slot_bytes(p) + tiles * e->tile_bytes + (size_t)p->register_count * FA_BLOCK_BYTES;
    e->own_bytes = layout_bytes(e) + (size_t)p->constant_count * FA_BLOCK_BYTES;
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
        char *vector = e->constants + k * FA_BLOCK_BYTES;
        float narrow = (float)call->numbers[k];
        spread(p, vector, size == sizeof narrow ? (const void *)&narrow : &call->numbers[k], size);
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

/* Such as a value for each colour, or a bias. Several periods fit in a tile, and are used often
 * enough to repay copying them there. */
static bool is_pattern(const evaluation *e, const layout *l) {
    return l->ndim == 2 && !l->spans[1].stride && l->spans[1].extent >= 16 &&
           fa_larger(l->spans->extent, CHAIN_BLOCK) + CHAIN_BLOCK <= e->tile_length / 2;
}

void fa_begin_walk(evaluation *e, uint32_t wanted, const intptr_t *shape, const axis_order *order) {
    const fa_program *p = e->program;
    for (int k = 0; k < p->input_count + p->output_count; k++)
        fa_lay_out(&e->inputs[k], &e->call->arrays[k], shape, order);
    if (e->where) fa_lay_out(e->where, e->call->where, shape, order);

    e->patterns = 0;
    for (int k = 0; k < p->input_count; k++)
        e->patterns |= (uint32_t)is_pattern(e, &e->inputs[k]) << k;
    e->wanted = wanted, e->storable = e->reread = 0, e->uncached = e->prefetches = false;
    for (e->first = p->steps; !(e->first->serves & wanted);) e->first++;
    for (e->last = p->steps + p->step_count - 1; !(e->last->serves & wanted);) e->last--;
    while (!e->first->length) e->first--;
    while (!e->last->length) e->last--;
    FOR_EACH_BIT (k, wanted) {
        e->storable |= (uint32_t)may_skip_register(e, k) << k;
        e->reread |= (uint32_t)is_read_back(e, k) << k;
    }
}

/* The registers' tiles follow the inputs'. */
static char *tile_of(const evaluation *e, const workspace *w, int slot) {
    return w->input_tiles + (size_t)(slot - e->program->constant_count) * e->tile_bytes;
}

/* Those of the registers follow all the tiles. */
static char *block_of(const evaluation *e, const workspace *w, int slot) {
    const int first_register = e->program->input_count + e->program->constant_count;
    return w->flag_tile + e->tile_bytes + (size_t)(slot - first_register) * FA_BLOCK_BYTES;
}

/* The format in which the steps get an input. */
static fa_format format_for_steps(const evaluation *e, const layout *l) {
    fa_format own = l->array->format, computing = e->call->computing;
    const bool converts = !e->program->has_chains && !e->program->has_plain_steps;
    return converts && fa_kernels_take(own, computing) ? own : computing;
}

workspace fa_open_workspace(const evaluation *e, int thread, size_t index) {
    const fa_program *p = e->program;
    char *memory = e->workspaces + (size_t)thread * e->workspace_bytes;
    workspace w = {
        .slots = (fa_stream *)memory, .input_tiles = memory + slot_bytes(p), .index = index};
    fa_stream *slot = w.slots;
    for (int k = 0; k < p->input_count; k++, slot++)
        *slot = stream_at(NULL, format_for_steps(e, &e->inputs[k]));
    for (int k = 0; k < p->constant_count; k++, slot++)
        *slot = stream_at(e->constants + k * FA_BLOCK_BYTES, e->call->computing), slot->step = 0;
    for (; slot < w.slots + slot_count(p); slot++) *slot = stream_at(NULL, e->call->computing);
    w.flag_tile = tile_of(e, &w, slot_count(p)), w.positions = (position *)slot;
    for (int k = 0; k < p->input_count + p->output_count; k++)
        w.positions[k] = position_of(&e->inputs[k], index);
    return w;
}

static bool is_constant(const layout *l, const position *at, size_t count) {
    return l->spans->stride == 0 && count <= at->run;
}

/* A pattern fills its tile once for all stretches. */
static char *place_in_pattern(const evaluation *e, workspace *w, int k, size_t count, char *tile) {
    const size_t period = e->inputs[k].spans->extent, phase = period - w->positions[k].run;
    const size_t length = fa_smaller(count + period + CHAIN_BLOCK, e->tile_length);
    if (w->pattern_lengths[k] < length)
        fa_read(&e->inputs[k], 0, w->pattern_lengths[k] = (uint16_t)length, w->slots[k].format,
                tile);
    return tile + phase * fa_size_of(w->slots[k].format);
}

static inline void open_input(const evaluation *e, workspace *w, int k, size_t count) {
    const layout *l = &e->inputs[k];
    const position *at = &w->positions[k];
    fa_stream *stream = &w->slots[k];
    char *tile = w->input_tiles + (size_t)k * e->tile_bytes;
    const size_t size = fa_size_of(stream->format), ragged = ragged_end(e, count);
    const bool is_as_stored = stream->format == l->array->format && !l->array->swapped;
    stream->data = tile, stream->step = (uint32_t)size;
    if (is_constant(l, at, count) && !(e->patterns >> k & 1)) {
        if (!is_as_stored) fa_read(l, w->index, 1, stream->format, tile);
        spread(e->program, tile, is_as_stored ? at->here : tile, size), stream->step = 0;
    } else if (is_as_stored && l->is_dense && count <= at->run && !ragged) {
        stream->data = at->here;
    } else if (e->patterns >> k & 1) {
        stream->data = place_in_pattern(e, w, k, count, tile);
    } else {
        fa_read(l, w->index, count, stream->format, tile);
        if (ragged) memset(tile + count * size, PADDING, (2 * e->kernels->lanes - ragged) * size);
    }
}

static inline bool is_next_a_block(const evaluation *e, const workspace *w, int k, size_t count) {
    return e->outputs[k].is_dense && count <= w->positions[e->program->input_count + k].run &&
           !e->where;
}

/* Whether the step that finishes an output can store it there. A chain also stores short integers.
 */
static inline bool can_store(const evaluation *e, const workspace *w, int k, size_t count) {
    const fa_program *p = e->program;
    const fa_array *out = e->outputs[k].array;
    if (!(e->storable >> k & 1) || !is_next_a_block(e, w, k, count)) return false;
    if (p->steps[p->last_writes[k]].length == 1) return steps_can_take(p, out, e->call->computing);
    return needs_no_cast(out, e->call->computing) ||
           (fa_is_short_integer(out->format) && out->rounding == out->format);
}

bool fa_needs_no_tiles(const evaluation *e, const workspace *w, size_t count) {
    const fa_program *p = e->program;
    if (e->first != e->last) return false;
    for (int k = 0; k < p->input_count; k++) {
        const layout *l = &e->inputs[k];
        const bool is_direct = l->is_dense && w->slots[k].format == l->array->format;
        if (count > w->positions[k].run || (l->spans->stride && !is_direct)) return false;
    }
    FOR_EACH_BIT (k, e->wanted)
        if (p->steps[p->last_writes[k]].output != k || !can_store(e, w, k, count)) return false;
    return e->wanted == all_outputs(p) || !p->has_chains;
}

static inline fa_stream open_output(const evaluation *e, const workspace *w, int k) {
    char *here = w->positions[e->program->input_count + k].here;
    fa_stream stream = stream_at(here, e->outputs[k].array->format);
    stream.uncached = e->uncached && (uintptr_t)here % FA_CACHE_LINE == 0;
    return stream;
}

/* Where the next stretch is likely to begin, in those arrays that are walked straight through. */
static int list_upcoming(const evaluation *e, const workspace *w, size_t count,
                         uintptr_t *upcoming) {
    const size_t ahead = fa_smaller(count, e->tile_length) * fa_size_of(e->call->computing);
    int found = 0;
    for (int k = 0; k < e->program->input_count + e->program->output_count; k++) {
        const layout *l = &e->inputs[k];
        const bool streams = l->ndim == 1 && l->is_dense && !l->array->local &&
                             l->array->format == e->call->computing;
        if (streams && (l < e->outputs || (!e->uncached && e->wanted >> (l - e->outputs) & 1)))
            upcoming[found++] = (uintptr_t)w->positions[k].here + ahead;
    }
    return found;
}

/* One call of fa_evaluate. */
typedef struct {
    const evaluation *e;
    const workspace *w;
    size_t count, padded;
    uint32_t to_store; /* the outputs that no step has stored */
} stretch;

/* Where a step's results go. A brief value takes one block, which stays in the cache. */
static inline fa_stream target_of(stretch *s, const fa_step *step) {
    const evaluation *e = s->e;
    const int k = step->output;
    if (k != FA_NONE && s->padded == s->count && can_store(e, s->w, k, s->count)) {
        fa_stream target = open_output(e, s->w, k);
        target.uncached &= !(e->reread >> k & 1), s->to_store &= ~(1u << k);
        return target;
    }
    fa_stream target = stream_at(tile_of(e, s->w, step->target), e->call->computing);
    if (step->is_brief) target.data = block_of(e, s->w, step->target);
    target.stays = step->is_brief;
    return target;
}

/* For the later steps. */
static inline void note_place(const stretch *s, const fa_step *step, const fa_stream *target) {
    fa_stream *own = &s->w->slots[step->target];
    own->data = target->data, own->stays = target->stays;
}

static void evaluate_chain(stretch *s, const fa_step *head) {
    const evaluation *e = s->e;
    chain c;
    begin_chain(&c);
    for (const fa_step *step = head; step < head + head->length; step++) {
        if (!(step->serves & e->wanted)) continue;
        add_step(&c, s->w->slots, step, parameters_of(step, e->call));
        if (step->target == FA_PREVIOUS) continue;
        const fa_stream target = target_of(s, step);
        add_store(&c, &target, e->call->computing), note_place(s, step, &target);
    }
    if (c.end != c.links) run_chain(&c, e->kernels, s->padded);
}

void fa_evaluate(const evaluation *e, workspace *w, size_t count) {
    const fa_program *p = e->program;
    for (int k = 0; k < p->input_count; k++)
        if (p->input_serves[k] & e->wanted) open_input(e, w, k, count);
    if (e->where) fa_gather(e->where, w->index, count, w->flag_tile);

    const size_t ragged = ragged_end(e, count);
    stretch s = {e, w, count, ragged ? count - ragged + 2 * e->kernels->lanes : count, e->wanted};
    uintptr_t upcoming[FA_MAX_INPUTS + FA_MAX_OUTPUTS];
    int streams = e->prefetches ? list_upcoming(e, w, count, upcoming) : 0;
    const int share = streams ? (streams - 1) / p->costly_steps + 1 : 0;
    for (const fa_step *step = e->first; step <= e->last; step += step->length) {
        if (step->length > 1) {
            evaluate_chain(&s, step);
        } else if (step->serves & e->wanted) {
            const int own = streams && is_costly(step) ? (share < streams ? share : streams) : 0;
            const fa_target target = {target_of(&s, step), upcoming + (streams -= own), own};
            fa_apply(e->kernels, w->slots, step, &target, parameters_of(step, e->call), s.padded);
            note_place(&s, step, &target.stream);
        }
    }

    FOR_EACH_BIT (k, s.to_store) {
        const fa_stream *result = &w->slots[p->results[k]];
        if (is_next_a_block(e, w, k, count) &&
            needs_no_cast(e->outputs[k].array, e->call->computing))
            fa_move(open_output(e, w, k), *result, count);
        else
            fa_write(&e->outputs[k], w->index, count, e->call->computing, result->data,
                     e->where ? w->flag_tile : NULL);
    }
}
