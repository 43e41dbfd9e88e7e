/* The row driver: takes each box of a pass through all its stages while it is in the cache, and
 * shares the boxes among threads. */
#include "rows.h"
#include "panels.h"
#include "pool.h"
#include "scratch.h"
#include "stages.h"
#include <string.h>

/* For a thread's slots, if it can have more than one. */
enum { ROOM_FOR_SLOTS = 64 << 10 };
enum { LEAST_ROOM_FOR_PANELS = 256 << 10 };

typedef struct {
    const fa_pass *pass;
    grid boxes;
    axis_order order;
    stage_plan stages[FA_MAX_STAGES];
    tally tallies[FA_MAX_STAGES];
    int tally_count;
    size_t threads, slots, slot_bytes, totals_bytes;
    /* A thread's memory has the extents that its stages are fitted to, their states, the local
     * arrays and the room to work in. */
    size_t state_offsets[FA_MAX_STAGES], local_offsets[FA_MAX_LOCALS + 1], work_offset,
        thread_bytes;
    char *memory, *first_slot;
    size_t first_box; /* of those that have the slots now */
} job;

#define EACH_STAGE(stage, pass)                                                                    \
    for (const fa_stage *stage = (pass)->stages; stage < (pass)->stages + (pass)->stage_count;     \
         stage++)
#define EACH_ARRAY(array, stage)                                                                   \
    for (const fa_array *array = (stage)->call.arrays;                                             \
         array < (stage)->call.arrays + arrays_of(stage); array++)

static size_t elements_in(const intptr_t *shape, int ndim, uint64_t skipped) {
    size_t count = 1;
    for (int axis = 0; axis < ndim; axis++) count *= skipped >> axis & 1 ? 1 : (size_t)shape[axis];
    return count;
}

static bool has_weights_to_sum(const fa_stage *stage) {
    return !stage->program && sums_weights(stage->row_kernel, &stage->call);
}

static uint64_t reduced_axes(const fa_stage *stage) {
    if (stage->program) return 0;
    return has_weights_to_sum(stage) ? ~stage->call.row_axes : stage->call.row_axes;
}

static bool fills(const fa_array *array, const axis_order *order) {
    for (int k = 0; array->data && k < order->ndim; k++)
        if (!array->strides[order->axes[k]]) return false;
    return array->data;
}

static void follow_largest_array(axis_order *order, const fa_pass *pass) {
    EACH_STAGE(stage, pass) {
        EACH_ARRAY(array, stage) {
            if (!fills(array, order)) continue;
            fa_follow_memory(order, array);
            return;
        }
    }
}

/* Where the innermost axes are short rows, or a few columns, they go outside instead. Programs then
 * get long runs, and row ops find the local arrays as they want them. The shortest rows can be
 * woven and unwoven more quickly than that. */
static void move_short_axes_outward(axis_order *order, const intptr_t *extents, uint64_t row_axes) {
    const axis_order before = *order;
    size_t run = 1;
    int inner = 0;
    for (int k = before.ndim - 1; k >= 0; k--, inner++) {
        if ((row_axes >> before.axes[k] ^ row_axes >> before.axes[before.ndim - 1]) & 1) break;
        run *= (size_t)extents[before.axes[k]];
    }
    const bool are_rows = before.ndim && row_axes >> before.axes[before.ndim - 1] & 1;
    for (int k = 0; are_rows && k < before.ndim - inner; k++)
        if (row_axes >> before.axes[k] & 1) run *= (size_t)extents[before.axes[k]];
    if (run >= FA_SHORT_ROW || (are_rows && is_woven(run))) return;
    if (run * run > element_count(extents, order)) return;
    for (int k = 0; k < before.ndim; k++) order->axes[(k + inner) % before.ndim] = before.axes[k];
}

static size_t cost_of(const fa_stage *stage) {
    const size_t cost =
        stage->program ? stage->program->cost : (size_t)fa_row_info[stage->row_kernel].cost;
    return cost * fa_size_of(stage->call.computing) / 4;
}

/* Those of the local arrays, and of one array that several stages may read. */
static size_t reread_bytes_in_a_row(const fa_pass *pass) {
    const size_t row = elements_in(pass->shape, pass->ndim, ~pass->whole_axes);
    size_t bytes = pass->stage_count > 1 ? row * fa_size_of(pass->stages->call.computing) : 0;
    int counted = 0;
    EACH_STAGE(stage, pass) {
        EACH_ARRAY(array, stage) {
            if (array->local <= counted) continue;
            bytes += fa_size_of(array->format) * (array->reduced ? 1 : row), counted = array->local;
        }
    }
    return bytes;
}

