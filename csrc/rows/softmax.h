/* softmax, log_softmax, logsumexp and their gradients. The inputs are x, the mask and dy, and
 * the parameter is the scale.
 *
 * Rounding x - max would cost up to 64 ULP. Instead each weight is e^x times a power of two
 * common to the row, which costs nothing. That power lifts even the weights of subnormal
 * results into the normal range, so no input takes a slower path. */
#pragma once
#include "../math/exp.h"
#include "../math/log.h"
#include "reduce.h"

/* The largest weight is about 2^64, or 2^128 in float64; this is its exponent field. */
#define TOP_EXPONENT (EXPONENT_BIAS + BY_PRECISION(64, 128))

typedef struct {
    const real *logits; /* x scale + mask, less `offset` */
    vec peak;           /* their maximum */
    vec offset, floor, rounder;
} weighing;

INLINE vec logit_term(const panel *p, size_t i, const void *unused) {
    vec x = load(p->inputs[0] + i);
    if (p->inputs[1]) {
        vec bias = load(p->inputs[1] + i);
        x = where(equal(bias, -INF), bias, mul_add(x, p->parameter, bias));
    } else {
        x = mul(x, p->parameter);
    }
    store(p->work + i, x);
    return x;
}

INLINE weighing begin_weighing(const panel *p) {
    bool as_given = !p->inputs[1] && p->parameter == 1;
    const real *logits = as_given ? p->inputs[0] : p->work;
    vec peak = as_given ? row_max(p, plain_term, logits) : row_max(p, logit_term, NULL);
    vec level = peak, offset = splat(0);
    mask large = beyond(peak, 4 * TOP_EXPONENT);
    if (RARELY(any(large))) {
        /* A large maximum is subtracted after all: for every entry that counts, that is exact. */
        offset = where(large, zero_where(beyond(peak, LARGEST), peak), 0);
        FOR_EACH_VEC(i, p) store(p->work + i, sub(load(logits + i), offset));
        logits = p->work, peak = sub(peak, offset), level = zero_where(large, level);
    }
    vec rounder = neg_mul_add(level, LOG2_E, ROUNDER + TOP_EXPONENT);
    return (weighing){logits, peak, offset, mul(sub(ROUNDER, rounder), LN2), rounder};
}

/* At the floor the exponent field is 0, so the weight is exactly 0. */
INLINE vec weight_of(vec logit, const weighing *w) {
    exp_parts e = exp_reduce(at_least(logit, w->floor), NULL, RATE(1), w->rounder);
    return mul(exp_near_zero(e), shift_left(e.tagged, FRACTION_BITS));
}

/* The weights keep the vector units busy and memory idle: the time to fetch ahead. */
INLINE void prefetch_during_weights(const panel *p, size_t i) {
    if (p->side_by_side) return;
    prefetch(p->upcoming, (ptrdiff_t)(i * sizeof(real)));
    prefetch(p->out, (ptrdiff_t)(i * sizeof(real)));
}

INLINE vec stored_weight(const panel *p, size_t i, const void *context) {
    const weighing *w = context;
    prefetch_during_weights(p, i);
    vec weight = weight_of(load(w->logits + i), w);
    store(p->work + i, weight);
    return weight;
}

/* What a row with nothing left is multiplied by. A NaN or +inf makes the sum NaN by itself. */
INLINE vec for_empty_rows(const panel *p) { return splat(p->inputs[1] ? 0 : NOT_A_NUMBER); }

/* The reciprocal of the sum has two parts, so the product is as good as a division and a lone
 * entry comes out as exactly 1. */
OUT_OF_LINE void write_probabilities(const panel *p, real *to) {
    weighing w = begin_weighing(p);
    vec total = row_sum(p, stored_weight, &w, POSITIVE_TERMS);
    vec high = where(equal(total, 0), for_empty_rows(p), divide(1, total));
    vec low = mul(neg_mul_add(total, high, 1), high);
    const real *weights = p->work;
    FOR_EACH_VEC(i, p) {
        vec weight = load(weights + i);
        store(to + i, mul_add(weight, high, mul(weight, low)));
    }
}

static void softmax_row(const panel *p) { write_probabilities(p, p->out); }

