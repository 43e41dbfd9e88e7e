#include "boxes.h"
#include "scratch.h"

/* So many terms are summed in one box. Several local arrays of them fit in the second-level cache.
 */
enum { TERMS = 8192 };
/* Columns go in strips this wide where they can, so that memory is read in long runs. */
enum { STRIP = 512 };
/* For all that a box reads more than once, where there is a choice. */
enum { REREAD_BYTES = 128 << 10 };
/* In elements, for a lone row op whose boxes cannot be as large as they like. */
enum { LARGE_BOX = 1 << 16 };

static axis_order chosen_from(const axis_order *order, uint64_t chosen) {
    axis_order some = {0};
    for (int k = 0; k < order->ndim; k++)
        if (chosen >> order->axes[k] & 1) some.axes[some.ndim++] = order->axes[k];
    return some;
}

/* Whole blocks of a chain. An odd number of them keeps the lines of a local array from competing
 * for the same places in the cache. */
static size_t convenient(size_t count) {
    enum { BLOCK = 2 * FA_MAX_LANES };
    if (count > STRIP) return ((count / BLOCK - 1) | 1) * BLOCK;
    return count < FA_MAX_LANES ? count : count / FA_MAX_LANES * FA_MAX_LANES;
}

/* Gives a box about so many elements of these axes, from the innermost out, and returns how many.
 */
static size_t take(grid *g, const axis_order *axes, size_t wanted) {
    size_t taken = 1;
    int k = axes->ndim;
    for (; k && (size_t)g->shape[axes->axes[k - 1]] <= (wanted + wanted / 2) / taken; k--)
        taken *= (size_t)g->shape[axes->axes[k - 1]];
    for (int outer = 0; outer < k; outer++) {
        const uint8_t axis = axes->axes[outer];
        const size_t extent = outer < k - 1 ? 1 : convenient(fa_larger(wanted / taken, 1));
        g->extents[axis] = (intptr_t)extent, taken *= extent;
        g->cut.axes[g->cut.ndim++] = axis;
    }
    return taken;
}

/* Fewer where a box needs several columns to read memory in long runs, if that is in C's order. */
static size_t terms_for(const grid *g, const box_needs *needs, uint64_t free_axes, size_t row) {
    /* rows/across.h adds up a thousand rows at most. */
    if (needs->sums_in_kernel) return fa_clamped(LARGE_BOX / row, FA_MAX_LANES, 1024);
    size_t columns = 1, run = 1;
    for (int axis = g->ndim - 1; axis >= 0; run *= (size_t)g->shape[axis--]) {
        if (!(free_axes >> axis & 1) || g->shape[axis] == 1) continue;
        if (run > STRIP && columns == 1) return fa_smaller(run, TERMS) / row; /* not two runs */
        if (run < STRIP) columns *= fa_smaller((size_t)g->shape[axis], (STRIP - 1) / run + 1);
    }
    return TERMS / row / columns;
}

/* A slice is a box's part for one index along the other axes. */
typedef struct {
    size_t count, elements, reread_bytes;
    bool are_columns;
} slices;

static size_t slices_in_a_box(slices all, const box_needs *needs, bool are_summed) {
    enum { BOXES_FOR_A_THREAD = 16 };
    size_t wanted = all.count, widest = STRIP;
    if (all.reread_bytes) {
        wanted = fa_larger(REREAD_BYTES / all.reread_bytes, TERMS / 2 / all.elements);
        widest = fa_smaller(STRIP, ROOM_FOR_A_THREAD / 2 / all.reread_bytes);
    } else if (are_summed || all.elements < FA_SHORT_ROW) {
        wanted = LARGE_BOX / (are_summed ? 1 : 4) / all.elements;
    }
    if (needs->threads > 1 && !are_summed) {
        const size_t share = all.count / needs->threads;
        wanted = fa_smaller(wanted, share / (all.reread_bytes ? 1 : BOXES_FOR_A_THREAD));
        widest = fa_smaller(widest, rounded_up(share, FA_MAX_LANES));
    }
    return fa_larger(fa_larger(wanted, 1), all.are_columns ? widest : 1);
}

static size_t boxes_along(const grid *g, int axis) {
    return (size_t)((g->shape[axis] - 1) / g->extents[axis] + 1);
}

void fa_cut_boxes(grid *g, const fa_pass *pass, const box_needs *needs) {
    const uint64_t free_axes = ~pass->whole_axes & ~needs->summed_axes;
    const axis_order *in_memory = needs->in_memory;
    const axis_order whole = chosen_from(in_memory, pass->whole_axes);
    const axis_order others = chosen_from(in_memory, free_axes);
    axis_order summed = {0};
    fa_append_axes(&summed, &(fa_call){.ndim = pass->ndim, .shape = pass->shape},
                   needs->summed_axes);

    g->ndim = pass->ndim, g->shape = pass->shape, g->cut.ndim = 0;
    for (int axis = 0; axis < g->ndim; axis++) g->extents[axis] = g->shape[axis];
    const size_t row = element_count(g->shape, &whole);
    const size_t rows = summed.ndim ? take(g, &summed, terms_for(g, needs, free_axes, row)) : 1;
    const axis_order cut_sums = g->cut;
    g->cut.ndim = 0;
    if (others.ndim) {
        const slices all = {element_count(g->shape, &others), rows * row,
                            rows * needs->reread_bytes,
                            free_axes >> in_memory->axes[in_memory->ndim - 1] & 1};
        take(g, &others, slices_in_a_box(all, needs, cut_sums.ndim));
    }
    g->count = g->in_a_total = 1;
    for (int k = 0; k < cut_sums.ndim; k++) {
        g->cut.axes[g->cut.ndim++] = cut_sums.axes[k];
        g->in_a_total *= boxes_along(g, cut_sums.axes[k]);
    }
    for (int k = 0; k < g->cut.ndim; k++) g->count *= boxes_along(g, g->cut.axes[k]);
}

void fa_find_box(const grid *g, size_t index, box *b) {
    for (int axis = 0; axis < g->ndim; axis++)
        b->starts[axis] = 0, b->extents[axis] = g->extents[axis];
    for (int k = g->cut.ndim - 1; k >= 0; k--) {
        const int axis = g->cut.axes[k];
        const size_t count = boxes_along(g, axis);
        b->starts[axis] = (intptr_t)(index % count) * g->extents[axis];
        if (index % count == count - 1) b->extents[axis] = g->shape[axis] - b->starts[axis];
        index /= count;
    }
}

bool fa_box_at_edges(const grid *g, int edges, intptr_t *extents) {
    for (int axis = 0; axis < g->ndim; axis++) {
        const intptr_t rest =
            g->extents[axis] < g->shape[axis] ? g->shape[axis] % g->extents[axis] : 0;
        extents[axis] = rest && edges & 1 ? rest : g->extents[axis];
        if (rest) edges >>= 1;
    }
    return !edges;
}
