/* softmax, log_softmax, logsumexp and their gradients. The parameter is the scale.
 *
 * Rounding x - max would cost up to 64 ULP. Instead each weight is e^x times a power of two
 * common to the row, which costs nothing. That power lifts even the weights of subnormal
 * results into the normal range, so no entry takes a slower path, masked or not. */
#pragma once
#include "../math/exp.h"
#include "../math/log.h"
#include "reduce.h"

enum { MASK = 1, DY = 2 };      /* the inputs after x */
enum { ROUNDING, FLOOR, PEAK }; /* the row values that weights need */

/* The largest weight is about 2^64, or 2^128 in float64. */
#define TOP_EXPONENT BY_PRECISION(64, 128)

typedef struct {
    panel logits; /* its first input is x scale + mask - offset */
    vec values[MAX_ROW_VALUES], offset;
} softmax_state;
#define WITH_ALL(s) WITH(&(s).values[ROUNDING], &(s).values[FLOOR], &(s).values[PEAK])

INLINE vec stored_logit(const line *l, size_t i) {
    vec x = element(l, i);
    if (l->inputs[MASK]) {
        vec bias = load(l->inputs[MASK] + i);
        x = where(equal(bias, -INF), bias, mul_add(x, l->parameter, bias));
    } else {
        x = mul(x, l->parameter);
    }
    store(l->work + i, x);
    return x;
}

INLINE vec minus_row_value(const line *l, size_t i) { return sub(element(l, i), l->values[0]); }

OUT_OF_LINE void begin_softmax(softmax_state *s, const panel *p) {
    bool as_given = !p->inputs[MASK].start && p->parameter == 1;
    vec peak = as_given ? row_max(p, element) : row_max(p, stored_logit), level = peak;
    s->logits = as_given ? *p : reading_work(*p);
    s->offset = splat(0);
    mask large = beyond(peak, 4 * (EXPONENT_BIAS + TOP_EXPONENT));
    if (RARELY(any(large))) {
        /* A large maximum is subtracted after all: for every entry that counts, that is exact. */
        s->offset = where(large, zero_where(beyond(peak, LARGEST), peak), 0);
        write_rows(&s->logits, p->work, minus_row_value, WITH(&s->offset));
        s->logits = reading_work(*p);
        peak = sub(peak, s->offset), level = zero_where(large, level);
    }
    vec exponent = sub(neg_mul_add(level, LOG2_E, ROUNDER + TOP_EXPONENT), ROUNDER);
    s->values[ROUNDING] = add(exponent, ROUNDER_FOR(FINE)), s->values[PEAK] = peak;
    s->values[FLOOR] = mul(add(exponent, EXPONENT_BIAS), -LN2);
}

/* At the floor the exponent field is 0, so the weight is exactly 0. */
INLINE vec weight_of(vec logit, const vec *values) {
    exp_parts e = exp_reduce(at_least(logit, values[FLOOR]), RATE(1), FINE, values[ROUNDING]);
    return mul(exp_near_zero(e), power_from_bits(e));
}

INLINE vec stored_weight(const line *l, size_t i) {
    prefetch_upcoming(l, i);
    vec weight = weight_of(element(l, i), l->values);
    store(l->out + i, weight);
    return weight;
}

/* Decides a row with nothing left. A NaN or +inf makes the row's sum NaN by itself. */
INLINE vec for_empty_rows(const panel *p) {
    return splat(p->inputs[MASK].start ? 0 : NOT_A_NUMBER);
}

INLINE vec times_row_pair(const line *l, size_t i) {
    vec weight = load(l->out + i);
    return mul_add(weight, l->values[0], mul(weight, l->values[1]));
}

/* The reciprocal of the sum has two parts, so the product is as good as a division and a lone
 * entry comes out as exactly 1. */
static void softmax_row(const panel *p) {
    softmax_state s;
    begin_softmax(&s, p);
    vec total = row_sum(&s.logits, stored_weight, POSITIVE_TERMS, WITH_ALL(s));
    vec high = where(equal(total, 0), for_empty_rows(p), divide(1, total));
    vec low = mul(neg_mul_add(total, high, 1), high);
    write_rows(p, p->out, times_row_pair, WITH(&high, &low));
}

INLINE vec weight_below_peak(const line *l, size_t i) {
    prefetch_upcoming(l, i);
    vec logit = element(l, i);
    return weight_of(where(equal(logit, l->values[PEAK]), l->values[FLOOR], logit), l->values);
}

