/* softmax, log_softmax, logsumexp and their gradients. The parameter is the scale.
 *
 * Rounding x - max would cost up to 64 ULP. Instead each weight is e^x times a power of two
 * common to the row, which costs nothing. That power lifts even the weights of subnormal
 * results into the normal range, so exp never takes a slower path, masked or not. */
#pragma once
#include "../math/exp.h"
#include "../math/log.h"
#include "walk.h"

enum { MASK = 1 }; /* the input after x */

/* The row values. The logits are x scale + mask - OFFSET, from -DEPTH up to PEAK. */
enum {
    PEAK,
    DEPTH,
    OFFSET,
    ROUNDING,
    FLOOR,
    TOTAL,
    TIES,
    INVERSE,
    INVERSE_LOW,
    DY_SUM,
    SOFTMAX_VALUES
};
_Static_assert((int)SOFTMAX_VALUES <= FA_ROW_VALUES, "the runtime makes room for these");

/* The largest weight is about 2^72, or 2^144 in float64. */
#define TOP_EXPONENT BY_PRECISION(72, 144)
#define TOP_WEIGHT BY_PRECISION(0x1p72, 0x1p144)

/* Weights below FAINT are some 2^-80 of the largest, so their products with the low part of the
 * total's reciprocal near the subnormals. Below NEGLIGIBLE, the quotient itself rounds to 0. */
#define FAINT (TOP_WEIGHT * BY_PRECISION(0x1p-80, 0x1p-948))
#define NEGLIGIBLE (TOP_WEIGHT * SMALLEST_NORMAL / (1ull << (FRACTION_BITS + 4)))
/* Logits within this of the peak have no faint weight: e^-54 is 2^-78, and e^-650 is 2^-938. */
#define NARROW BY_PRECISION(54, 650)

INLINE vec masked_logit(const line *l, size_t i) {
    vec bias = input(l, MASK, i);
    return where(equal(bias, -INF), bias, mul_add(element(l, i), l->parameter, bias));
}
INLINE vec logit(const line *l, size_t i) {
    return has(l, MASK) ? masked_logit(l, i) : mul(element(l, i), l->parameter);
}
INLINE vec less_offset(const line *l, size_t i) { return sub(element(l, i), row_value(l, OFFSET)); }

EXTREMES_PASS(find_peak, element, NOWHERE, PEAK, DEPTH)
EXTREMES_PASS(survey_logits, masked_logit, NOWHERE, PEAK, DEPTH)
EXTREMES_PASS(make_logits, logit, WORK, PEAK, DEPTH)
WRITING_PASS(subtract_offset, less_offset, WORK)

INLINE bool has_mask(const panel *p) { return p->batch->arrays[MASK].data; }

INLINE bool x_is_logits(const panel *p) { return !has_mask(p) && p->parameter == 1; }
INLINE mask is_large(vec peak) { return beyond(peak, 4 * (EXPONENT_BIAS + TOP_EXPONENT)); }

/* A large maximum is subtracted after all: for every entry that counts, that is exact. */
OUT_OF_LINE void choose_scales(panel *p) {
    bool any_large = false, any_wide = false;
    EACH_ROW_VEC (p, row) {
        vec peak = get(p, PEAK, row);
        mask large = is_large(peak);
        any_large |= any(large);
        any_wide |= any(beyond(add(peak, get(p, DEPTH, row)), NARROW));
        vec offset = where(large, zero_where(beyond(peak, LARGEST), peak), 0);
        vec exponent = round_even(neg_mul_add(zero_where(large, peak), LOG2_E, TOP_EXPONENT));
        set(p, OFFSET, row, offset);
        set(p, PEAK, row, sub(peak, offset));
        set(p, ROUNDING, row, add(exponent, ROUNDER_FOR(FINE)));
        set(p, FLOOR, row, mul(add(exponent, EXPONENT_BIAS), -LN2));
    }
    p->latest.full_range = any_wide;
    if (RARELY(any_large)) run(p, &subtract_offset);
}

INLINE void begin_softmax(panel *p) {
    run(p, x_is_logits(p) ? &find_peak : &make_logits);
    choose_scales(p);
}

/* At the floor the exponent field is 0, so the weight is exactly 0. Those just above are
 * too small to count, and their sums' errors would be subnormal, so they drop to it as well. */
INLINE vec weight_of(vec logit, vec floor, vec rounding, bool full_range) {
    if (full_range) logit = where(less(logit, add(floor, (FRACTION_BITS + 2) * LN2)), floor, logit);
    exp_parts e = exp_reduce(logit, RATE(1), FINE, rounding);
    return mul(exp_near_zero(e), power_from_bits(e));
}

INLINE vec weight_at(const line *l, size_t i, vec logit, bool full_range) {
    prefetch_upcoming(l, NEXT_X, i);
    return weight_of(logit, row_value(l, FLOOR), row_value(l, ROUNDING), full_range);
}