INLINE vec weight_below_peak(const panel *p, size_t i, const void *context) {
    const weighing *w = context;
    prefetch_during_weights(p, i);
    vec logit = load(w->logits + i);
    return zero_where(equal(logit, w->peak), weight_of(logit, w));
}

INLINE vec one_at_peak(const panel *p, size_t i, const void *context) {
    const weighing *w = context;
    return zero_where(less(load(w->logits + i), w->peak), 1);
}

INLINE vec nan_or_zero(const panel *p, size_t i, const void *context) {
    const weighing *w = context;
    return where(is_nan(load(w->logits + i)), NOT_A_NUMBER, 0);
}

/* log of the sum of e^(logit - peak), or NaN if the row holds one; 0 if the peak is infinite.
 * The peak's own 1 stays out of the sum, since it would swallow the small terms that are the
 * whole of log_softmax's top entry. */
INLINE vec log_of_total(const panel *p, const weighing *w) {
    vec ties = sub(row_sum(p, one_at_peak, w, SIGNED_TERMS), 1), top = weight_of(w->peak, w);
    vec others = row_sum(p, weight_below_peak, w, POSITIVE_TERMS);
    vec rest = add(ties, divide(others, top));
    mask infinite = beyond(w->peak, LARGEST);
    if (RARELY(any(infinite))) rest = where(infinite, row_sum(p, nan_or_zero, w, SIGNED_TERMS), rest);
    return log_one_plus(rest);
}

static void log_softmax_row(const panel *p) {
    weighing w = begin_weighing(p);
    vec log_total = log_of_total(p, &w);
    vec peak = where(beyond(w.peak, LARGEST), where(less(w.peak, 0), for_empty_rows(p), NOT_A_NUMBER), w.peak);
    real *out = p->out;
    FOR_EACH_VEC(i, p) store(out + i, sub(sub(load(w.logits + i), peak), log_total));
}

static void logsumexp_row(const panel *p) {
    weighing w = begin_weighing(p);
    store(p->out, add(add(w.peak, w.offset), log_of_total(p, &w)));
}

/* y dy, but 0 for an entry that is masked out, whatever dy holds there. */
INLINE vec weighted_dy(const panel *p, size_t i, const void *probabilities) {
    vec y = load((const real *)probabilities + i);
    return zero_where(equal(y, 0), mul(y, load(p->inputs[2] + i)));
}

/* scale y (dy - sum(y dy)) */
OUT_OF_LINE void softmax_backward(const panel *shared, const real *probabilities) {
    const panel p = *shared;
    vec mean = row_sum(&p, weighted_dy, probabilities, SIGNED_TERMS);
    FOR_EACH_VEC(i, &p) {
        vec y = load(probabilities + i), dx = mul(y, sub(load(p.inputs[2] + i), mean));
        store(p.out + i, zero_where(equal(y, 0), mul(dx, p.parameter)));
    }
}

static void softmax_grad_row(const panel *p) {
    write_probabilities(p, p->work);
    softmax_backward(p, p->work);
}

static void softmax_from_output_row(const panel *p) { softmax_backward(p, p->inputs[0]); }

/* scale (dy - y sum(dy)), and 0 for an entry that is masked out. */
INLINE void log_softmax_backward(const panel *p, size_t i, vec y, vec total, mask masked) {
    vec dx = neg_mul_add(y, total, load(p->inputs[2] + i));
    store(p->out + i, zero_where(masked, mul(dx, p->parameter)));
}

static void log_softmax_grad_row(const panel *shared) {
    const panel p = *shared;
    write_probabilities(shared, p.work);
    vec total = sum_of(shared, p.inputs[2]);
    FOR_EACH_VEC(i, &p) {
        vec y = load(p.work + i);
        mask masked = equal(load(p.inputs[0] + i), -INF);
        if (p.inputs[1]) masked = either(masked, equal(load(p.inputs[1] + i), -INF));
        log_softmax_backward(&p, i, y, total, masked);
    }
}

static void log_softmax_from_output_row(const panel *shared) {
    const panel p = *shared;
    vec total = sum_of(shared, p.inputs[2]);
    FOR_EACH_VEC(i, &p) {
        vec log_y = load(p.inputs[0] + i);
        log_softmax_backward(&p, i, BY_RANGE(log_y, EXP_ORDINARY, exponential, log_y), total, equal(log_y, -INF));
    }
}
