#include "panels.h"
#include "cast.h"
#include "dispatch.h"
#include "scratch.h"
#include <string.h>

enum { OUT = FA_ROW_OUTPUT, ARRAYS = FA_ROW_ARRAYS };
/* Abreast, a panel needs enough rows to fill its lanes. */
enum { FEWEST_ABREAST = 12 };
/* A strip of fewer columns reads memory in runs that are too short. */
enum { FEWEST_COLUMNS = 128 };
/* Rows that do not run abreast each have a vec of partial sums, which takes room in the cache. */
enum { MOST_OWN_LINES = 32 };
/* A panel's size where there is a choice. Short rows are transposed, which wants the first-level
 * cache. For others it counts more that each panel takes a while to set up. */
enum { SMALL_PANEL = 16 << 10, USUAL_PANEL = 64 << 10 };

static layout rows_abreast(const fa_row_array *array, size_t first, size_t rows, span *spans) {
    layout l = *(const layout *)array->layout;
    l.data = array->data + (ptrdiff_t)first * array->across;
    if (rows == 1) return l;
    spans[0] = (span){rows, array->across};
    memcpy(spans + 1, l.spans, (size_t)l.ndim * sizeof *spans);
    l.spans = spans, l.ndim++, l.is_dense = fa_is_contiguous(array, array->across);
    return l;
}

static void read_rows(const fa_row_array *array, size_t first, size_t rows, size_t start,
                      size_t length, fa_format computing, void *buffer) {
    span spans[FA_MAX_DIMS + 1];
    layout l = rows_abreast(array, first, rows, spans);
    fa_read(&l, rows * start, rows * length, computing, buffer);
}

static void write_rows(const fa_row_array *array, size_t first, size_t rows, size_t start,
                       size_t length, fa_format computing, void *buffer) {
    span spans[FA_MAX_DIMS + 1];
    layout l = rows_abreast(array, first, rows, spans);
    fa_write(&l, rows * start, rows * length, computing, buffer, NULL);
}

/* Fills in array k of the batch, and returns how many of its rows are evenly spaced. */
static size_t describe(panel_plan *plan, int k, const fa_array *array, bool per_row,
                       const fa_call *call) {
    layout *starts = &plan->starts[k], *row = &plan->one_row[k];
    if (!array->data) return SIZE_MAX;
    starts->spans = plan->spans[k], row->spans = plan->spans[k] + plan->across.ndim + 1;
    fa_lay_out(starts, array, call->shape, &plan->across);
    fa_lay_out(row, array, call->shape, per_row ? &(axis_order){0} : &plan->along);
    bool as_it_lies = (array->format == FA_KEEP || needs_no_cast(array, call->computing)) &&
                      !array->swapped && !array->misaligned && row->ndim == 1;
    plan->batch.arrays[k] = (fa_row_array){.data = array->data,
                                           .along = per_row ? 0 : row->spans->stride,
                                           .across = starts->spans->stride,
                                           .format = array->format,
                                           .is_plain = as_it_lies,
                                           .per_row = per_row,
                                           .layout = row};
    return starts->spans->extent;
}

/* Likewise for all, each in the place that kernels.h gives it. */
static size_t describe_all(panel_plan *plan, const fa_kernel_info *info, const fa_call *call) {
    const fa_array *out = &call->arrays[info->arity];
    size_t neighbours = describe(plan, OUT, out, out->reduced, call);
    for (int k = 0; k < info->arity; k++) {
        bool is_dy = info->traits & TAKES_DY && k == info->arity - 1;
        bool is_classes = info->traits & TAKES_CLASSES && k == 1;
        bool per_row = is_classes || (is_dy && info->traits & DY_PER_ROW);
        int place = is_dy ? FA_ROW_DY : is_classes ? FA_ROW_CLASSES : k;
        neighbours = fa_smaller(neighbours, describe(plan, place, &call->arrays[k], per_row, call));
    }
    for (int k = 1; info->arity == 1 && k < call->row_outputs; k++)
        neighbours = fa_smaller(neighbours, describe(plan, k, out + k, true, call));
    return neighbours;
}

/* Rows abreast are staged too where they do not fill their lines. The output is staged in the work
 * buffer. */
static bool needs_buffer(const fa_row_batch *batch, int k, fa_format computing) {
    const fa_row_array *array = &batch->arrays[k];
    return array->data && !array->per_row &&
           (batch->abreast || !fa_needs_no_staging(batch, k, computing));
}