INLINE vec weight(const line *l, size_t i) {
    return weight_at(l, i, element(l, i), l->part.full_range);
}

/* A faint weight's products would underflow, which takes Intel's CPUs ten times as long. So its
 * quotient is formed higher up and then lowered, unless it is sure to round to 0. The products
 * follow the branch, or gcc would start them ahead of it. */
INLINE vec probability(const line *l, size_t i) {
    vec weight = element(l, i), lowered = splat(0);
    vec wrapping = splat_bits(SIGN_BIT - 1); /* with it, one comparison tests 0 < weight < FAINT */
    mask faint = bits_greater(add_bits(FAINT, wrapping), add_bits(weight, wrapping));
    if (RARELY(l->part.full_range && any(faint))) {
        vec kept = zero_where(less(weight, NEGLIGIBLE), weight);
        vec raised = mul(kept, mul(row_value(l, INVERSE), TOP_WEIGHT));
        lowered = where(faint, gradual_product(raised, splat(1 / TOP_WEIGHT)), 0);
        weight = zero_where(faint, weight);
    }
    vec low = mul(weight, row_value(l, INVERSE_LOW));
    return or_bits(mul_add(weight, row_value(l, INVERSE), low), lowered);
}

SUMMING_PASS(make_weights, HOT, weight, WORK, POSITIVE_TERMS, TOTAL)
WRITING_PASS(write_probabilities, probability, OUT)
WRITING_PASS(make_probabilities, probability, WORK)

/* Decides a row with nothing left. A NaN or +inf makes the row's sum NaN by itself. */
INLINE vec for_empty_rows(const panel *p) {
    return splat(has_mask(p) || p->batch->parameters[FA_HAD_MASK] ? 0 : NOT_A_NUMBER);
}

/* The reciprocal of the sum has two parts, so the product is as good as a division and a lone
 * entry comes out as exactly 1. */
OUT_OF_LINE void weigh(panel *p) {
    begin_softmax(p);
    run(p, &make_weights);
    EACH_ROW_VEC (p, row) {
        vec total = get(p, TOTAL, row);
        vec inverse = where(equal(total, 0), for_empty_rows(p), divide(1, total));
        vec low = reciprocal_low(total, inverse);
        set(p, INVERSE, row, inverse);
        set(p, INVERSE_LOW, row, zero_where(less(magnitude(low), SMALLEST_NORMAL), low));
    }
}

static void softmax_row(panel *p) {
    work_in_output(p);
    weigh(p);
    run(p, &write_probabilities);
}

INLINE vec below_peak(const line *l, size_t i, vec logit, bool full_range) {
    prefetch_upcoming(l, RESULTS, i);
    return zero_where(equal(logit, row_value(l, PEAK)), weight_at(l, i, logit, full_range));
}
INLINE vec tie(const line *l, vec logit) { return where(equal(logit, row_value(l, PEAK)), 1, 0); }

/* Of logits that are stored, and of those made afresh. */
INLINE vec stored_below_peak(const line *l, size_t i) {
    return below_peak(l, i, element(l, i), l->part.full_range);
}
INLINE vec stored_tie(const line *l, size_t i) { return tie(l, element(l, i)); }
INLINE vec fresh_below_peak(const line *l, size_t i) {
    return below_peak(l, i, masked_logit(l, i), true);
}
INLINE vec fresh_tie(const line *l, size_t i) { return tie(l, masked_logit(l, i)); }
INLINE vec nan_or_zero(const line *l, size_t i) {
    return where(is_nan(element(l, i)), NOT_A_NUMBER, 0);
}

TWO_SUMS_PASS(sum_stored, HEAVY, stored_below_peak, POSITIVE_TERMS, TOTAL, stored_tie, WHOLE_TERMS,
              TIES)
TWO_SUMS_PASS(sum_fresh, HEAVY, fresh_below_peak, POSITIVE_TERMS, TOTAL, fresh_tie, WHOLE_TERMS,
              TIES)
SUMMING_PASS(find_nans, HEAVY, nan_or_zero, NOWHERE, WHOLE_TERMS, TIES)

/* Leaves in TOTAL the log of the sum of e^(logit - peak); NaN if any entry is NaN, else 0 if the
 * peak is infinite. The peak's own 1 stays out of the sum, since it would swallow the small terms
 * that are the whole of log_softmax's top entry. */
