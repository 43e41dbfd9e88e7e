/* Cuts a batch of rows into panels. What is not already whole vecs of the computing type goes
 * through scratch memory. */
#pragma once
#include "panel.h"

/* Where one line lies in an array: as `runs` runs of `length` values. A row is a single run, and
 * rows abreast have a run for each vec. */
typedef struct {
    const fa_row_array *array;
    size_t first_row, rows;
    char *data;
    ptrdiff_t stride, run_stride;
    size_t length, runs;
} footprint;

INLINE footprint footprint_of(const fa_row_array *array, size_t row, size_t rows, size_t length,
                              bool abreast) {
    char *data = array->data + (ptrdiff_t)row * array->across;
    if (abreast)
        return (footprint){array, row, rows, data, array->across, array->along, rows, length};
    return (footprint){array, row, 1, data, array->along, 0, length, 1};
}

/* Whether each run can be moved with whole vecs. */
INLINE bool is_contiguous(footprint f) {
    return f.array->direct && f.stride == (ptrdiff_t)fa_size_of(f.array->format) &&
           f.length >= LANES;
}

INLINE bool is_ready_made(footprint f) {
    return f.array->format == REAL_FORMAT && is_contiguous(f) && f.length % LANES == 0 &&
           (f.runs == 1 || f.run_stride == sizeof(vec));
}

/* A boolean mask becomes an additive one. */
INLINE vec load_staged(fa_format format, const void *from) {
    return format == FA_KEEP ? where(load_is_false(from), -INF, 0) : load_as(format, from);
}

/* Runs abreast are too many streams for the hardware to follow. */
INLINE void prefetch_later_run(footprint f) {
    if (f.runs > 1) prefetch((uintptr_t)f.data + 2 * LANES * (uintptr_t)f.stride);
}

/* Moves packed runs apart, to whole vecs. Spare lanes repeat a value of the same run, so they take
 * no slow path. */
INLINE void pad_runs(real *values, footprint f) {
    size_t whole = f.length / LANES * LANES, rest = f.length - whole;
    for (size_t run = f.runs; rest && run--;) {
        real last[LANES], *from = values + run * f.length + whole;
        store(last, splat(*from));
        for (size_t lane = 1; lane < rest; lane++) last[lane] = from[lane];
        store(values + run * LANES + whole, load(last));
    }
}

/* The last vec of a contiguous run overlaps the one before it. */
INLINE void gather_line(const fa_row_batch *batch, real *to, footprint f) {
    if (!is_contiguous(f)) {
        batch->read(f.array, f.first_row, f.rows, batch->length, REAL_FORMAT, to);
        pad_runs(to, f);
        return;
    }
    fa_format format = f.array->format;
    size_t size = fa_size_of(format), last = f.length - LANES;
    for (size_t run = 0; run < f.runs; run++, to += LANES, f.data += f.run_stride) {
        size_t i = 0;
        prefetch_later_run(f);
        for (; i < last; i += LANES) store(to + i, load_staged(format, f.data + i * size));
        vec end = load_staged(format, f.data + last * size);
        store(to + i, end);
        store(to + last, end);
    }
}

INLINE void scatter_line(const fa_row_batch *batch, footprint f, real *from) {
    if (!is_contiguous(f)) {
        for (size_t run = 1; f.length < LANES && run < f.runs; run++)
            for (size_t lane = 0; lane < f.length; lane++)
                from[run * f.length + lane] = from[run * LANES + lane];
        batch->write(f.array, f.first_row, f.rows, batch->out_length, REAL_FORMAT, from);
        return;
    }
    fa_format format = f.array->format;
    for (size_t run = 0; run < f.runs; run++, from += LANES, f.data += f.run_stride) {
        prefetch_later_run(f);
        for (size_t i = 0; i < f.length; i += LANES) {
            size_t start = fa_smaller(i, f.length - LANES);
            store_as(format, f.data + start * fa_size_of(format), load(from + start));
        }
    }
}

INLINE buffer in_place(footprint f) {
    return (buffer){(real *)f.data, f.array->across / (ptrdiff_t)sizeof(real)};
}

OUT_OF_LINE void for_each_panel(const fa_row_batch *batch, void (*formula)(const panel *)) {
    size_t length = batch->length;
    bool abreast = batch->abreast;
    size_t end = abreast ? length * LANES : (length + LANES - 1) / LANES * LANES;
    panel p = {.length = length,
               .end = end,
               .filled = abreast ? end : length,
               .abreast = abreast,
               .parameter = batch->parameter,
               .partials = (vec *)batch->partials,
               .work = {(real *)batch->scratch[FA_MAX_ARITY], (ptrdiff_t)end}};
    size_t fitting = FA_PANEL_BYTES / (end * sizeof(real));
    size_t most_rows = abreast || fitting > LANES ? LANES : fitting ? fitting : 1;

    for (size_t row = 0, rows; row < batch->rows; row += rows) {
        rows = fa_smaller(most_rows, batch->rows - row);
        p.count = abreast ? 1 : rows;
        for (int k = 0; k < FA_MAX_ARITY; k++) {
            const fa_row_array *input = &batch->inputs[k];
            if (!input->data || (row && !input->across)) continue; /* absent, or staged already */
            footprint f = footprint_of(input, row, rows, length, abreast);
            if (is_ready_made(f)) {
                p.inputs[k] = in_place(f);
                continue;
            }
            p.inputs[k] = (buffer){(real *)batch->scratch[k], input->across ? (ptrdiff_t)end : 0};
            for (size_t index = 0; index < (input->across ? p.count : 1); index++)
                gather_line(batch, line_start(p.inputs[k], index),
                            footprint_of(input, row + index, rows, length, abreast));
        }
        footprint f = footprint_of(&batch->out, row, rows, batch->out_length, abreast);
        p.out = is_ready_made(f) ? in_place(f) : p.work;
        p.upcoming[0] = batch->inputs[0], p.upcoming[1] = batch->out;
        p.upcoming[0].data +=
            (ptrdiff_t)fa_smaller(row + rows, batch->rows - 1) * batch->inputs[0].across;
        p.upcoming[1].data = f.data;
        formula(&p);
        for (size_t index = 0; index < p.count && !is_ready_made(f); index++)
            scatter_line(batch,
                         footprint_of(&batch->out, row + index, rows, batch->out_length, abreast),
                         line_start(p.work, index));
    }
}
