/* Cuts a batch of rows into panels. What is not already whole vecs of the computing type goes
 * through scratch memory. */
#pragma once
#include "panel.h"

/* Where one line lies in an array: as `runs` runs of `length` values. A row is a single run, and
 * rows abreast have a run for each vec. */
typedef struct {
    char *data;
    ptrdiff_t stride, run_stride;
    size_t length, runs;
    fa_format format;
} footprint;

INLINE footprint footprint_of(const fa_lines *array, size_t row, size_t rows, size_t length,
                              bool abreast) {
    char *data = array->data + (ptrdiff_t)row * array->across;
    if (abreast) return (footprint){data, array->across, array->along, rows, length, array->format};
    return (footprint){data, array->along, 0, length, 1, array->format};
}

INLINE bool is_contiguous(footprint f) {
    return f.stride == (ptrdiff_t)fa_size_of(f.format) && f.length >= LANES;
}

INLINE bool is_ready_made(footprint f) {
    return f.format == REAL_FORMAT && is_contiguous(f) && f.length % LANES == 0 &&
           (f.runs == 1 || f.run_stride == sizeof(vec));
}

/* A boolean mask becomes an additive one. */
INLINE vec load_staged(fa_format format, const void *from) {
    return format == FA_BOOL ? where(load_is_false(from), -INF, 0) : load_as(format, from);
}

/* Runs abreast are too many streams for the hardware to follow. */
INLINE void prefetch_later_run(footprint f) {
    if (f.runs > 1) prefetch((uintptr_t)f.data + 2 * LANES * (uintptr_t)f.stride);
}

/* Spare lanes repeat values of the same run, so they take no slow path. The
 * last vec of a contiguous run overlaps the one before it. */
INLINE void gather_line(real *to, footprint f) {
    ptrdiff_t size = (ptrdiff_t)fa_size_of(f.format);
    for (size_t run = 0; run < f.runs; run++, to += LANES, f.data += f.run_stride) {
        if (is_contiguous(f)) {
            size_t last = f.length - LANES, i = 0;
            prefetch_later_run(f);
            for (; i < last; i += LANES) store(to + i, load_staged(f.format, f.data + i * size));
            vec end = load_staged(f.format, f.data + last * size);
            store(to + i, end);
            store(to + last, end);
            continue;
        }
        for (size_t i = 0; i < f.length; i += LANES) {
            const char *from = f.data + (ptrdiff_t)i * f.stride;
            size_t lanes = fa_smaller(LANES, f.length - i);
            if (lanes < LANES) fa_copy((char *)(to + i), size, from, 0, LANES, size);
            fa_copy((char *)(to + i), size, from, f.stride, lanes, size);
            if (f.format != REAL_FORMAT) store(to + i, load_staged(f.format, to + i));
        }
    }
}

INLINE void scatter_line(footprint f, real *from) {
    ptrdiff_t size = (ptrdiff_t)fa_size_of(f.format);
    for (size_t run = 0; run < f.runs; run++, from += LANES, f.data += f.run_stride) {
        if (is_contiguous(f)) prefetch_later_run(f);
        for (size_t i = 0; i < f.length; i += LANES) {
            if (is_contiguous(f)) {
                size_t start = fa_smaller(i, f.length - LANES);
                store_as(f.format, f.data + start * size, load(from + start));
                continue;
            }
            if (f.format != REAL_FORMAT) store_as(f.format, from + i, load(from + i));
            fa_copy(f.data + (ptrdiff_t)i * f.stride, f.stride, (const char *)(from + i), size,
                    fa_smaller(LANES, f.length - i), size);
        }
    }
}

INLINE lines in_place(footprint f, const fa_lines *array) {
    return (lines){(real *)f.data, array->across / (ptrdiff_t)sizeof(real)};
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
               .work = {(real *)batch->scratch[FA_MAX_INPUTS], (ptrdiff_t)end}};
    size_t fitting = FA_PANEL_BYTES / (end * sizeof(real));
    size_t most_rows = abreast || fitting > LANES ? LANES : fitting ? fitting : 1;

    for (size_t row = 0, rows; row < batch->rows; row += rows) {
        rows = fa_smaller(most_rows, batch->rows - row);
        p.count = abreast ? 1 : rows;
        for (int k = 0; k < FA_MAX_INPUTS; k++) {
            const fa_lines *input = &batch->inputs[k];
            if (!input->data || (row && !input->across)) continue; /* absent, or staged already */
            footprint f = footprint_of(input, row, rows, length, abreast);
            if (is_ready_made(f)) {
                p.inputs[k] = in_place(f, input);
                continue;
            }
            p.inputs[k] = (lines){(real *)batch->scratch[k], input->across ? (ptrdiff_t)end : 0};
            for (size_t index = 0; index < (input->across ? p.count : 1); index++)
                gather_line(line_start(p.inputs[k], index),
                            footprint_of(input, row + index, rows, length, abreast));
        }
        footprint f = footprint_of(&batch->out, row, rows, batch->out_length, abreast);
        p.out = is_ready_made(f) ? in_place(f, &batch->out) : p.work;
        p.upcoming[0] = batch->inputs[0], p.upcoming[1] = batch->out;
        p.upcoming[0].data +=
            (ptrdiff_t)fa_smaller(row + rows, batch->rows - 1) * batch->inputs[0].across;
        p.upcoming[1].data = f.data;
        formula(&p);
        for (size_t index = 0; index < p.count && !is_ready_made(f); index++)
            scatter_line(footprint_of(&batch->out, row + index, rows, batch->out_length, abreast),
                         line_start(p.work, index));
    }
}
