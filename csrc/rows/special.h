/* SciPy's row ops, which have no scale and no mask. */
#pragma once
#include "../math/power.h"
#include "softmax.h"

static void special_softmax_row(panel *p) {
    p->parameter = 1;
    softmax_row(p);
}

/* An infinite peak is subtracted like any other, so beside +inf a finite entry gives -inf. */
static void special_log_softmax_row(panel *p) {
    p->parameter = 1;
    begin_softmax(p);
    find_log_of_total(p, &sum_stored);
    run(p, &write_log_probabilities);
}

/* log(sum(b e^x)). A weight b may be negative, and one of 0 drops its entry, whatever x holds. */
enum { B = 1 };
/* The parameter says what to give. _functions/special.py has the same list. */
enum { LOG_OF_SUM, LOG_OF_SIZE, SIGN_OF_SUM };

/* A row's factor for its weights, and the logit from which its entries have cancelled, or NaN. They
 * take the places of values that are idle here. */
enum { SHRINK = DY_SUM, CANCELLED = OFFSET };

INLINE vec weight_b(const line *l, size_t i) { return mul(input(l, B, i), row_value(l, SHRINK)); }

INLINE vec kept_logit(const line *l, size_t i) {
    vec x = input(l, X, i);
    mask dropped = either(equal(input(l, B, i), 0), greater_equal(x, row_value(l, CANCELLED)));
    return where(dropped, -INF, x);
}

/* b enters before the last power of two, so a large one makes up for an e^gap that underflows. */
INLINE vec weighted_exp(vec gap, vec b, bool full_range) {
    exp_parts e = exp_split(gap, 1, full_range);
    return uncap(mul(zero_where(equal(gap, -INF), capped_exp(e)), b), e);
}

/* The summing loops would hold a dozen copies of it. */
OUT_OF_LINE vec weighted_term(vec gap, vec b) {
    return BY_RANGE(gap, EXP_ORDINARY, weighted_exp, gap, b);
}

/* The entries at the peak are summed apart, or they would swallow a result near 0. */
INLINE vec weighted_below_peak(const line *l, size_t i) {
    vec x = kept_logit(l, i), peak = row_value(l, PEAK);
    mask tie = equal(x, peak);
    return weighted_term(zero_where(tie, sub(x, peak)), zero_where(tie, weight_b(l, i)));
}

/* There e^gap is 1, but beside an infinite peak the limit of e^x stands in for it. */
INLINE vec weighted_at_peak(const line *l, size_t i) {
    vec peak = row_value(l, PEAK), size = where(beyond(peak, LARGEST), at_least(peak, 0), 1);
    return where(equal(kept_logit(l, i), peak), mul(weight_b(l, i), size), 0);
}

MAXIMUM_PASS(find_kept_peak, kept_logit, NOWHERE, PEAK)
TWO_SUMS_PASS(sum_weighted, HEAVY, weighted_below_peak, ANY_TERMS, TOTAL, weighted_at_peak,
              ANY_TERMS, TIES)

/* A row whose sum overflows is summed again, with smaller weights. */
static void sum_weighted_in_range(panel *p) {
    bool any_overflow = false;
    EACH_ROW_VEC (p, row) set(p, SHRINK, row, splat(1));
    run(p, &sum_weighted);
    EACH_ROW_VEC (p, row) {
        vec sum = add(get(p, TIES, row), get(p, TOTAL, row));
        mask overflows = beyond(zero_where(beyond(get(p, PEAK, row), LARGEST), sum), LARGEST);
        set(p, SHRINK, row, where(overflows, 0x1p-64, 1));
        any_overflow |= any(overflows);
    }
    if (RARELY(any_overflow)) run(p, &sum_weighted);
}

/* Where the weights at a finite peak add up to 0, the sum is that of the other entries, which may
 * lie too far below to be measured against that peak. */
static bool drop_cancelled_peaks(panel *p) {
    bool any_dropped = false;
    EACH_ROW_VEC (p, row) {
        vec peak = get(p, PEAK, row);
        mask cancel = equal(where(beyond(peak, LARGEST), 1, get(p, TIES, row)), 0);
        set(p, CANCELLED, row, where(cancel, peak, get(p, CANCELLED, row)));
        any_dropped |= any(cancel);
    }
    return any_dropped;
}

static void weighted_logsumexp_row(panel *p) {
    enum { MOST_PEAKS = 64 }; /* or a row that cancels throughout would take quadratic time */
    const int wanted = (int)p->parameter;
    EACH_ROW_VEC (p, row) set(p, CANCELLED, row, splat(NOT_A_NUMBER));
    int peaks = 0;
    do {
        run(p, &find_kept_peak);
        sum_weighted_in_range(p);
    } while (++peaks < MOST_PEAKS && drop_cancelled_peaks(p));
    EACH_ROW_VEC (p, row) {
        pair sum = exact_sum(get(p, TIES, row), get(p, TOTAL, row));
        vec rest = divide(sum.low, sum.high), size = magnitude(sum.high);
        vec log = natural_log(log_split(wanted == LOG_OF_SUM ? sum.high : size));
        log = add(log, zero_where(equal(get(p, SHRINK, row), 1), 64 * LN2));
        log = add(add(log, zero_where(is_nan(rest), rest)), get(p, PEAK, row));
        vec sign = where(greater(size, 0), signed_like(sum.high, splat(1)), size);
        set(p, TOTAL, row, wanted == SIGN_OF_SUM ? sign : log);
    }
    write_per_row(p, 0, TOTAL);
}