static void cut_boxes(job *j) {
    const fa_pass *pass = j->pass;
    const size_t elements = elements_in(pass->shape, pass->ndim, 0);
    j->order.ndim = 0;
    fa_append_axes(&j->order, &(fa_call){.ndim = pass->ndim, .shape = pass->shape}, UINT64_MAX);
    follow_largest_array(&j->order, pass);

    box_needs needs = {.in_memory = &j->order, .reread_bytes = reread_bytes_in_a_row(pass)};
    uint64_t first_rows = 0;
    size_t cost = 0;
    EACH_STAGE(stage, pass) {
        needs.summed_axes |= reduced_axes(stage) & ~pass->whole_axes;
        needs.sums_in_kernel |= has_weights_to_sum(stage);
        first_rows = first_rows ? first_rows : reduced_axes(stage);
        cost += cost_of(stage) / (elements / elements_in(stage->call.shape, pass->ndim, 0));
    }
    needs.threads = (size_t)fa_threads_for(elements, cost);
    fa_cut_boxes(&j->boxes, pass, &needs);
    j->threads = fa_smaller(needs.threads, j->boxes.count);
    move_short_axes_outward(&j->order, j->boxes.extents, first_rows);
}

static void add_tally(job *j, const fa_stage *stage, const fa_array *result) {
    tally *t = &j->tallies[j->tally_count++];
    *t = (tally){.kernel = stage->row_kernel,
                 .computing = stage->call.computing,
                 .axes = reduced_axes(stage),
                 .shape = stage->call.shape,
                 .result = result,
                 .slot_offset = j->slot_bytes};
    for (int axis = 0; axis < j->pass->ndim; axis++)
        t->axes |= (uint64_t)(t->shape[axis] == 1) << axis;
    t->capacity = rounded_up(elements_in(j->boxes.extents, j->pass->ndim, t->axes), FA_MAX_LANES);
    j->slot_bytes += (size_t)fa_parts_of(t) * t->capacity * fa_size_of(t->computing);
    j->totals_bytes += (size_t)fa_totals_of(t) * t->capacity * sizeof(double);
}

static void add_tallies(job *j, const fa_stage *stage) {
    const fa_array *results = stage->call.arrays + inputs_of(stage);
    if (has_weights_to_sum(stage)) {
        for (int k = 1; k < stage->call.row_outputs; k++)
            if (results[k].data) add_tally(j, stage, &results[k]);
    } else if (j->boxes.in_a_total > 1 && reduced_axes(stage) & ~j->pass->whole_axes) {
        add_tally(j, stage, results);
    }
}

/* Returns where they end. The odd cache line keeps them from competing for the same places. */
static size_t place_locals(job *j, size_t offset) {
    size_t *bytes = j->local_offsets;
    int count = 0;
    EACH_STAGE(stage, j->pass) {
        EACH_ARRAY(array, stage) {
            while (count < array->local) bytes[++count] = 0;
            if (!array->local) continue;
            const uint64_t skipped = array->reduced ? j->pass->whole_axes : 0;
            const size_t own =
                elements_in(j->boxes.extents, j->pass->ndim, skipped) * fa_size_of(array->format);
            bytes[array->local] = fa_larger(bytes[array->local], own);
        }
    }
    for (int k = 1; k <= count; k++) {
        const size_t own = whole_cache_lines(bytes[k]) | FA_CACHE_LINE;
        j->local_offsets[k] = offset, offset += own;
    }
    return offset;
}

/* Returns how much scratch memory it needs. */
static size_t plan(job *j, const fa_pass *pass) {
    j->pass = pass, j->tally_count = 0, j->slot_bytes = j->totals_bytes = 0;
    cut_boxes(j);
    size_t offset = whole_cache_lines((size_t)pass->ndim * sizeof(intptr_t) + 1);
    for (int k = 0; k < pass->stage_count; k++) {
        const int earlier = j->tally_count;
        add_tallies(j, &pass->stages[k]);
        j->stages[k] = (stage_plan){.stage = &pass->stages[k],
                                    .whole_axes = pass->whole_axes,
                                    .order = &j->order,
                                    .elements = elements_in(pass->shape, pass->ndim, 0),
                                    .local_offsets = j->local_offsets,
                                    .tallies = j->tallies + earlier,
                                    .tally_count = j->tally_count - earlier};
        j->state_offsets[k] = offset, offset += fa_state_bytes(&j->stages[k]);
    }
    j->work_offset = place_locals(j, offset);
    j->slots =
        !j->tally_count || j->threads == 1
            ? 1
            : fa_smaller(j->threads * fa_larger(ROOM_FOR_SLOTS / j->slot_bytes, 1), j->boxes.count);

    const size_t taken = j->work_offset - offset + j->slot_bytes + j->totals_bytes;
    size_t work_bytes = 0;
    intptr_t extents[FA_MAX_DIMS];
    for (int k = 0; k < pass->stage_count; k++) {
        j->stages[k].room =
            ROOM_FOR_A_THREAD - fa_smaller(taken, ROOM_FOR_A_THREAD - LEAST_ROOM_FOR_PANELS);
        for (int edges = 0; edges < BOX_SHAPES && fa_box_at_edges(&j->boxes, edges, extents);
             edges++)
            work_bytes = fa_larger(work_bytes, fa_work_bytes(&j->stages[k], extents));
    }
    j->thread_bytes = j->work_offset + work_bytes;
    return j->threads * j->thread_bytes + j->slots * j->slot_bytes + j->totals_bytes;
}

