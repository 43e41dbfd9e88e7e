/* The same sums over a plain buffer, for the runtime's summed gradients. */
#pragma once
#include "sums.h"

/* The buffer may be of any length, and is readable up to a whole block, so here a ragged end is
 * padded on the right. */
static double sum_buffer(const void *terms, size_t count) {
    enum { WAYS = PARTIALS / LANES };
    pair partials[WAYS];
    for (size_t way = 0; way < WAYS; way++) {
        pair sum = {splat(0), splat(0)};
        for (size_t block = 0; block < count;) {
            vec group = splat(0);
            for (int k = 0; k < GROUP && block < count; k++, block += PARTIALS) {
                size_t i = block + way * LANES;
                vec term = load((const real *)terms + i);
                if (i + LANES > count) term = where(lanes_before((int)count - (int)i), term, 0);
                group = add(group, term);
            }
            sum = compensated_add(sum, group, ANY_TERMS);
        }
        partials[way] = sum;
    }
    vec spare[WAYS];
    return first_lane(total_of(partials, WAYS, 1, spare, ANY_TERMS, false));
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

/* An infinite high has a NaN for its low. */
static void drain_sums(fa_row_sums totals, fa_row_sums part, size_t count) {
    real *high = (real *)part.highs, *low = (real *)part.lows;
    for (size_t i = 0; i < count; i += LANES) {
        vec lost = load(low + i);
        store(high + i, add(load(high + i), zero_where(beyond(lost, LARGEST), lost)));
    }
    accumulate_buffer(totals.highs, totals.lows, high, count);
    memset(high, 0, count * sizeof(real));
    memset(low, 0, count * sizeof(real));
}
