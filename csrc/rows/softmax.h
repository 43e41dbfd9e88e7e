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

#define LARGEST_WEIGHT_EXPONENT BY_PRECISION(64, 128)
/* A billion entries this far below the maximum still add up to nothing. */
#define NEGLIGIBLE_GAP BY_PRECISION(126, 768)

typedef struct {
    const real *logits; /* x scale + mask */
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
    vec peak = as_given ? row_max(p, plain_term, p->inputs[0]) : row_max(p, logit_term, NULL);
    vec finite_peak = zero_where(beyond(peak, LARGEST), peak);
    /* A large maximum is subtracted after all: for every entry that counts, that is exact. */
    vec rest = zero_where(beyond(finite_peak, 4 * NEGLIGIBLE_GAP), finite_peak);
    return (weighing){
        .logits = as_given ? p->inputs[0] : p->work,
        .peak = peak,
        .offset = sub(finite_peak, rest),
        .floor = sub(rest, NEGLIGIBLE_GAP),
        .rounder = neg_mul_add(rest, LOG2_E, ROUNDER + LARGEST_WEIGHT_EXPONENT),
    };
}

INLINE vec weight_of(vec logit, const weighing *w) {
    vec t = sub(logit, w->offset);
    exp_parts e = exp_reduce(t, NULL, w->rounder);
    return zero_where(less(t, w->floor), times_power_of_two(exp_near_zero(e.r), e.tagged));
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

/* `ordinary` for a row with a finite maximum. For any other NaN, except 0 if a mask has left
 * nothing of it. */
INLINE vec unless_degenerate(const panel *p, vec peak, vec ordinary) {
    vec degenerate = where(equal(peak, -INF), p->inputs[1] ? 0 : NOT_A_NUMBER, NOT_A_NUMBER);
    return where(beyond(peak, LARGEST), degenerate, ordinary);
}

/* The reciprocal of the sum has two parts, so the product is as good as a division and a lone
 * entry comes out as exactly 1. */
OUT_OF_LINE void write_probabilities(const panel *p, real *to) {
    weighing w = begin_weighing(p);
    vec total = row_sum(p, stored_weight, &w, COSTLY_TERMS), inverse = divide(1, total);
    vec low = unless_degenerate(p, w.peak, mul(neg_mul_add(total, inverse, 1), inverse));
    vec high = unless_degenerate(p, w.peak, inverse);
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

/* log of the sum of e^(logit - peak). The peak's own 1 stays out of the sum, since it would
 * swallow the small terms that are the whole of log_softmax's top entry. */
INLINE vec log_of_total(const panel *p, const weighing *w) {
    vec ties = sub(row_sum(p, one_at_peak, w, CHEAP_TERMS), 1);
    vec others = divide(row_sum(p, weight_below_peak, w, COSTLY_TERMS), weight_of(w->peak, w));
    return log_one_plus(add(ties, others));
}

static void log_softmax_row(const panel *p) {
    weighing w = begin_weighing(p);
    vec log_total = unless_degenerate(p, w.peak, log_of_total(p, &w));
    vec peak = zero_where(beyond(w.peak, LARGEST), w.peak);
    real *out = p->out;
    FOR_EACH_VEC(i, p) store(out + i, sub(sub(load(w.logits + i), peak), log_total));
}

static void logsumexp_row(const panel *p) {
    weighing w = begin_weighing(p);
    store(p->out, add(w.peak, zero_where(beyond(w.peak, LARGEST), log_of_total(p, &w))));
}

/* y dy, but 0 for an entry that is masked out, whatever dy holds there. */
INLINE vec weighted_dy(const panel *p, size_t i, const void *probabilities) {
    vec y = load((const real *)probabilities + i);
    return zero_where(equal(y, 0), mul(y, load(p->inputs[2] + i)));
}

/* scale y (dy - sum(y dy)) */
OUT_OF_LINE void softmax_backward(const panel *shared, const real *probabilities) {
    const panel p = *shared;
    vec mean = row_sum(&p, weighted_dy, probabilities, CHEAP_TERMS);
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
        log_softmax_backward(&p, i, exponential(log_y), total, equal(log_y, -INF));
    }
}
