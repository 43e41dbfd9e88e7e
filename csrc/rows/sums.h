/* Compensated sums, in an order that the number of terms alone decides.
 *
 * A row is cut into blocks of PARTIALS terms, and term k of each block goes to partial sum k. A
 * ragged end counts as one more block, which ends where the row does and holds zeros for the terms
 * already counted. The partial sums are then folded in halves. A row shorter than FA_SHORT_ROW has
 * blocks of one term. Neither the vector width nor the orientation changes a bit of this. */
#pragma once
#include "../kernels.h"
#include "../math/basics.h"

enum { PARTIALS = FA_VEC_BYTES / sizeof(real) };

/* Compensation takes four dependent additions, so blocks are first added plainly in threes. */
enum { GROUP = 3 };
_Static_assert(FA_PIECE_UNIT % (GROUP * PARTIALS) == 0, "a piece must not end within a group");

typedef enum {
    NO_TERMS,
    LARGEST_TERM,   /* no sum, but their maximum */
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

INLINE pair load_pair(const pair *from) {
    return (pair){load((const real *)&from->high), load((const real *)&from->low)};
}

INLINE void store_pair(pair *to, pair sum) {
    store((real *)&to->high, sum.high);
    store((real *)&to->low, sum.low);
}

/* Adds the upper half of `count` vecs onto the lower, again and again. */
INLINE vec fold(vec *terms, size_t count, bool abreast) {
    for (size_t half = count / 2; half; half /= 2)
        for (size_t k = 0; k < half; k++) terms[k] = add(terms[k], terms[k + half]);
    return abreast ? terms[0] : splat(sum_of_lanes(terms[0]));
}

/* Folding the partial sums plainly costs up to half an ULP at each of five levels. For positive
 * terms that is avoided as follows.
 *
 * Let T be twice the plain total, so that no partial sum s exceeds it. Then upper = (s + T) - T is
 * s rounded to a multiple of T's last place, and both that subtraction and s - upper are exact.
 * Any sum of the uppers is such a multiple too, and is below T, so it is a float: they add up with
 * no error. What remains of each is at most an ULP of T, so the errors in adding those up are some
 * 2^-20 of an ULP. Only the last addition rounds. */
INLINE vec total_of(const pair *partials, size_t count, size_t spacing, vec *spare, term_kind kind,
                    bool abreast) {
    for (size_t k = 0; k < count; k++) spare[k] = partials[k * spacing].high;
    vec total = fold(spare, count, abreast);
    if (kind != POSITIVE_TERMS || (abreast && count == 1)) return total;
    total = add(total, total);
    vec *upper = spare, *lower = spare + count;
    for (size_t k = 0; k < count; k++) {
        upper[k] = sub(add(partials[k * spacing].high, total), total);
        lower[k] = add(partials[k * spacing].low, sub(partials[k * spacing].high, upper[k]));
    }
    return add(fold(upper, count, abreast), fold(lower, count, abreast));
}

INLINE mask lanes_before(int first) {
    static const real indices[FA_MAX_LANES] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                               11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                               22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    return less(load(indices), (real)first);
}