OUT_OF_LINE void find_log_of_total(panel *p, const pass *sum) {
    run(p, sum);
    bool any_infinite = false;
    EACH_ROW_VEC (p, row) {
        vec peak = get(p, PEAK, row);
        vec top = weight_of(peak, get(p, FLOOR, row), get(p, ROUNDING, row), true);
        vec rest = add(sub(get(p, TIES, row), 1), divide(get(p, TOTAL, row), top));
        set(p, TOTAL, row, log_one_plus(rest));
        any_infinite |= any(beyond(peak, LARGEST));
    }
    if (USUALLY(!any_infinite)) return;
    run(p, &find_nans);
    EACH_ROW_VEC (p, row) {
        mask infinite = beyond(get(p, PEAK, row), LARGEST);
        set(p, TOTAL, row, where(infinite, get(p, TIES, row), get(p, TOTAL, row)));
    }
}

INLINE vec log_probability(const line *l, size_t i) {
    return sub(sub(element(l, i), row_value(l, PEAK)), row_value(l, TOTAL));
}
WRITING_PASS(write_log_probabilities, log_probability, OUT)

static void log_softmax_row(panel *p) {
    begin_softmax(p);
    find_log_of_total(p, &sum_stored);
    EACH_ROW_VEC (p, row) {
        vec peak = get(p, PEAK, row);
        vec unbounded = where(less(peak, 0), for_empty_rows(p), NOT_A_NUMBER);
        set(p, PEAK, row, where(beyond(peak, LARGEST), unbounded, peak));
    }
    run(p, &write_log_probabilities);
}

/* Masked logits are read only twice here, which makes it quicker to compute them twice than to
 * store them. A large peak needs them stored. */
static void logsumexp_row(panel *p) {
    bool stored = !has_mask(p);
    if (!stored) {
        run(p, &survey_logits);
        EACH_ROW_VEC (p, row) stored |= any(is_large(get(p, PEAK, row)));
    }
    stored ? begin_softmax(p) : choose_scales(p);
    find_log_of_total(p, stored ? &sum_stored : &sum_fresh);
    EACH_ROW_VEC (p, row)
        set(p, TOTAL, row, add(add(get(p, PEAK, row), get(p, OFFSET, row)), get(p, TOTAL, row)));
    write_per_row(p, 0, TOTAL);
}

/* scale y dy, where the row has a single dy. */
INLINE vec logsumexp_dx(const line *l, size_t i) {
    vec y = probability(l, i);
    return zero_where(equal(y, 0), mul(mul(y, row_value(l, DY_SUM)), l->parameter));
}
WRITING_PASS(write_logsumexp_dx, logsumexp_dx, OUT)

static void logsumexp_grad_row(panel *p) {
    read_per_row(p, DY, DY_SUM);
    work_in_output(p);
    weigh(p);
    run(p, &write_logsumexp_dx);
}

/* An entry that is masked out counts for nothing, whatever dy holds there. */
INLINE vec weighted_dy(const line *l, size_t i) {
    vec y = element(l, i);
    return zero_where(equal(y, 0), mul(y, dy_at(l, i)));
}

/* scale y (dy - sum(y dy)) */
INLINE vec softmax_dx(const line *l, size_t i) {
    vec y = element(l, i), dx = mul(y, sub(dy_at(l, i), row_value(l, DY_SUM)));
    return zero_where(equal(y, 0), mul(dx, l->parameter));
}

SUMMING_PASS(sum_weighted_dy, LIGHT, weighted_dy, NOWHERE, ANY_TERMS, DY_SUM)
WRITING_PASS(write_softmax_dx, softmax_dx, OUT)

static void softmax_from_output_row(panel *p) {
    run(p, &sum_weighted_dy);
    run(p, &write_softmax_dx);
}

static void softmax_grad_row(panel *p) {
    weigh(p);
    run(p, &make_probabilities);
    softmax_from_output_row(p);
}

/* scale (dy - y sum(dy)), and 0 for an entry that is masked out. */
INLINE vec log_softmax_dx(const line *l, size_t i, vec y) {
    mask masked = equal(input(l, X, i), -INF);
    if (has(l, MASK)) masked = either(masked, equal(input(l, MASK, i), -INF));
    return zero_where(masked, mul(neg_mul_add(y, row_value(l, DY_SUM), dy_at(l, i)), l->parameter));
}

INLINE vec dx_from_weight(const line *l, size_t i) {
    return log_softmax_dx(l, i, probability(l, i));
}

INLINE vec dx_from_log(const line *l, size_t i) {
    vec log_y = element(l, i);
    return log_softmax_dx(l, i, BY_RANGE(log_y, EXP_ORDINARY, exponential, log_y));
}

SUMMING_PASS(sum_dy, LIGHT, dy_at, NOWHERE, ANY_TERMS, DY_SUM)
WRITING_PASS(write_dx_from_weights, dx_from_weight, OUT)
WRITING_PASS(write_dx_from_logs, dx_from_log, OUT)

static void log_softmax_grad_row(panel *p) {
    run(p, &sum_dy);
    weigh(p);
    run(p, &write_dx_from_weights);
}

static void log_softmax_from_output_row(panel *p) {
    run(p, &sum_dy);
    run(p, &write_dx_from_logs);
}