/* Whole rows if they fit. Columns that do not go in wide, short pieces, as they lie in memory. */
static void choose_panel(panel_plan *plan, size_t neighbours, bool columns, size_t buffers,
                         size_t room, fa_format computing) {
    const size_t lanes = fa_kernels_for(computing)->lanes;
    fa_row_batch *b = &plan->batch;
    const size_t size = fa_size_of(computing), unit = b->abreast ? lanes : 1,
                 partials = 3 * FA_PARTIALS_BYTES;
    const size_t shortest = (FA_PIECE_UNIT + FA_SHORT_ROW) * size * buffers + partials;
    size_t widest =
        b->abreast ? fa_smaller(FA_PANEL_WIDTH / size, room / shortest) : MOST_OWN_LINES;
    widest = fa_smaller(widest / unit * unit, rounded_up(neighbours, unit));
    size_t fewest = columns ? fa_smaller(widest, FEWEST_COLUMNS) : unit;
    size_t wanted = (b->abreast && !columns ? SMALL_PANEL : USUAL_PANEL) / size;
    if (b->length <= (room / fewest - partials) / (buffers * size)) {
        b->piece = b->length;
        b->panel_rows = fa_clamped(wanted / b->length / unit * unit, fewest, widest);
    } else {
        b->panel_rows = columns ? widest : 1;
        b->piece = fa_clamped(wanted / b->panel_rows / FA_PIECE_UNIT, 1, SIZE_MAX) * FA_PIECE_UNIT;
    }
    /* The odd cache line keeps the rows from competing for the same places in the cache. */
    size_t longest = fa_smaller(b->length, b->piece + FA_SHORT_ROW) * size;
    b->pitch = (ptrdiff_t)(b->abreast ? longest : whole_cache_lines(longest) | FA_CACHE_LINE);
    plan->buffer_bytes = whole_cache_lines(b->panel_rows * (size_t)b->pitch);
    plan->partials_bytes =
        b->panel_rows * (b->length < FA_SHORT_ROW ? 2 * size : FA_PARTIALS_BYTES);
    plan->partials_bytes = whole_cache_lines(plan->partials_bytes);
    plan->work_bytes =
        FA_ROW_VALUES * FA_PANEL_WIDTH + 3 * plan->partials_bytes + buffers * plan->buffer_bytes;
}

/* So that many rows are evenly spaced, even where the innermost axis has only a few. */
static void move_longest_inward(axis_order *order, const intptr_t *shape) {
    uint8_t *innermost = &order->axes[order->ndim - 1];
    for (uint8_t *axis = order->axes; axis < innermost; axis++) {
        const uint8_t longer = *axis;
        if (shape[longer] > shape[*innermost]) *axis = *innermost, *innermost = longer;
    }
}

void fa_plan_panels(panel_plan *plan, int kernel, const fa_call *call, size_t room) {
    const bool in_order = sums_weights(kernel, call);
    plan->across.ndim = plan->along.ndim = 0;
    fa_append_axes(&plan->across, call, ~call->row_axes);
    fa_append_axes(&plan->along, call, call->row_axes);
    if (!in_order) fa_follow_memory(&plan->across, &call->arrays[0]);
    const size_t rows = element_count(call->shape, &plan->across);
    const size_t length = element_count(call->shape, &plan->along);
    plan->kernel = fa_kernels_for(call->computing)->rows[kernel];
    plan->batch = (fa_row_batch){.rows = rows,
                                 .length = length,
                                 .parameters = call->parameters,
                                 .read = read_rows,
                                 .write = write_rows};

    size_t neighbours = describe_all(plan, &fa_row_info[kernel], call);
    if (length < FA_SHORT_ROW && neighbours < fa_smaller(rows, FA_MAX_LANES) && !in_order) {
        move_longest_inward(&plan->across, call->shape);
        neighbours = describe_all(plan, &fa_row_info[kernel], call);
    }
    const fa_row_array *x = &plan->batch.arrays[0];
    bool columns = neighbours > 1 && distance(x->across) < distance(x->along);
    plan->batch.abreast = length < FA_SHORT_ROW || (columns && neighbours >= FEWEST_ABREAST);
    size_t buffers = 1;
    for (int k = 0; k < OUT; k++)
        buffers += plan->buffered[k] = needs_buffer(&plan->batch, k, call->computing);
    choose_panel(plan, neighbours, columns, buffers, room, call->computing);
}

void fa_walk_panels(panel_plan *plan, char *work) {
    fa_row_batch batch = plan->batch;
    batch.values = carve(&work, FA_ROW_VALUES * FA_PANEL_WIDTH);
    batch.spare = carve(&work, plan->partials_bytes);
    for (int k = 0; k < 2; k++) batch.partials[k] = carve(&work, plan->partials_bytes);
    batch.work = carve(&work, plan->buffer_bytes);
    for (int k = 0; k < OUT; k++)
        if (plan->buffered[k]) batch.arrays[k].scratch = carve(&work, plan->buffer_bytes);
    for (size_t row = 0; row < plan->batch.rows; row += batch.rows) {
        batch.rows = plan->batch.rows - row;
        for (int k = 0; k < ARRAYS; k++) {
            layout *starts = &plan->starts[k];
            if (!batch.arrays[k].data) continue;
            starts->data = starts->array->data;
            batch.arrays[k].data = address_of(starts, row);
            batch.rows = fa_smaller(batch.rows, run_from(starts, row));
        }
        plan->kernel(&batch);
    }
}
