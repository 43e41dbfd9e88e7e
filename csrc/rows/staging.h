/* Moves a piece of a panel between an array and scratch memory. */
#pragma once
#include "panel.h"

extern const fa_moves OWN_NAME(fa_moves);

INLINE char *corner_of(const fa_row_array *array, size_t row, size_t element) {
    return array->data + (ptrdiff_t)row * array->across + (ptrdiff_t)element * array->along;
}

/* Some rows of an array, and the buffer that stands for a piece of them. */
typedef struct {
    const fa_row_batch *batch;
    const fa_row_array *array;
    size_t first_row, rows, start, length;
    buffer lines;
} transfer;

/* A boolean mask becomes an additive one. */
INLINE void move_vec(fa_format format, char *spread, real *staged, bool inward) {
    if (!inward)
        store_as(format, spread, load(staged));
    else if (format == FA_KEEP)
        store(staged, where(load_is_false((uint8_t *)spread), -INF, 0));
    else
        store(staged, load_as(format, spread));
}

/* At least a vec of consecutive values. The last vec overlaps the one before. */
INLINE void move_run(fa_format format, char *spread, real *staged, size_t count, bool inward) {
    const size_t size = fa_size_of(format), last = count - LANES;
    for (size_t i = 0; i < last; i += LANES)
        move_vec(format, spread + i * size, staged + i, inward);
    move_vec(format, spread + last * size, staged + last, inward);
}

INLINE void move_any_layout(transfer t, size_t row, size_t rows, char *staged, bool inward) {
    (inward ? t.batch->read : t.batch->write)(t.array, t.first_row + row, rows, t.start, t.length,
                                              REAL_FORMAT, staged);
}

INLINE void move_each(transfer t, bool inward) {
    for (size_t row = 0; row < t.rows; row++) {
        char *staged = address_in(t.lines, row, 0);
        if (fa_is_contiguous(t.array, t.array->along))
            move_run(t.array->format, corner_of(t.array, t.first_row + row, t.start),
                     (real *)staged, t.length, inward);
        else
            move_any_layout(t, row, 1, staged, inward);
    }
}

/* Spare lanes get an ordinary value, so that they take no slow path. */
INLINE void fill_spare_lanes(real *staged, size_t rows, real first) {
    if (rows % LANES) store(staged + rows / LANES * LANES, splat(first));
}

/* Rows with gaps between them are first brought together, some at a time. */
OUT_OF_LINE void move_woven(transfer t, char *spread, bool inward) {
    enum { AT_A_TIME = 128 };
    real together[AT_A_TIME * FA_MOST_WAYS];
    const fa_moves *moves = &OWN_NAME(fa_moves);
    const fa_runs packed = {(char *)together, sizeof(real), (ptrdiff_t)(t.length * sizeof(real))};
    const bool has_gaps = t.array->across != packed.pitch;
    for (size_t row = 0, rows; row < t.rows; row += rows) {
        rows = has_gaps ? fa_smaller(t.rows - row, AT_A_TIME) : t.rows;
        const fa_runs own = {spread + (ptrdiff_t)row * t.array->across, sizeof(real),
                             t.array->across};
        if (has_gaps && inward) moves->copy(&packed, &own, rows, t.length, sizeof(real));
        (inward ? moves->unweave : moves->weave)(has_gaps ? packed.data : own.data,
                                                 t.lines.start + row * sizeof(real), t.lines.stride,
                                                 rows, t.length, sizeof(real));
        if (has_gaps && !inward) moves->copy(&own, &packed, rows, t.length, sizeof(real));
    }
}

INLINE void move_abreast(transfer t, bool inward) {
    const fa_row_array array = *t.array;
    const size_t rows = t.rows, packed = rows * sizeof(real);
    char *spread = corner_of(&array, t.first_row, t.start);
    const bool is_real = array.is_plain && array.format == REAL_FORMAT;
    if (is_real && is_woven(t.length) && array.along == sizeof(real)) {
        for (size_t i = 0; inward && i < t.length; i++)
            fill_spare_lanes((real *)address_in(t.lines, 0, i), rows, ((real *)spread)[i]);
        move_woven(t, spread, inward);
    } else if (is_real) {
        for (size_t i = 0; i < t.length; i++, spread += i < t.length ? array.along : 0) {
            real *staged = (real *)address_in(t.lines, 0, i);
            if (inward) fill_spare_lanes(staged, rows, *(real *)spread);
            if (array.across == sizeof(real)) {
                memcpy(inward ? (char *)staged : spread, inward ? spread : (char *)staged, packed);
                continue;
            }
            UNROLLED
            for (size_t row = 0; row < rows; row++) {
                real *own = (real *)(spread + (ptrdiff_t)row * array.across);
                *(inward ? staged + row : own) = *(inward ? own : staged + row);
            }
        }
    } else if (fa_is_contiguous(&array, array.across) && rows >= LANES) {
        for (size_t i = 0; i < t.length; i++) {
            real *staged = (real *)address_in(t.lines, 0, i);
            if (inward) fill_spare_lanes(staged, rows, 0);
            move_run(array.format, spread + (ptrdiff_t)i * array.along, staged, rows, inward);
        }
    } else { /* The runtime packs the values, which then move apart to whole vecs. */
        for (size_t i = 1; !inward && rows % LANES && i < t.length; i++)
            memmove(t.lines.start + i * packed, address_in(t.lines, 0, i), packed);
        move_any_layout(t, 0, rows, t.lines.start, inward);
        for (size_t i = t.length; inward && rows % LANES && i--;) {
            real *staged = memmove(address_in(t.lines, 0, i), t.lines.start + i * packed, packed);
            for (size_t row = rows; row % LANES; row++) staged[row] = *staged;
        }
    }
}

OUT_OF_LINE void stage(const transfer *t) {
    t->batch->abreast ? move_abreast(*t, true) : move_each(*t, true);
}

OUT_OF_LINE void unstage(const transfer *t) {
    t->batch->abreast ? move_abreast(*t, false) : move_each(*t, false);
}
