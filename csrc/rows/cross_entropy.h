/* cross_entropy and its gradient. The parameters are the label smoothing s and the class to ignore.
 *
 * With each logit's gap below the peak, the loss is log(total) + (1 - s) gap[t] + s mean(gap). No
 * term is negative, so nothing cancels, and a confident row keeps its digits. */
#pragma once
#include "softmax.h"

/* Further row values. AT_TARGET is the target's logit, and later its gradient. A row's one dy goes
 * in DY_SUM. */
enum { AT_TARGET = SOFTMAX_VALUES, IGNORED, GAPS, OTHERS, EVEN_SHARE, LOSS_VALUES };
_Static_assert((int)LOSS_VALUES <= FA_ROW_VALUES, "the runtime makes room for these");

INLINE void move_entry(const panel *p, int k, size_t row, size_t i, real *value) {
    const fa_row_array *array = &p->batch->arrays[k];
    if (array->is_plain && array->format == REAL_FORMAT) {
        real *own = (real *)corner_of(array, p->first_row + row, i);
        *(k == OUT ? own : value) = *(k == OUT ? value : own);
    } else {
        (k == OUT ? p->batch->write : p->batch->read)(array, p->first_row + row, 1, i, 1,
                                                      REAL_FORMAT, value);
    }
}

/* Moves each row's target entry from X to AT_TARGET, or from there to OUT. A class outside the row
 * has been refused by now, unless another thread has just written it. Then it is ignored. */
OUT_OF_LINE void move_targets(const panel *p, int k) {
    const fa_row_batch *batch = p->batch;
    EACH_ROW_VEC (p, row) {
        double classes[LANES];
        size_t count = fa_smaller(LANES, p->rows - row);
        batch->read(&batch->arrays[FA_ROW_CLASSES], p->first_row + row, count, 0, 1, FA_FLOAT64,
                    classes);
        if (k == X) set(p, AT_TARGET, row, splat(0));
        set(p, IGNORED, row, splat(1));
        for (size_t lane = 0; lane < count; lane++) {
            double target = classes[lane];
            if (target == batch->parameters[1] || target < 0 || target >= batch->length) continue;
            *place_of(p, IGNORED, row + lane) = 0;
            move_entry(p, k, row + lane, (size_t)target, place_of(p, AT_TARGET, row + lane));
        }
    }
}

/* Returns the smoothing. */
INLINE double begin_cross_entropy(panel *p) {
    p->parameter = 1; /* softmax's scale */
    move_targets(p, X);
    return p->batch->parameters[0];
}

/* Gaps are summed at this scale, and combined at a half, so that only the loss can overflow. */
#define GAP_SCALE 0x1p-40
INLINE vec scaled_gap(const line *l, size_t i) {
    vec peak = add(row_value(l, PEAK), row_value(l, OFFSET));
    return neg_mul_add(input(l, X, i), GAP_SCALE, mul(peak, GAP_SCALE));
}
SUMMING_PASS(sum_gaps, LIGHT, scaled_gap, NOWHERE, ANY_TERMS, GAPS)

static void cross_entropy_row(panel *p) {
    const double smoothing = begin_cross_entropy(p);
    const real per_gap = (real)(smoothing * 0.5 / GAP_SCALE / (double)p->batch->length);
    begin_softmax(p);
    find_log_of_total(p, &sum_stored);
    if (per_gap) run(p, &sum_gaps);
    EACH_ROW_VEC (p, row) {
        vec peak = add(get(p, PEAK, row), get(p, OFFSET, row));
        vec half = scaled(neg_mul_add(get(p, AT_TARGET, row), 0.5, mul(peak, 0.5)), 1 - smoothing);
        if (per_gap) half = mul_add(get(p, GAPS, row), per_gap, half);
        vec loss = mul_add(half, 2, get(p, TOTAL, row));
        loss = where(beyond(peak, LARGEST), NOT_A_NUMBER, loss);
        set(p, TOTAL, row, zero_where(equal(get(p, IGNORED, row), 1), loss));
    }
    write_per_row(p, 0, TOTAL);
}

#define CONFIDENT 0.75 /* a row is confident if its target's probability exceeds this */

/* In a confident row, this is every weight but the target's. */
INLINE vec minor_weight(const line *l, size_t i) {
    vec weight = element(l, i);
    return zero_where(greater(weight, mul(row_value(l, TOTAL), 0.5)), weight);
}

INLINE vec cross_entropy_dx(const line *l, size_t i) {
    vec dx = mul(sub(probability(l, i), row_value(l, EVEN_SHARE)), row_value(l, DY_SUM));
    return zero_where(equal(row_value(l, IGNORED), 1), dx);
}

SUMMING_PASS(sum_minor_weights, LIGHT, minor_weight, NOWHERE, POSITIVE_TERMS, OTHERS)
WRITING_PASS(write_cross_entropy_dx, cross_entropy_dx, OUT)

/* dy (y - s / length), less dy (1 - s) at the target. Where y is near 1 there, y - 1 is minus the
 * sum of the other entries' y. */
static void cross_entropy_grad_row(panel *p) {
    const double smoothing = begin_cross_entropy(p), share = smoothing / (double)p->batch->length;
    read_per_row(p, DY, DY_SUM);
    work_in_output(p);
    weigh(p);
    bool any_confident = false;
    EACH_ROW_VEC (p, row) {
        vec logit = sub(get(p, AT_TARGET, row), get(p, OFFSET, row));
        vec weight = weight_of(logit, get(p, FLOOR, row), get(p, ROUNDING, row), true);
        vec y = divide(weight, get(p, TOTAL, row));
        any_confident |= any(greater(zero_where(equal(get(p, IGNORED, row), 1), y), CONFIDENT));
        set(p, AT_TARGET, row, y);
        set(p, OTHERS, row, splat(0));
        set(p, EVEN_SHARE, row, splat(share));
    }
    if (any_confident) run(p, &sum_minor_weights);
    EACH_ROW_VEC (p, row) {
        vec y = get(p, AT_TARGET, row), others = divide(get(p, OTHERS, row), get(p, TOTAL, row));
        vec excess = where(greater(y, CONFIDENT), sub(smoothing - share, others),
                           sub(y, 1 - smoothing + share));
        set(p, AT_TARGET, row, mul(excess, get(p, DY_SUM, row)));
    }
    run(p, &write_cross_entropy_dx);
    move_targets(p, OUT);
}
