/* NumPy's reductions. The runtime may give them a part of each row at a time, and then combines
 * their results as runtime/totals.c says. No part is so long that a float cannot count it. */
#pragma once
#include "../ops/binary.h"
#include "norms.h"

SUMMING_PASS(sum_finite, LIGHT, element, NOWHERE, FINITE_TERMS, SUM)
SUMMING_PASS(sum_any, HEAVY, element, NOWHERE, ANY_TERMS, SUM)

/* As sum_finite does, but a row is so short that its sum stays in registers. */
static void sum_short_rows(panel *p) {
    line l = lines_of(p, &p->latest, true);
    const size_t length = l.part.length;
    for (size_t k = 0; k < p->lines; k++) {
        pair sum = {splat(0), splat(0)};
        for (size_t i = 0; i < length;) {
            const size_t end = fa_smaller(i + GROUP, length);
            vec group = load((real *)address_in(l.part.current, k, i));
            while (++i < end) group = add(group, load((real *)address_in(l.part.current, k, i)));
            sum = compensated_add(sum, group, FINITE_TERMS);
        }
        set(p, SUM, k * LANES, sum.high);
    }
}

/* An infinite term spoils the quicker way, which otherwise has the same bits. */
static void sum_row(panel *p) {
    if (p->batch->length < FA_SHORT_ROW)
        sum_short_rows(p);
    else
        run(p, &sum_finite);
    mask spoilt = is_nan(splat(0));
    EACH_ROW_VEC (p, row) spoilt = either(spoilt, is_nan(get(p, SUM, row)));
    if (RARELY(any(spoilt))) run(p, &sum_any);
    write_per_row(p, 0, SUM);
}

/* The mean squared deviation, and the mean in two parts. */
static void variance_row(panel *p) {
    p->parameter = 1; /* with this eps, only a row that overflows is rescaled */
    standardize(p, LAYER_NORM);
    EACH_ROW_VEC (p, row) {
        vec inverse = divide(1, get(p, SCALING, row));
        set(p, VARIANCE, row, mul(mul(get(p, VARIANCE, row), inverse), inverse));
        set(p, CENTRE, row, mul(get(p, CENTRE, row), inverse));
        set(p, DRIFT, row, mul(get(p, DRIFT, row), inverse));
    }
    write_per_row(p, 0, VARIANCE);
    write_per_row(p, 1, CENTRE);
    write_per_row(p, 2, DRIFT);
}

/* The largest of x times the parameter, which is 1 or -1, and the first place that has it. A NaN
 * beats all else. -0 lies below +0, but ties with it for the place. */
enum { BEST, PLACE };

INLINE vec candidate(const line *l, size_t i) { return mul(element(l, i), l->parameter); }

INLINE mask beats(vec x, vec best) {
    vec unbeatable = where(is_nan(best), 1, where(less_equal(x, best), 1, 0));
    return equal(unbeatable, 0);
}

/* A maximum of zero is -0 only if every sign is set. */
INLINE real largest_in_line(const line *l) {
    const size_t last = l->part.length - LANES;
    vec largest = candidate(l, last), signs = largest;
    mask nans = is_nan(largest);
    for (size_t i = 0; i < last; i += LANES) {
        vec x = candidate(l, i);
        largest = at_least(largest, x), signs = and_bits(signs, x), nans = either(nans, is_nan(x));
    }
    if (RARELY(any(nans))) return NOT_A_NUMBER;
    const real result = max_of_lanes(largest);
    if (result != 0) return result;
    return any(greater(signed_like(signs, splat(1)), 0)) ? (real)0.0 : (real)-0.0;
}

INLINE size_t first_place_of(const line *l, real value) {
    const size_t last = l->part.length - LANES;
    size_t i = 0;
    while (i < last && !any(either(equal(candidate(l, i), value), is_nan(candidate(l, i)))))
        i += LANES;
    real lanes[LANES];
    store(lanes, candidate(l, i = fa_smaller(i, last)));
    size_t lane = 0;
    while (lane < LANES - 1 && lanes[lane] != value && lanes[lane] == lanes[lane]) lane++;
    return i + lane;
}

INLINE void search_each(line l, size_t lines, const panel *p, bool finds_place) {
    for (size_t k = 0; k < lines; k++) {
        move_to_line(&l, k);
        real *best = place_of(p, BEST, k), largest = largest_in_line(&l);
        if (finds_place && !(largest <= *best) && *best == *best)
            *place_of(p, PLACE, k) = (real)(l.part.start + first_place_of(&l, largest));
        *best = first_lane(maximum_formula(splat(*best), splat(largest), NULL));
    }
}

typedef struct {
    vec best, place;
} leader;

INLINE leader search_exactly(const line *l, leader so_far, size_t i, size_t end) {
    for (; i < end; i++) {
        vec x = candidate(l, i);
        so_far.place = where(beats(x, so_far.best), (double)(l->part.start + i), so_far.place);
        so_far.best = maximum_formula(so_far.best, x, NULL);
    }
    return so_far;
}

/* Some elements of a line at a time, so that its best stays in registers. The quick way is right
 * unless an element is NaN, or the sign of a zero counts. */
INLINE void search_abreast(line l, size_t lines, const panel *p, bool finds_place) {
    enum { AT_ONCE = 8 };
    for (size_t first = 0; first < l.part.length; first += AT_ONCE) {
        const size_t end = fa_smaller(first + AT_ONCE, l.part.length);
        for (size_t k = 0; k < lines; k++) {
            move_to_line(&l, k);
            leader now = {get(p, BEST, k * LANES), get(p, PLACE, k * LANES)};
            size_t i = first;
            for (real place = (real)(l.part.start + i); i < end; i++, place++) {
                vec x = candidate(&l, i);
                if (RARELY(any(is_nan(x)))) break;
                if (finds_place) now.place = where(less(now.best, x), place, now.place);
                now.best = at_least(now.best, x);
            }
            if (RARELY(i < end || (!finds_place && any(equal(now.best, 0))))) {
                const leader before = {get(p, BEST, k * LANES), get(p, PLACE, k * LANES)};
                now = search_exactly(&l, before, first, end);
            }
            set(p, BEST, k * LANES, now.best);
            if (finds_place) set(p, PLACE, k * LANES, now.place);
        }
    }
}

DEFINE_PASS(find_best, search, (p, false), NOWHERE, {{0}})
DEFINE_PASS(find_best_and_place, search, (p, true), NOWHERE, {{0}})

/* With a place, the extreme itself is the second result. */
OUT_OF_LINE void find_extreme(panel *p, double sign, bool finds_place) {
    p->parameter = sign;
    EACH_ROW_VEC (p, row) set(p, BEST, row, splat(-INF)), set(p, PLACE, row, splat(0));
    run(p, finds_place ? &find_best_and_place : &find_best);
    EACH_ROW_VEC (p, row) set(p, BEST, row, mul(get(p, BEST, row), sign));
    write_per_row(p, 0, finds_place ? PLACE : BEST);
    write_per_row(p, 1, BEST);
}

static void max_row(panel *p) { find_extreme(p, 1, false); }
static void min_row(panel *p) { find_extreme(p, -1, false); }
static void argmax_row(panel *p) { find_extreme(p, 1, true); }
static void argmin_row(panel *p) { find_extreme(p, -1, true); }