INLINE vec one_at_peak(const line *l, size_t i) {
    return zero_where(less(element(l, i), l->values[PEAK]), 1);
}

INLINE vec nan_or_zero(const line *l, size_t i) {
    return where(is_nan(element(l, i)), NOT_A_NUMBER, 0);
}

/* log of the sum of e^(logit - peak); 0 if the peak is infinite, and NaN if an entry is.
 * The peak's own 1 stays out of the sum, since it would swallow the small terms that are the
 * whole of log_softmax's top entry. */
OUT_OF_LINE vec log_of_total(const softmax_state *s) {
    const panel *p = &s->logits;
    vec peak = s->values[PEAK];
    vec ties = sub(row_sum(p, one_at_peak, WHOLE_TERMS, WITH_ALL(*s)), 1);
    vec others = row_sum(p, weight_below_peak, POSITIVE_TERMS, WITH_ALL(*s));
    vec rest = add(ties, divide(others, weight_of(peak, s->values)));
    mask infinite = beyond(peak, LARGEST);
    if (RARELY(any(infinite)))
        rest = where(infinite, row_sum(p, nan_or_zero, WHOLE_TERMS, NO_VALUES), rest);
    return log_one_plus(rest);
}

INLINE vec minus_both_values(const line *l, size_t i) {
    return sub(minus_row_value(l, i), l->values[1]);
}

static void log_softmax_row(const panel *p) {
    softmax_state s;
    begin_softmax(&s, p);
    vec peak = s.values[PEAK];
    vec unbounded = where(less(peak, 0), for_empty_rows(p), NOT_A_NUMBER);
    peak = where(beyond(peak, LARGEST), unbounded, peak);
    vec log_total = log_of_total(&s);
    write_rows(&s.logits, p->out, minus_both_values, WITH(&peak, &log_total));
}

static void logsumexp_row(const panel *p) {
    softmax_state s;
    begin_softmax(&s, p);
    write_per_row(p, add(add(s.values[PEAK], s.offset), log_of_total(&s)));
}

static void softmax_into_work(const panel *p) {
    panel forward = *p;
    forward.out = p->work;
    softmax_row(&forward);
}

INLINE vec dy_at(const line *l, size_t i) { return load(l->inputs[DY] + i); }

/* An entry that is masked out counts for nothing, whatever dy holds there. */
INLINE vec weighted_dy(const line *l, size_t i) {
    vec y = element(l, i);
    return zero_where(equal(y, 0), mul(y, dy_at(l, i)));
}

INLINE vec softmax_dx(const line *l, size_t i) {
    vec y = element(l, i), dx = mul(y, sub(dy_at(l, i), l->values[0]));
    return zero_where(equal(y, 0), mul(dx, l->parameter));
}

/* scale y (dy - sum(y dy)) */
static void softmax_from_output_row(const panel *p) {
    vec mean = row_sum(p, weighted_dy, ANY_TERMS, NO_VALUES);
    write_rows(p, p->out, softmax_dx, WITH(&mean));
}

static void softmax_grad_row(const panel *p) {
    softmax_into_work(p);
    panel backward = reading_work(*p);
    softmax_from_output_row(&backward);
}

/* scale (dy - y sum(dy)), and 0 for an entry that is masked out. */
INLINE vec log_softmax_dx(const line *l, size_t i, vec y) {
    mask masked = equal(element(l, i), -INF);
    if (l->inputs[MASK]) masked = either(masked, equal(load(l->inputs[MASK] + i), -INF));
    return zero_where(masked, mul(neg_mul_add(y, l->values[0], dy_at(l, i)), l->parameter));
}

INLINE vec dx_from_work(const line *l, size_t i) { return log_softmax_dx(l, i, load(l->work + i)); }

INLINE vec dx_from_log(const line *l, size_t i) {
    vec log_y = element(l, i);
    return log_softmax_dx(l, i, BY_RANGE(log_y, EXP_ORDINARY, exponential, log_y));
}

OUT_OF_LINE vec total_dy(const panel *p) { return row_sum(p, dy_at, ANY_TERMS, NO_VALUES); }

static void log_softmax_grad_row(const panel *p) {
    softmax_into_work(p);
    vec total = total_dy(p);
    write_rows(p, p->out, dx_from_work, WITH(&total));
}

static void log_softmax_from_output_row(const panel *p) {
    vec total = total_dy(p);
    write_rows(p, p->out, dx_from_log, WITH(&total));
}
