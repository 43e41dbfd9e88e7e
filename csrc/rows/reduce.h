/* Sums and maxima over a panel's rows.
 *
 * A sum's order is fixed by the row's length alone: element k goes to partial sum k mod
 * PARTIALS, which is compensated, and the partial sums are then folded in halves. Neither the
 * vector width nor the panel's orientation changes a bit of it. */
#pragma once
#include "panel.h"

enum { PARTIALS = FA_MAX_LANES * 4 / sizeof(real) };

/* Kahan's step. `low` holds what `high` has lost. */
INLINE pair compensated_add(pair sum, vec term) {
    vec corrected = add(term, sum.low), high = add(sum.high, corrected);
    return (pair){high, sub(corrected, sub(high, sum.high))};
}

/* An infinite sum has lost nothing, though the subtraction says NaN. */
INLINE pair keep_infinity(pair sum) {
    return (pair){sum.high, zero_where(beyond(sum.low, LARGEST), sum.low)};
}

INLINE mask lanes_from(size_t first) {
    static const real indices[FA_MAX_LANES] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                               11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                               22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    return greater_equal(load(indices), (double)first);
}

/* The term at offset i of the panel; each is asked for once. */
typedef vec term_function(const panel *p, size_t i, const void *context);

INLINE vec term_or_padding(const panel *p, size_t i, term_function *term, const void *context) {
    vec value = term(p, i, context);
    return RARELY(i + LANES > p->filled) ? zero_where(lanes_from(p->filled - i), value) : value;
}

/* Compensation takes four dependent additions, so terms are first added plainly in threes. */
INLINE pair partial_sum(const panel *p, size_t i, size_t stride, term_function *term, const void *context, bool positive) {
    pair sum = {splat(0), splat(0)};
    for (; i + 2 * stride + LANES <= p->filled; i += 3 * stride) {
        vec terms = term(p, i, context);
        terms = add(terms, term(p, i + stride, context));
        sum = compensated_add(sum, add(terms, term(p, i + 2 * stride, context)));
        if (!positive) sum = keep_infinity(sum);
    }
    if (i >= p->end) return sum;
    vec terms = splat(0);
    for (; i < p->end; i += stride) terms = add(terms, term_or_padding(p, i, term, context));
    return compensated_add(sum, terms);
}

INLINE vec fold(const panel *p, vec *partials, size_t count) {
    for (size_t half = PARTIALS / 2; count > 1; count = fa_smaller(count, half), half /= 2)
        for (size_t k = half; k < count; k++) partials[k - half] = add(partials[k - half], partials[k]);
    return p->side_by_side ? partials[0] : splat(sum_of_lanes(partials[0]));
}

/* Five roundings in the fold would take too much of a softmax's or a norm's error budget. So
 * positive terms, whose sum bounds them all, are split at that sum's last place: the upper parts
 * then add up exactly. An infinite sum of positive terms may come back as NaN. */
typedef enum { SIGNED_TERMS, POSITIVE_TERMS } term_signs;

INLINE vec row_sum(const panel *shared, term_function *term, const void *context, term_signs signs) {
    const panel local = *shared, *p = &local;
    size_t ways = p->side_by_side ? PARTIALS : PARTIALS / LANES;
    size_t count = fa_smaller(ways, p->end / LANES), k = 0;
    vec rough[PARTIALS], upper[PARTIALS], lower[PARTIALS];
    do {
        pair sum = partial_sum(p, k * LANES, ways * LANES, term, context, signs == POSITIVE_TERMS);
        rough[k] = upper[k] = sum.high, lower[k] = sum.low;
    } while (++k < count);
    vec total = fold(p, rough, count);
    if (signs == SIGNED_TERMS) return total;
    total = mul(total, 2);
    for (k = 0; k < count; k++) {
        vec whole = upper[k];
        upper[k] = sub(add(whole, total), total);
        lower[k] = add(lower[k], sub(whole, upper[k]));
    }
    return add(fold(p, upper, count), fold(p, lower, count));
}

/* Unspecified for a row that holds a NaN. A zero comes back as +0. */
INLINE vec row_max(const panel *shared, term_function *term, const void *context) {
    const panel p = *shared;
    vec largest = splat(-INF);
    FOR_EACH_VEC(i, &p) largest = at_least(largest, term(&p, i, context));
    return add(p.side_by_side ? largest : splat(max_of_lanes(largest)), 0);
}

INLINE vec plain_term(const panel *p, size_t i, const void *values) {
    return load((const real *)values + i);
}

OUT_OF_LINE vec sum_of(const panel *p, const real *values) {
    return row_sum(p, plain_term, values, SIGNED_TERMS);
}

static double sum_buffer(const void *terms, size_t count) {
    panel p = {.length = count, .end = (count + LANES - 1) / LANES * LANES, .filled = count};
    real lanes[LANES];
    store(lanes, sum_of(&p, terms));
    return lanes[0];
}

static void accumulate_buffer(void *totals, void *errors, const void *terms, size_t count) {
    real *high = totals, *low = errors;
    for (size_t i = 0; i < count; i += LANES) {
        pair sum = {load(high + i), load(low + i)};
        sum = keep_infinity(compensated_add(sum, load((const real *)terms + i)));
        store(high + i, sum.high);
        store(low + i, sum.low);
    }
}
