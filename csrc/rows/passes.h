/* The loops around a row op's terms.
 *
 * A row that is a line of its own ends in a vec that overlaps the one before. That vec is computed
 * first and stored last, so a pass may write where it reads. */
#pragma once
#include "panel.h"
#include "sums.h"

/* Stores each term in `target`. */
#define WRITING_PASS(name, term, target)                                                           \
    DEFINE_PASS(name, target, sweep_line, term, target, NO_VALUE)

/* Likewise, and leaves each row's largest term, or their sum, in the value `result`. A maximum is
 * unspecified for a row that holds a NaN, and is never -0. */
#define MAXIMUM_PASS(name, term, target, result)                                                   \
    DEFINE_PASS(name, target, sweep_line, term, target, result)
#define SUMMING_PASS(name, term, target, kind, result)                                             \
    DEFINE_PASS(name, target, sum_line, term, target, kind, result, term, NO_TERMS, NO_VALUE)

#define TWO_SUMS_PASS(name, term, kind, result, other_term, other_kind, other_result)              \
    DEFINE_PASS(name, NOWHERE, sum_line, term, NOWHERE, kind, result, other_term, other_kind,      \
                other_result)

/* Passes are compiled for each orientation, since a row's own values then share one register. */
#define DEFINE_PASS(name, target, walk_line, ...)                                                  \
    OUT_OF_LINE void name##_walk(const panel *p, const piece *part) {                              \
        if (p->batch->abreast)                                                                     \
            for (size_t k = 0; k < p->lines; k++) walk_line(p, part, k, true, __VA_ARGS__);        \
        else                                                                                       \
            for (size_t k = 0; k < p->lines; k++) walk_line(p, part, k, false, __VA_ARGS__);       \
    }                                                                                              \
    static const pass name = {name##_walk, target};

enum { NO_VALUE = -1 };

INLINE void put(const line *l, int target, size_t i, vec x) {
    if (target == WORK || (target == OUT && (l->abreast || l->out_format == REAL_FORMAT)))
        store(l->buffers[target] + offset_of(l, i), x);
    else if (target == OUT)
        store_as(l->out_format, (uint16_t *)l->buffers[OUT] + i, x);
}

/* The first row of a vec also fills the lanes that may get no row. */
INLINE void put_result(const panel *p, int name, size_t index, bool abreast, vec result) {
    if (abreast || index % LANES == 0)
        set(p, name, abreast ? index * LANES : index, result);
    else
        *place_of(p, name, index) = first_lane(result);
}

INLINE void sweep_line(const panel *p, const piece *part, size_t index, bool abreast,
                       term_function *term, int target, int result) {
    const line l = line_of(p, part, index, abreast);
    const size_t step = abreast ? 1 : LANES, last = part->length - step;
    vec end = term(&l, last), largest = end;
    for (size_t i = 0; i < last; i += step) {
        vec x = term(&l, i);
        put(&l, target, i, x);
        largest = at_least(largest, x);
    }
    put(&l, target, last, end);
    if (result == NO_VALUE) return;
    vec *so_far = line_start(part->partials, index);
    if (!part->first) largest = at_least(largest, *so_far);
    if (part->last)
        put_result(p, result, index, abreast,
                   add(abreast ? largest : splat(max_of_lanes(largest)), 0));
    else
        *so_far = largest;
}

typedef struct {
    vec own, other;
} two_terms;

INLINE two_terms terms_at(const line *l, size_t i, term_function *term, term_function *other,
                          int target) {
    two_terms t = {term(l, i), other(l, i)};
    put(l, target, i, t.own);
    return t;
}

INLINE void sum_line(const panel *p, const piece *part, size_t index, bool abreast,
                     term_function *term, int target, term_kind kind, int result,
                     term_function *other, term_kind other_kind, int other_result) {
    enum { OWN_WAYS = PARTIALS / LANES };
    const line l = line_of(p, part, index, abreast);
    const size_t length = part->length, step = abreast ? 1 : LANES;
    const size_t block = abreast && length < FA_SHORT_ROW ? 1 : PARTIALS, ways = block / step;
    const size_t whole = length & ~(block - 1), ragged = length - block;

    two_terms ends[OWN_WAYS];
    for (size_t way = 0; !abreast && way < ways; way++)
        ends[way] = whole < length ? terms_at(&l, ragged + way * step, term, other, NOWHERE)
                                   : (two_terms){splat(0), splat(0)};

    pair *so_far = line_start(part->partials, index), few[2 * OWN_WAYS];
    pair *sums = abreast ? so_far : few;
    for (size_t way = 0; way < ways; way++) {
        pair sum = {splat(0), splat(0)}, other_sum = sum;
        if (RARELY(!part->first)) sum = so_far[way], other_sum = so_far[ways + way];
        for (size_t i = way * step; i < whole;) {
            two_terms group = terms_at(&l, i, term, other, target);
            i += block;
            for (int k = 1; k < GROUP && i < whole; k++, i += block) {
                two_terms t = terms_at(&l, i, term, other, target);
                group = (two_terms){add(group.own, t.own), add(group.other, t.other)};
            }
            sum = compensated_add(sum, group.own, kind);
            other_sum = compensated_add(other_sum, group.other, other_kind);
        }
        if (whole < length) {
            size_t i = ragged + way * step;
            two_terms t = {splat(0), splat(0)};
            if (!abreast) {
                mask counted = lanes_before((int)(whole - ragged) - (int)(way * step));
                t = (two_terms){zero_where(counted, ends[way].own),
                                zero_where(counted, ends[way].other)};
            } else if (i >= whole) {
                t = terms_at(&l, i, term, other, target);
            }
            sum = compensated_add(sum, t.own, kind);
            other_sum = compensated_add(other_sum, t.other, other_kind);
        }
        sums[way] = sum;
        if (other_kind) sums[ways + way] = other_sum;
    }
    for (size_t way = 0; !abreast && whole < length && way < ways; way++)
        put(&l, target, ragged + way * step, ends[way].own);

    if (RARELY(!part->last)) {
        for (size_t k = 0; !abreast && k < (other_kind ? 2 : 1) * ways; k++) so_far[k] = sums[k];
        return;
    }
    vec few_spare[2 * OWN_WAYS], *spare = abreast ? (vec *)p->batch->spare : few_spare;
    put_result(p, result, index, abreast, total_of(sums, ways, spare, kind, abreast));
    if (other_kind)
        put_result(p, other_result, index, abreast,
                   total_of(sums + ways, ways, spare, other_kind, abreast));
}
