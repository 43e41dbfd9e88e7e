/* The loops around a row op's terms. They follow memory: a row that is a line of its own is walked
 * from end to end, and rows abreast one element of every line at a time.
 *
 * A line of one row ends in a vec that overlaps the one before. That vec is computed first and
 * stored last, so a pass may write where it reads. */
#pragma once
#include "panel.h"

/* A sum of light terms is unrolled, and so is the quick path of a hot one. For others that would
 * only take room. */
typedef enum { LIGHT, HOT, HEAVY } term_cost;

/* Stores each term in `target`. */
#define WRITING_PASS(name, term, target) DEFINE_PASS(name, sweep, (term, target, 0), target, {{0}})

/* Likewise, and leaves each row's largest term, or their sum, in the value `result`. A maximum is
 * unspecified for a row that holds a NaN, and is never -0. */
#define MAXIMUM_PASS(name, term, target, result)                                                   \
    DEFINE_PASS(name, sweep, (term, target, 1), target, {{LARGEST_TERM, result}})
#define SUMMING_PASS(name, cost, term, target, kind, result)                                       \
    DEFINE_PASS(name, sum, (cost, term, target, kind, term, NO_TERMS), target, {{kind, result}})

/* `depth` is the largest of the negated terms. */
#define EXTREMES_PASS(name, term, target, peak, depth)                                             \
    DEFINE_PASS(name, sweep, (term, target, 2), target,                                            \
                {{LARGEST_TERM, peak}, {LARGEST_TERM, depth}})
#define TWO_SUMS_PASS(name, cost, term, kind, result, other, other_kind, other_result)             \
    DEFINE_PASS(name, sum, (cost, term, NOWHERE, kind, other, other_kind), NOWHERE,                \
                {{kind, result}, {other_kind, other_result}})

