/* Moves a piece of a panel between an array and scratch memory, in the order of the array. */
#pragma once
#include "panel.h"

INLINE char *corner_of(const fa_row_array *array, size_t row, size_t element) {
    return array->data + (ptrdiff_t)row * array->across + (ptrdiff_t)element * array->along;
}

/* A boolean mask becomes an additive one. */
INLINE vec load_staged(fa_format format, const void *from) {
    return format == FA_KEEP ? where(load_is_false(from), -INF, 0) : load_as(format, from);
}

INLINE void move_vec(fa_format format, char *spread, real *staged, bool inward) {
    if (inward)
        store(staged, load_staged(format, spread));
    else
        store_as(format, spread, load(staged));
}

/* Some rows of an array, and the lines that stand for a piece of them. */
typedef struct {
    const fa_row_batch *batch;
    const fa_row_array *array;
    size_t first_row, rows, start, length;
    buffer lines;
} transfer;

INLINE void move_any_layout(transfer t, size_t row, size_t rows, real *staged, bool inward) {
    (inward ? t.batch->read : t.batch->write)(t.array, t.first_row + row, rows, t.start, t.length,
                                              REAL_FORMAT, staged);
}

INLINE void move_own_lines(transfer t, bool inward) {
    const fa_format format = t.array->format;
    const size_t size = fa_size_of(format), last = t.length - LANES;
    for (size_t row = 0; row < t.rows; row++) {
        real *staged = line_start(t.lines, row);
        if (!fa_is_contiguous(t.array, t.array->along)) {
            move_any_layout(t, row, 1, staged, inward);
            continue;
        }
        char *spread = corner_of(t.array, t.first_row + row, t.start);
        for (size_t i = 0; i < last; i += LANES)
            move_vec(format, spread + i * size, staged + i, inward);
        move_vec(format, spread + last * size, staged + last, inward);
    }
}

/* Neighbouring rows that fill whole lines: each element of theirs is one run of memory. Runs are
 * too many streams for the hardware to follow, so a later one is asked for. */
INLINE void move_runs(transfer t, size_t lines, bool inward) {
    enum { RUNS_AHEAD = 4 };
    const fa_format format = t.array->format;
    const ptrdiff_t along = t.array->along;
    const size_t vec_bytes = LANES * fa_size_of(format);
    char *run = corner_of(t.array, t.first_row, t.start);
    for (size_t i = 0; i < t.length; i++) {
        for (size_t k = 0; k < lines; k++) {
            char *spread = run + (ptrdiff_t)i * along + k * vec_bytes;
            prefetch((uintptr_t)spread + RUNS_AHEAD * (uintptr_t)along);
            move_vec(format, spread, (real *)line_start(t.lines, k) + i * LANES, inward);
        }
    }
}

/* One line of rows abreast, a value at a time. Spare lanes repeat the first row, so that they take
 * no slow path. */
INLINE void move_lanes(transfer t, size_t row, real *staged, bool inward) {
    const size_t rows = fa_smaller(LANES, t.rows - row);
    if (t.array->direct && t.array->format == REAL_FORMAT) {
        const ptrdiff_t across = t.array->across, along = t.array->along;
        char *corner = corner_of(t.array, t.first_row + row, t.start);
        for (size_t i = 0; i < t.length; i++, staged += LANES) {
            char *spread = corner + (ptrdiff_t)i * along;
            if (inward && rows < LANES) store(staged, splat(*(real *)spread));
            UNROLLED
            for (size_t lane = 0; lane < rows; lane++) {
                real *own = (real *)(spread + (ptrdiff_t)lane * across);
                *(inward ? staged + lane : own) = *(inward ? own : staged + lane);
            }
        }
        return;
    }
    for (size_t i = 1; !inward && rows < LANES && i < t.length; i++)
        memmove(staged + i * rows, staged + i * LANES, rows * sizeof(real));
    move_any_layout(t, row, rows, staged, inward);
    for (size_t i = t.length; inward && rows < LANES && i--;) {
        real lanes[LANES];
        store(lanes, splat(staged[i * rows]));
        memcpy(lanes, staged + i * rows, rows * sizeof(real));
        store(staged + i * LANES, load(lanes));
    }
}

INLINE void move(transfer t, bool inward) {
    if (!t.batch->abreast) {
        move_own_lines(t, inward);
        return;
    }
    size_t done = fa_is_contiguous(t.array, t.array->across) ? t.rows / LANES : 0;
    if (done) move_runs(t, done, inward);
    for (; done * LANES < t.rows; done++)
        move_lanes(t, done * LANES, line_start(t.lines, done), inward);
}

OUT_OF_LINE void stage(const transfer *t) { move(*t, true); }
OUT_OF_LINE void unstage(const transfer *t) { move(*t, false); }
