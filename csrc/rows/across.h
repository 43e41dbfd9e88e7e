/* A pass that adds each row's terms to the batch's two sums over rows. The rows are added one by
 * one, in order, so neither the panels nor the orientation changes a bit. */
#pragma once
#include "passes.h"

#define ACROSS_ROWS_PASS(name, term, other)                                                        \
    DEFINE_PASS(name, across, (p, term, other), NOWHERE, {{0}})

/* `low` collects the rounding errors, and is not fed back as in Kahan's step. Over the thousand
 * rows of a chunk that is as accurate, and the NaN error of an infinite sum cannot spoil `high`. */
INLINE pair add_apart(pair sum, vec term) {
    vec high = add(sum.high, term);
    return (pair){high, add(sum.low, sub(term, sub(high, sum.high)))};
}

INLINE pair sum_at(fa_row_sums sums, size_t i) {
    return (pair){load((real *)sums.highs + i), load((real *)sums.lows + i)};
}

INLINE void keep_sum_at(fa_row_sums sums, size_t i, pair sum) {
    store((real *)sums.highs + i, sum.high);
    store((real *)sums.lows + i, sum.low);
}

/* The sum at i, with the terms of some lines added. */
INLINE pair add_down(line *l, size_t first, size_t end, size_t i, fa_row_sums sums,
                     term_function *term) {
    pair sum = sum_at(sums, l->part.start + i);
    for (size_t k = first; k < end; k++) {
        move_to_line(l, k);
        sum = add_apart(sum, term(l, i));
    }
    return sum;
}

INLINE void add_lines(line *l, size_t first, size_t end, fa_row_sums sums, term_function *term) {
    const size_t start = l->part.start, last = l->part.length - LANES;
    pair at_the_end = add_down(l, first, end, last, sums, term);
    for (size_t i = 0; i < last; i += LANES)
        keep_sum_at(sums, start + i, add_down(l, first, end, i, sums, term));
    keep_sum_at(sums, start + last, at_the_end);
}

/* One sum at a time, since two do not fit in AVX2's registers. It stays there for a few lines. */
INLINE void across_each(line l, size_t lines, const panel *p, term_function *term,
                        term_function *other) {
    enum { AT_ONCE = 4 };
    const fa_row_sums first = p->batch->sums[0], second = p->batch->sums[1];
    for (size_t k = 0; k < lines; k += AT_ONCE) {
        const size_t end = fa_smaller(k + AT_ONCE, lines);
        if (first.highs) add_lines(&l, k, end, first, term);
        if (second.highs) add_lines(&l, k, end, second, other);
    }
}

/* Rows abreast are transposed, a square at a time. */
INLINE void add_lanes(const line *l, size_t rows, fa_row_sums sums, term_function *term,
                      real square[LANES][LANES]) {
    for (size_t first = 0; first < l->part.length; first += LANES) {
        for (size_t i = 0; i < fa_smaller(LANES, l->part.length - first); i++) {
            real terms[LANES];
            store(terms, term(l, first + i));
            UNROLLED
            for (size_t row = 0; row < LANES; row++) square[row][i] = terms[row];
        }
        pair sum = sum_at(sums, l->part.start + first);
        for (size_t row = 0; row < rows; row++) sum = add_apart(sum, load(square[row]));
        keep_sum_at(sums, l->part.start + first, sum);
    }
}

INLINE void across_abreast(line l, size_t lines, const panel *p, term_function *term,
                           term_function *other) {
    const fa_row_sums *sums = p->batch->sums;
    real square[LANES][LANES] = {{0}};
    for (size_t k = 0; k < lines; k++) {
        const size_t rows = fa_smaller(LANES, p->rows - k * LANES);
        move_to_line(&l, k);
        if (sums[0].highs) add_lanes(&l, rows, sums[0], term, square);
        if (sums[1].highs) add_lanes(&l, rows, sums[1], other, square);
    }
}