static void run_boxes(void *context, size_t index, size_t end, int thread) {
    const job *j = context;
    char *own = j->memory + (size_t)thread * j->thread_bytes;
    const size_t extent_bytes = (size_t)j->pass->ndim * sizeof(intptr_t);
    bool *is_fitted = (bool *)(own + extent_bytes);
    for (; index < end; index++) {
        box b;
        fa_find_box(&j->boxes, j->first_box + index, &b);
        const bool is_alike = *is_fitted && !memcmp(own, b.extents, extent_bytes);
        if (!is_alike) memcpy(own, b.extents, extent_bytes), *is_fitted = true;
        for (int k = 0; k < j->pass->stage_count; k++) {
            const stage_memory memory = {own + j->state_offsets[k], own, own + j->work_offset};
            if (!is_alike) fa_fit_stage(&j->stages[k], &memory, b.extents);
            fa_run_stage(&j->stages[k], &memory, &b, j->first_slot + index * j->slot_bytes);
        }
    }
}

static void write_totals(const job *j, tally *t, const box *b) {
    const fa_call in_box = {.ndim = j->pass->ndim, .shape = b->extents};
    axis_order kept = {0};
    fa_append_axes(&kept, &in_box, ~t->axes);
    span spans[FA_MAX_DIMS + 1];
    layout to = {.spans = spans};
    fa_lay_out(&to, t->result, b->extents, &kept);
    to.data = corner_of_box(t->result, j->pass->ndim, b);
    fa_write_totals(t, &to, element_count(b->extents, &kept));
}

static void add_up(job *j, size_t index, const char *slot) {
    box b;
    fa_find_box(&j->boxes, index, &b);
    for (tally *t = j->tallies; t < j->tallies + j->tally_count; t++) {
        size_t results = 1, terms = 1;
        for (int axis = 0; axis < j->pass->ndim; axis++)
            *(t->axes >> axis & 1 ? &terms : &results) *=
                t->shape[axis] > 1 ? (size_t)b.extents[axis] : 1;
        fa_add_to_totals(t, slot, results, terms);
        if ((index + 1) % j->boxes.in_a_total == 0) write_totals(j, t, &b);
    }
}

/* In waves of as many boxes as there are slots. */
static void run(job *j, char *scratch) {
    j->memory = carve(&scratch, j->threads * j->thread_bytes);
    j->first_slot = carve(&scratch, j->slots * j->slot_bytes);
    for (tally *t = j->tallies; t < j->tallies + j->tally_count; t++)
        t->totals =
            (double *)carve(&scratch, (size_t)fa_totals_of(t) * t->capacity * sizeof(double));
    for (size_t thread = 0; thread < j->threads; thread++)
        memset(j->memory + thread * j->thread_bytes, 0, j->state_offsets[0]);

    const size_t wave = j->tally_count ? j->slots : j->boxes.count;
    for (j->first_box = 0; j->first_box < j->boxes.count; j->first_box += wave) {
        const size_t count = fa_smaller(wave, j->boxes.count - j->first_box);
        fa_parallel(run_boxes, j, count, 1, (int)j->threads);
        for (size_t k = 0; j->tally_count && k < count; k++)
            add_up(j, j->first_box + k, j->first_slot + k * j->slot_bytes);
    }
}

bool fa_run_passes(const fa_pass *passes, int count) {
    job j;
    size_t bytes = 0;
    for (int k = count - 1; k >= 0; k--) bytes = fa_larger(bytes, plan(&j, &passes[k]));
    char *scratch = fa_take_scratch(bytes);
    if (!scratch) return false;
    for (int k = 0; k < count; k++) {
        if (k) plan(&j, &passes[k]);
        run(&j, scratch);
    }
    fa_return_scratch(scratch);
    return true;
}
