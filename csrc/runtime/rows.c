/* The entry for row ops: picks the panels' orientation and size, and shares the rows among
 * threads. */
#include "rows.h"
#include "cast.h"
#include "dispatch.h"
#include "pool.h"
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
    l.spans = spans, l.ndim++;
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
static size_t describe(row_job *job, int k, const fa_array *array, bool per_row,
                       const fa_call *call) {
    layout *starts = &job->starts[k], *row = &job->one_row[k];
    if (!array->data) return SIZE_MAX;
    starts->spans = job->spans[k], row->spans = job->spans[k] + job->across.ndim + 1;
    fa_lay_out(starts, array, call->shape, &job->across);
    fa_lay_out(row, array, call->shape, per_row ? &(axis_order){0} : &job->along);
    bool direct = (array->format == FA_KEEP || needs_no_cast(array, call->computing)) &&
                  !array->swapped && !array->misaligned && row->ndim == 1;
    job->batch.arrays[k] = (fa_row_array){.data = array->data,
                                          .along = per_row ? 0 : row->spans->stride,
                                          .across = starts->spans->stride,
                                          .format = array->format,
                                          .direct = direct,
                                          .per_row = per_row,
                                          .layout = row};
    return starts->spans->extent;
}

/* Likewise for all, each in the place that kernels.h gives it. */
static size_t describe_all(row_job *job, const fa_kernel_info *info, const fa_call *call) {
    const fa_array *out = &call->arrays[info->arity];
    size_t neighbours = describe(job, OUT, out, out->reduced, call);
    for (int k = 0; k < info->arity; k++) {
        bool is_dy = info->traits & TAKES_DY && k == info->arity - 1;
        bool is_classes = info->traits & TAKES_CLASSES && k == 1;
        bool per_row = is_classes || (is_dy && info->traits & DY_PER_ROW);
        int place = is_dy ? FA_ROW_DY : is_classes ? FA_ROW_CLASSES : k;
        neighbours = fa_smaller(neighbours, describe(job, place, &call->arrays[k], per_row, call));
    }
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
static void choose_panel(row_job *job, size_t neighbours, bool columns, size_t buffers, size_t room,
                         size_t lanes) {
    fa_row_batch *b = &job->batch;
    const size_t size = job->size, unit = b->abreast ? lanes : 1, partials = 3 * FA_PARTIALS_BYTES;
    const size_t shortest = (FA_PIECE_UNIT + FA_SHORT_ROW) * size * buffers + partials;
    size_t widest =
        b->abreast ? fa_smaller(FA_PANEL_WIDTH / size, room / shortest) : MOST_OWN_LINES;
    widest = fa_smaller(widest / unit * unit, rounded_up(neighbours, unit));
    size_t fewest = columns ? fa_smaller(widest, FEWEST_COLUMNS) : unit;
    size_t wanted = (b->abreast && !columns ? SMALL_PANEL : USUAL_PANEL) / size;
    if (b->length <= (room / fewest - partials) / (buffers * size)) {
        b->piece = b->length;
        b->panel_rows = within(wanted / b->length / unit * unit, fewest, widest);
    } else {
        b->panel_rows = columns ? widest : 1;
        b->piece = within(wanted / b->panel_rows / FA_PIECE_UNIT, 1, SIZE_MAX) * FA_PIECE_UNIT;
    }
    /* The odd cache line keeps the rows from competing for the same places in the cache. */
    size_t longest = fa_smaller(b->length, b->piece + FA_SHORT_ROW) * size;
    b->pitch = (ptrdiff_t)(b->abreast ? longest : whole_cache_lines(longest) | FA_CACHE_LINE);
    job->buffer_bytes = whole_cache_lines(b->panel_rows * (size_t)b->pitch);
    job->partials_bytes = b->panel_rows * (b->length < FA_SHORT_ROW ? 2 * size : FA_PARTIALS_BYTES);
    job->partials_bytes = whole_cache_lines(job->partials_bytes);
    job->thread_bytes =
        FA_ROW_VALUES * FA_PANEL_WIDTH + 3 * job->partials_bytes + buffers * job->buffer_bytes;
}

void fa_plan_rows(row_job *job, int kernel, const fa_call *call, bool in_order, size_t room) {
    const fa_kernels *kernels = fa_kernels_for(call->computing);
    job->across.ndim = job->along.ndim = 0;
    fa_append_axes(&job->across, call, ~call->row_axes);
    fa_append_axes(&job->along, call, call->row_axes);
    if (!in_order) fa_follow_memory(&job->across, &call->arrays[0]);
    const size_t rows = element_count(call->shape, &job->across);
    const size_t length = element_count(call->shape, &job->along);
    job->kernel = kernels->rows[kernel], job->size = fa_size_of(call->computing);
    job->batch = (fa_row_batch){.rows = rows,
                                .length = length,
                                .parameters = call->parameters,
                                .read = read_rows,
                                .write = write_rows};

    size_t neighbours = describe_all(job, &fa_row_info[kernel], call);
    const fa_row_array *x = &job->batch.arrays[0];
    bool columns = neighbours > 1 && distance(x->across) < distance(x->along);
    job->batch.abreast = length < FA_SHORT_ROW || (columns && neighbours >= FEWEST_ABREAST);
    size_t buffers = 1;
    for (int k = 0; k < OUT; k++)
        buffers += job->buffered[k] = needs_buffer(&job->batch, k, call->computing);
    choose_panel(job, neighbours, columns, buffers, room, kernels->lanes);

    /* Threads that share columns each take wide strips, so that their reads stay long. */
    size_t threads =
        (size_t)fa_threads_for(rows * length, fa_row_info[kernel].cost * job->size / 4);
    size_t share = rounded_up((rows - 1) / threads + 1, kernels->lanes);
    job->grain = job->batch.abreast ? fa_smaller(job->batch.panel_rows, share) : 1;
    job->threads = fa_smaller(threads, (rows - 1) / job->grain + 1);
}

void fa_walk_rows(const row_job *job, size_t row, size_t end, int thread, const fa_row_sums *sums) {
    fa_row_batch batch = job->batch;
    char *memory = job->scratch + (size_t)thread * job->thread_bytes;
    batch.values = carve(&memory, FA_ROW_VALUES * FA_PANEL_WIDTH);
    batch.spare = carve(&memory, job->partials_bytes);
    for (int k = 0; k < 2; k++) batch.partials[k] = carve(&memory, job->partials_bytes);
    batch.work = carve(&memory, job->buffer_bytes);
    for (int k = 0; k < OUT; k++)
        if (job->buffered[k]) batch.arrays[k].scratch = carve(&memory, job->buffer_bytes);
    for (int k = 0; sums && k < 2; k++) batch.sums[k] = sums[k];
    for (; row < end; row += batch.rows) {
        batch.rows = end - row;
        for (int k = 0; k < ARRAYS; k++) {
            if (!batch.arrays[k].data) continue;
            batch.arrays[k].data = address_of(&job->starts[k], row);
            batch.rows = fa_smaller(batch.rows, run_from(&job->starts[k], row));
        }
        for (int k = 0; k < FA_STATISTICS && job->batch.statistics[0]; k++)
            batch.statistics[k] = job->batch.statistics[k] + row * job->size;
        job->kernel(&batch);
    }
}

static void walk_share(void *job, size_t row, size_t end, int thread) {
    fa_walk_rows(job, row, end, thread, NULL);
}

void fa_walk_all_rows(row_job *job) {
    fa_parallel(walk_share, job, job->batch.rows, job->grain, (int)job->threads);
}

bool fa_run_rows(int kernel, const fa_call *call) {
    row_job job;
    if (fa_has_weights_to_sum(kernel, call)) return fa_run_with_weights(&job, kernel, call);
    fa_plan_rows(&job, kernel, call, false, ROOM_FOR_A_THREAD);
    job.scratch = fa_take_scratch(job.threads * job.thread_bytes);
    if (!job.scratch) return false;
    fa_walk_all_rows(&job);
    fa_return_scratch(job.scratch);
    return true;
}
