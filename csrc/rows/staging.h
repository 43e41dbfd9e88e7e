/* Cuts a batch of rows into panels. What is not already whole vecs of the computing type goes
 * through scratch memory. */
#pragma once
#include "panel.h"

/* Where the vecs of one line lie in an array. */
typedef struct {
    char *data;
    ptrdiff_t vec_stride, lane_stride;
    size_t vecs, lanes, last_lanes;
    fa_format format;
} footprint;

INLINE footprint footprint_of(const fa_lines *array, size_t row, size_t rows, size_t length,
                              bool abreast) {
    char *data = array->data + (ptrdiff_t)row * array->across;
    if (abreast)
        return (footprint){data, array->along, array->across, length, rows, rows, array->format};
    size_t vecs = (length + LANES - 1) / LANES;
    return (footprint){data,  array->along * LANES,        array->along, vecs,
                       LANES, length - (vecs - 1) * LANES, array->format};
}

INLINE bool is_ready_made(footprint f) {
    return f.format == REAL_FORMAT && f.lane_stride == sizeof(real) &&
           f.vec_stride == sizeof(vec) && f.last_lanes == LANES;
}

/* Spare lanes repeat the first, so they change no maximum and take no slow path. A boolean mask
 * becomes an additive one. */
OUT_OF_LINE void gather_line(real *to, footprint f) {
    ptrdiff_t size = (ptrdiff_t)fa_size_of(f.format);
    for (size_t k = 0; k < f.vecs; k++, to += LANES) {
        const char *from = f.data + (ptrdiff_t)k * f.vec_stride;
        size_t lanes = k + 1 < f.vecs ? f.lanes : f.last_lanes;
        if (lanes < LANES || f.lane_stride != size) {
            if (lanes < LANES) fa_copy((char *)to, size, from, 0, LANES, size);
            fa_copy((char *)to, size, from, f.lane_stride, lanes, size);
            if (f.format == REAL_FORMAT) continue;
            from = (const char *)to;
        }
        store(to, f.format == FA_BOOL ? where(load_is_false((const uint8_t *)from), -INF, 0)
                                      : load_as(f.format, from));
    }
}

OUT_OF_LINE void scatter_line(footprint f, real *from) {
    ptrdiff_t size = (ptrdiff_t)fa_size_of(f.format);
    for (size_t k = 0; k < f.vecs; k++, from += LANES) {
        char *to = f.data + (ptrdiff_t)k * f.vec_stride;
        size_t lanes = k + 1 < f.vecs ? f.lanes : f.last_lanes;
        bool whole = lanes == LANES && f.lane_stride == size;
        if (whole || f.format != REAL_FORMAT)
            store_as(f.format, whole ? to : (char *)from, load(from));
        if (!whole) fa_copy(to, f.lane_stride, (const char *)from, size, lanes, size);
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
        formula(&p);
        for (size_t index = 0; index < p.count && !is_ready_made(f); index++)
            scatter_line(footprint_of(&batch->out, row + index, rows, batch->out_length, abreast),
                         line_start(p.work, index));
    }
}
