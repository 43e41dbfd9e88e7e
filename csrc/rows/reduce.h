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

/* Compensation takes four dependent additions, which costly terms hide. Cheap ones are first
 * added plainly, four at a time. Costly terms must be finite. */
typedef enum { COSTLY_TERMS = 1, CHEAP_TERMS = 4 } term_grouping;

INLINE vec row_sum(const panel *shared, term_function *term, const void *context, term_grouping group) {
    const panel p = *shared;
    size_t ways = p.side_by_side ? PARTIALS : PARTIALS / LANES, stride = ways * LANES;
    ways = fa_smaller(ways, p.end / LANES);
    vec partials[PARTIALS];
    size_t way = 0;
    do {
        pair sum = {splat(0), splat(0)};
        for (size_t i = way * LANES; i < p.end;) {
            vec terms = term_or_padding(&p, i, term, context);
            i += stride;
            for (int k = 1; k < (int)group && i < p.end; k++, i += stride)
                terms = add(terms, term_or_padding(&p, i, term, context));
            sum = compensated_add(sum, terms);
            if (group == CHEAP_TERMS) sum = keep_infinity(sum);
        }
        partials[way] = sum.high;
    } while (++way < ways);
    for (size_t half = PARTIALS / 2; ways > 1; ways = fa_smaller(ways, half), half /= 2)
        for (way = half; way < ways; way++) partials[way - half] = add(partials[way - half], partials[way]);
    return p.side_by_side ? partials[0] : splat(sum_of_lanes(partials[0]));
}

/* NaN for a row that holds one. A zero comes back as +0. */
INLINE vec row_max(const panel *shared, term_function *term, const void *context) {
    const panel p = *shared;
    vec largest = splat(-INF);
    mask invalid = is_nan(largest);
    FOR_EACH_VEC(i, &p) {
        vec x = term(&p, i, context);
        largest = at_least(largest, x);
        invalid = either(invalid, is_nan(x));
    }
    if (p.side_by_side) return where(invalid, NOT_A_NUMBER, add(largest, 0));
    return splat(any(invalid) ? NOT_A_NUMBER : max_of_lanes(largest) + 0);
}

INLINE vec plain_term(const panel *p, size_t i, const void *values) {
    return load((const real *)values + i);
}

OUT_OF_LINE vec sum_of(const panel *p, const real *values) {
    return row_sum(p, plain_term, values, CHEAP_TERMS);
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
