/* Sums and maxima over a panel's rows.
 *
 * A sum's order is fixed by the row's length alone: element k goes to partial sum k mod
 * PARTIALS, which is compensated, and the partial sums are then folded in halves. Neither the
 * vector width nor the panel's orientation changes a bit of it. Short rows always run abreast,
 * and make do with one partial sum. */
#pragma once
#include "panel.h"

enum { PARTIALS = FA_MAX_LANES * 4 / sizeof(real) };

typedef enum {
    FINITE_TERMS,   /* an infinite sum may come back as NaN */
    POSITIVE_TERMS, /* likewise; the fold is exact, which softmax and the norms need */
    ANY_TERMS,
    WHOLE_TERMS, /* a count, which needs no compensation */
} term_kind;

/* Kahan's step. `low` holds what `high` has lost. */
INLINE pair compensated_add(pair sum, vec term, term_kind kind) {
    if (kind == WHOLE_TERMS) return (pair){add(sum.high, term), sum.low};
    vec corrected = add(term, sum.low), high = add(sum.high, corrected);
    vec low = sub(corrected, sub(high, sum.high));
    return (pair){high, kind == ANY_TERMS ? zero_where(beyond(low, LARGEST), low) : low};
}

INLINE mask lanes_from(size_t first) {
    static const real indices[FA_MAX_LANES] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                               11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                               22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    return greater_equal(load(indices), (real)(int)first);
}

/* Compensation takes four dependent additions, so terms are first added plainly in threes. Every
 * partial sum takes the same number of steps, whether or not the last has a term for it. */
INLINE pair partial_sum(const line *l, size_t offset, size_t stride, size_t filled,
                        term_function *term, term_kind kind) {
    pair sum = {splat(0), splat(0)};
    size_t i = offset;
    for (; i + 3 * stride <= filled + offset; i += 3 * stride) {
        vec terms = term(l, i);
        terms = add(terms, term(l, i + stride));
        sum = compensated_add(sum, add(terms, term(l, i + 2 * stride)), kind);
    }
    if (i == filled + offset) return sum;
    bool first = i == offset;
    vec terms = splat(0);
    for (; i < filled; i += stride) {
        vec value = term(l, i);
        terms = add(terms, i + LANES > filled ? zero_where(lanes_from(filled - i), value) : value);
    }
    return first ? (pair){terms, sum.low} : compensated_add(sum, terms, kind);
}

INLINE vec fold(vec *partials, size_t count, bool abreast) {
    for (size_t half = PARTIALS / 2; count > 1; count = fa_smaller(count, half), half /= 2)
        for (size_t k = half; k < count; k++)
            partials[k - half] = add(partials[k - half], partials[k]);
    return abreast ? partials[0] : splat(sum_of_lanes(partials[0]));
}

/* Folding the partial sums plainly costs up to half an ULP at each of five levels. For positive
 * terms that is avoided as follows.
 *
 * Let T be twice the plain total, so that no partial sum s exceeds it. Then upper = (s + T) - T is
 * s rounded to a multiple of T's last place, and both that subtraction and s - upper are exact.
 * Any sum of the uppers is such a multiple too, and is below T, so it is a float: they add up with
 * no error. What remains of each is at most an ULP of T, so the errors in adding those up are some
 * 2^-20 of an ULP. Only the last addition rounds. */
INLINE vec line_sum(const line *l, size_t filled, term_function *term, term_kind kind,
                    bool abreast) {
    if (abreast && filled < FA_SHORT_ROW * LANES)
        return partial_sum(l, 0, LANES, filled, term, kind).high;
    const size_t ways = abreast ? PARTIALS : PARTIALS / LANES;
    size_t count = 0;
    vec few[3 * PARTIALS / LANES];
    vec *rough = abreast ? l->partials : few, *upper = rough + ways, *lower = upper + ways;
    do {
        pair sum = partial_sum(l, count * LANES, ways * LANES, filled, term, kind);
        rough[count] = sum.high;
        if (kind == POSITIVE_TERMS) upper[count] = sum.high, lower[count] = sum.low;
    } while (++count < ways && count * LANES < filled);
    vec total = fold(rough, count, abreast);
    if (kind != POSITIVE_TERMS) return total;
    total = add(total, total);
    for (size_t k = 0; k < count; k++) {
        vec whole = upper[k];
        upper[k] = sub(add(whole, total), total);
        lower[k] = add(lower[k], sub(whole, upper[k]));
    }
    return add(fold(upper, count, abreast), fold(lower, count, abreast));
}

INLINE vec line_max(const line *l, size_t filled, term_function *term, bool abreast) {
    vec largest = splat(-INF);
    size_t i = 0;
    for (; i + LANES <= filled; i += LANES) largest = at_least(largest, term(l, i));
    if (i < filled) largest = at_least(largest, where(lanes_from(filled - i), -INF, term(l, i)));
    return add(abreast ? largest : splat(max_of_lanes(largest)), 0);
}

/* `kind` is null for a maximum. Lanes beyond the panel's rows repeat the first. */
INLINE vec reduce_lines(const panel *p, term_function *term, const row_values *rows,
                        const term_kind *kind, bool abreast) {
    real results[LANES];
    size_t index = 0;
    do {
        line l = line_of(p, index, rows, abreast);
        vec result = kind ? line_sum(&l, p->filled, term, *kind, abreast)
                          : line_max(&l, p->filled, term, abreast);
        if (abreast) return result;
        if (index == 0) store(results, result);
        memcpy(results + index, &result, sizeof(real));
    } while (++index < p->count);
    return load(results);
}

INLINE vec row_sum(const panel *p, term_function *term, term_kind kind, row_values rows) {
    return IN_ORIENTATION(p, reduce_lines, term, &rows, &kind);
}

/* Unspecified for a row that holds a NaN. A zero comes back as +0. */
INLINE vec row_max(const panel *p, term_function *term) {
    return IN_ORIENTATION(p, reduce_lines, term, &NO_VALUES, NULL);
}

INLINE vec element(const line *l, size_t i) { return load(l->inputs[0] + i); }

static double sum_buffer(const void *terms, size_t count) {
    line l = {.inputs = {terms}};
    real lanes[LANES];
    store(lanes, line_sum(&l, count, element, ANY_TERMS, false));
    return lanes[0];
}

static void accumulate_buffer(void *totals, void *errors, const void *terms, size_t count) {
    real *high = totals, *low = errors;
    for (size_t i = 0; i < count; i += LANES) {
        pair sum = {load(high + i), load(low + i)};
        sum = compensated_add(sum, load((const real *)terms + i), ANY_TERMS);
        store(high + i, sum.high);
        store(low + i, sum.low);
    }
}