#define UNPACKED(...) __VA_ARGS__
#define DEFINE_PASS(name, loop, arguments, ...)                                                    \
    OUT_OF_LINE void name##_walk(const panel *p, const piece *part) {                              \
        if (p->batch->abreast)                                                                     \
            loop##_abreast(lines_of(p, part, true), p->lines, UNPACKED arguments);                 \
        else                                                                                       \
            loop##_each(lines_of(p, part, false), p->lines, UNPACKED arguments);                   \
    }                                                                                              \
    static const pass name = {name##_walk, __VA_ARGS__};

INLINE void put(const line *l, int target, size_t i, vec x) {
    if (target == NOWHERE) return;
    if (target == WORK || USUALLY(l->part.out_format == REAL_FORMAT))
        store(place_in(l, l->part.buffers[target], i), x);
    else
        store_as(l->part.out_format, address_in(l->part.buffers[OUT], l->index, i), x);
}

/* A way is a vec of partial sums. A maximum is kept in the first. */
enum { OWN_WAYS = PARTIALS / LANES };
INLINE size_t ways_abreast(size_t length) { return length < FA_SHORT_ROW ? 1 : PARTIALS; }
INLINE pair *partials_at(const line *l, int reduction, size_t way, size_t lines) {
    return (pair *)l->part.partials[reduction] + way * lines + l->index;
}

INLINE void keep_largest(const line *l, int reduction, vec x, bool first) {
    real *largest = (real *)partials_at(l, reduction, 0, 0);
    store(largest, first ? x : at_least(x, load(largest)));
}

/* A row in pieces comes from far memory, and the hardware's prefetcher stops at each page's end. */
enum { PAGE_AHEAD = 4096 / sizeof(real) };

INLINE void sweep_each(line l, size_t lines, term_function *term, int target, int extremes) {
    const size_t last = l.part.length - LANES;
    for (size_t k = 0; k < lines; k++) {
        move_to_line(&l, k);
        vec end = term(&l, last), largest = end, smallest = end;
        for (size_t i = 0; i < last; i += LANES) {
            if (l.part.start) prefetch_in(l.part.current, k, i + PAGE_AHEAD);
            vec x = term(&l, i);
            put(&l, target, i, x);
            largest = at_least(largest, x), smallest = at_most(smallest, x);
        }
        put(&l, target, last, end);
        if (extremes > 0) keep_largest(&l, 0, largest, l.part.start == 0);
        if (extremes > 1) keep_largest(&l, 1, negate(smallest), l.part.start == 0);
    }
}

INLINE void sweep_abreast(line l, size_t lines, term_function *term, int target, int extremes) {
    for (size_t i = 0; i < l.part.length; i++) {
        for (size_t k = 0; k < lines; k++) {
            move_to_line(&l, k);
            vec x = term(&l, i);
            put(&l, target, i, x);
            if (extremes > 0) keep_largest(&l, 0, x, l.part.start + i == 0);
            if (extremes > 1) keep_largest(&l, 1, negate(x), l.part.start + i == 0);
        }
    }
}

/* A summing pass has a second sum unless `other_kind` is NO_TERMS. */
#define SUM_PARAMETERS                                                                             \
    term_cost cost, term_function *term, int target, term_kind kind, term_function *other,         \
        term_kind other_kind
#define SUM_ARGUMENTS(target) cost, term, target, kind, other, other_kind

typedef struct {
    vec own, other;
} two_terms;

typedef struct {
    pair own, other;
} two_sums;

INLINE two_terms terms_at(const line *l, size_t i, SUM_PARAMETERS) {
    two_terms t = {term(l, i), other_kind ? other(l, i) : splat(0)};
    put(l, target, i, t.own);
    return t;
}

/* The plain sum of the terms at i and the next places of the same partial sum, short of `end`. */
INLINE two_terms group_at(const line *l, size_t i, size_t block, size_t end, SUM_PARAMETERS) {
    two_terms group = terms_at(l, i, SUM_ARGUMENTS(target));
    for (end = fa_smaller(end, i + GROUP * block); (i += block) < end;) {
        two_terms t = terms_at(l, i, SUM_ARGUMENTS(target));
        group = (two_terms){add(group.own, t.own), add(group.other, t.other)};
    }
    return group;
}

/* The same without a loop, whose own steps would cost as much as a light term. */
INLINE two_terms whole_group_at(const line *l, size_t i, SUM_PARAMETERS) {
    _Static_assert(GROUP == 3, "spelt out here");
    two_terms a = terms_at(l, i, SUM_ARGUMENTS(target));
    two_terms b = terms_at(l, i + PARTIALS, SUM_ARGUMENTS(target));
    two_terms c = terms_at(l, i + 2 * PARTIALS, SUM_ARGUMENTS(target));
    return (two_terms){add(add(a.own, b.own), c.own), add(add(a.other, b.other), c.other)};
}

INLINE two_sums add_terms(two_sums sums, two_terms t, term_kind kind, term_kind other_kind) {
    return (two_sums){compensated_add(sums.own, t.own, kind),
                      compensated_add(sums.other, t.other, other_kind)};
}

INLINE two_sums sums_so_far(const line *l, size_t way, size_t lines, bool first) {
    const pair zero = {splat(0), splat(0)};
    if (first) return (two_sums){zero, zero};
    return (two_sums){load_pair(partials_at(l, 0, way, lines)),
                      load_pair(partials_at(l, 1, way, lines))};
}

INLINE void keep_sums(const line *l, size_t way, size_t lines, two_sums sums, bool both) {
    store_pair(partials_at(l, 0, way, lines), sums.own);
    if (both) store_pair(partials_at(l, 1, way, lines), sums.other);
}

INLINE void sum_each(line l, size_t lines, SUM_PARAMETERS) {
    const size_t length = l.part.length, whole = length / PARTIALS * PARTIALS;
    const size_t ragged = length - PARTIALS;
    const bool is_unrolled = cost == LIGHT || (IS_TUNED && cost == HOT && !l.part.full_range);
    for (size_t k = 0; k < lines; k++) {
        move_to_line(&l, k);
        two_terms ends[OWN_WAYS];
        for (size_t way = 0; way < OWN_WAYS; way++)
            ends[way] = whole < length ? terms_at(&l, ragged + way * LANES, SUM_ARGUMENTS(NOWHERE))
                                       : (two_terms){splat(0), splat(0)};
        for (size_t way = 0; way < OWN_WAYS; way++) {
            two_sums sums = sums_so_far(&l, way, lines, l.part.start == 0);
            size_t i = way * LANES;
            for (; is_unrolled && i + (GROUP - 1) * PARTIALS < whole; i += GROUP * PARTIALS)
                sums =
                    add_terms(sums, whole_group_at(&l, i, SUM_ARGUMENTS(target)), kind, other_kind);
            for (; i < whole; i += GROUP * PARTIALS)
                sums = add_terms(sums, group_at(&l, i, PARTIALS, whole, SUM_ARGUMENTS(target)),
                                 kind, other_kind);
            if (whole < length) {
                mask counted = lanes_before((int)(whole - ragged) - (int)(way * LANES));
                two_terms rest = {zero_where(counted, ends[way].own),
                                  zero_where(counted, ends[way].other)};
                sums = add_terms(sums, rest, kind, other_kind);
            }
            keep_sums(&l, way, lines, sums, other_kind);
        }
        for (size_t way = 0; whole < length && way < OWN_WAYS; way++)
            put(&l, target, ragged + way * LANES, ends[way].own);
    }
}

INLINE void sum_abreast(line l, size_t lines, SUM_PARAMETERS) {
    const size_t length = l.part.length, ways = ways_abreast(length), whole = length & ~(ways - 1);
    for (size_t start = 0; start < length;) {
        const size_t end = start < whole ? fa_smaller(start + GROUP * ways, whole) : length;
        for (size_t way = 0; way < ways; way++) {
            const size_t i = fa_smaller(start, length - ways) + way;
            for (size_t k = 0; k < lines; k++) {
                move_to_line(&l, k);
                two_terms t = {splat(0), splat(0)};
                if (USUALLY(i >= start)) t = group_at(&l, i, ways, end, SUM_ARGUMENTS(target));
                two_sums sums = sums_so_far(&l, way, lines, l.part.start + start == 0);
                keep_sums(&l, way, lines, add_terms(sums, t, kind, other_kind), other_kind);
            }
        }
        start = end;
    }
}

/* Folding is a long chain of steps, so it has a loop of its own, in which the lines overlap. */
INLINE void conclude_lines(const panel *p, const pair *partials, term_kind kind, real *results,
                           bool abreast) {
    const size_t ways = abreast ? ways_abreast(p->batch->length) : OWN_WAYS, lines = p->lines;
    vec few[2 * OWN_WAYS], *spare = abreast ? (vec *)p->batch->spare : few;
    for (size_t k = 0; k < lines; k++) {
        vec result = partials[k].high;
        if (kind == LARGEST_TERM)
            result = add(abreast ? result : splat(max_of_lanes(result)), 0);
        else
            result = total_of(partials + k, ways, lines, spare, kind, abreast);
        /* The first row of a vec also fills the lanes that may get no row. */
        if (abreast || k % LANES == 0)
            store(results + (abreast ? k * LANES : k), result);
        else
            results[k] = first_lane(result);
    }
}

/* Turns what a pass has found into each row's value. */
static void conclude(const panel *p, const pass *step) {
    for (int k = 0; k < 2 && step->reductions[k].kind; k++) {
        const pair *partials = (const pair *)p->batch->partials[k];
        term_kind kind = step->reductions[k].kind;
        real *results = place_of(p, step->reductions[k].result, 0);
        if (p->batch->abreast)
            conclude_lines(p, partials, kind, results, true);
        else
            conclude_lines(p, partials, kind, results, false);
    }
}
