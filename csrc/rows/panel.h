/* What a row op sees: a panel, which is an array of vecs of the computing type.
 *
 * A panel is either one row, running through the lanes, or LANES rows side by side, one to a
 * lane. A formula cannot tell which, because the reductions return each row's result in that
 * row's lanes. So one formula serves long rows, short rows and any axis. */
#pragma once
#include "../kernels.h"
#include "../math/basics.h"
#include "../runtime/copy.h"
#include "../simd/formats.h"

typedef struct {
    size_t length; /* of a row */
    size_t end;    /* of the panel, in reals: a whole number of vecs */
    size_t filled; /* reals before the padding at a row's end; `end` when side by side */
    size_t rows;
    bool side_by_side;
    double parameter;
    const real *inputs[FA_MAX_INPUTS]; /* null if absent */
    real *work;
    real *out; /* may be `work` or an input: write it in the last pass, after reading */
    const char *upcoming; /* the next panel's first input, worth prefetching */
} panel;

#define FOR_EACH_VEC(i, p) for (size_t i = 0, end_ = (p)->end; i < end_; i += LANES)

/* Where the vecs of one operand's panel lie in its array. */
typedef struct {
    char *data;
    ptrdiff_t vec_stride, lane_stride;
    size_t vecs, lanes, last_lanes;
} footprint;

INLINE footprint footprint_of(const panel *p, const fa_lines *lines, size_t row, size_t length) {
    char *data = lines->data + (ptrdiff_t)row * lines->across;
    if (p->side_by_side) return (footprint){data, lines->along, lines->across, length, p->rows, p->rows};
    size_t vecs = (length + LANES - 1) / LANES;
    return (footprint){data, lines->along * LANES, lines->along, vecs, LANES, length - (vecs - 1) * LANES};
}

INLINE bool is_ready_made(footprint f, fa_format format) {
    return format == REAL_FORMAT && f.lane_stride == sizeof(real) && f.vec_stride == sizeof(vec) &&
           f.last_lanes == LANES;
}

/* A boolean mask becomes an additive one. */
INLINE vec load_operand(fa_format format, const void *from) {
    return RARELY(format == FA_BOOL) ? where(load_is_false(from), -INF, 0) : load_as(format, from);
}

/* Spare lanes repeat the first, so they change no maximum and take no slow path. */
OUT_OF_LINE void gather_panel(real *to, footprint f, fa_format format) {
    ptrdiff_t size = (ptrdiff_t)fa_size_of(format);
    for (size_t k = 0; k < f.vecs; k++, to += LANES) {
        const char *from = f.data + (ptrdiff_t)k * f.vec_stride;
        size_t lanes = k + 1 < f.vecs ? f.lanes : f.last_lanes;
        if (lanes < LANES || f.lane_stride != size) {
            if (lanes < LANES) fa_copy((char *)to, size, from, 0, LANES, size);
            fa_copy((char *)to, size, from, f.lane_stride, lanes, size);
            if (format == REAL_FORMAT) continue;
            from = (const char *)to;
        }
        vec x = load_operand(format, from);
        memcpy(to, &x, sizeof x);
    }
}

OUT_OF_LINE void scatter_panel(footprint f, fa_format format, const real *from) {
    ptrdiff_t size = (ptrdiff_t)fa_size_of(format);
    for (size_t k = 0; k < f.vecs; k++, from += LANES) {
        char *to = f.data + (ptrdiff_t)k * f.vec_stride;
        size_t lanes = k + 1 < f.vecs ? f.lanes : f.last_lanes;
        real narrowed[LANES];
        bool whole = lanes == LANES && f.lane_stride == size;
        store_as(format, whole ? to : (char *)narrowed, load(from));
        if (!whole) fa_copy(to, f.lane_stride, (const char *)narrowed, size, lanes, size);
    }
}

OUT_OF_LINE void for_each_panel(const fa_row_batch *batch, void (*formula)(const panel *)) {
    size_t length = batch->length, rows_per_panel = batch->side_by_side ? LANES : 1;
    panel p = {.length = length,
               .end = batch->side_by_side ? length * LANES : (length + LANES - 1) / LANES * LANES,
               .filled = length * rows_per_panel,
               .side_by_side = batch->side_by_side,
               .parameter = batch->parameter,
               .work = (real *)batch->scratch[FA_MAX_INPUTS]};
    for (size_t row = 0; row < batch->rows; row += p.rows) {
        p.rows = fa_smaller(rows_per_panel, batch->rows - row);
        for (int k = 0; k < FA_MAX_INPUTS; k++) {
            const fa_lines *input = &batch->inputs[k];
            if (!input->data || (row && !input->across)) continue; /* absent, or loaded already */
            footprint f = footprint_of(&p, input, row, length);
            bool ready = is_ready_made(f, input->format);
            if (!ready) gather_panel((real *)batch->scratch[k], f, input->format);
            p.inputs[k] = (const real *)(ready ? f.data : batch->scratch[k]);
        }
        size_t next = fa_smaller(row + p.rows, batch->rows - 1);
        p.upcoming = batch->inputs[0].data + (ptrdiff_t)next * batch->inputs[0].across;
        footprint f = footprint_of(&p, &batch->out, row, batch->out_length);
        bool ready = is_ready_made(f, batch->out.format);
        p.out = ready ? (real *)f.data : p.work;
        formula(&p);
        if (!ready) scatter_panel(f, batch->out.format, p.work);
    }
}
