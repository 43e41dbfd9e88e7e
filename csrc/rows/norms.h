/* layer_norm and rms_norm. The inputs are x, the weight and the bias; the parameter is eps. */
#pragma once
#include "reduce.h"

/* The mean is centre + drift, where `centre` is the float nearest to it. */
typedef struct {
    const real *x;
    vec centre, drift, variance;
} moments;

INLINE vec deviation(const panel *p, size_t i, const void *context) {
    const moments *m = context;
    return sub(load(m->x + i), m->centre);
}

INLINE vec squared_deviation(const panel *p, size_t i, const void *context) {
    vec d = deviation(p, i, context);
    return mul(d, d);
}

/* Deviations from a member of the row are exact when the mean dwarfs the spread. And no member
 * is nearer to the mean than `centre`, so removing drift^2 cancels one bit at most. */
INLINE moments measure(const panel *p, const real *x, bool centred) {
    double length = (double)p->length;
    moments m = {x, splat(0), splat(0), splat(0)};
    if (centred) {
        m.centre = p->side_by_side ? load(x) : splat(x[0]);
        m.centre = add(m.centre, divide(row_sum(p, deviation, &m, SIGNED_TERMS), length));
        m.drift = divide(row_sum(p, deviation, &m, SIGNED_TERMS), length);
    }
    vec mean_square = divide(row_sum(p, squared_deviation, &m, POSITIVE_TERMS), length);
    m.variance = neg_mul_add(m.drift, m.drift, mean_square);
    return m;
}

INLINE vec size_term(const panel *p, size_t i, const void *unused) {
    return magnitude(load(p->inputs[0] + i));
}

/* For rows whose squares overflow or underflow: measures them again, scaled by a power of two
 * to around 2^30. Returns the variance with eps added. */
OUT_OF_LINE moments measure_rescaled(const panel *p, const mask *extreme, bool centred) {
    vec power = and_bits(row_max(p, size_term, NULL), splat_bits(EXPONENT_MASK));
    vec factor = where(*extreme, at_most(divide(0x1p30, power), BY_PRECISION(0x1p100, 0x1p900)), 1);
    FOR_EACH_VEC(i, p) store(p->work + i, mul(load(p->inputs[0] + i), factor));
    moments m = measure(p, p->work, centred);
    vec eps = mul(mul(p->parameter, factor), factor);
    if (p->parameter > 0) eps = where(*extreme, at_least(eps, SMALLEST_NORMAL), eps);
    m.variance = add(m.variance, eps);
    return m;
}

INLINE void normalize(const panel *shared, bool centred) {
    const panel p = *shared;
    moments m = measure(&p, p.inputs[0], centred);
    m.variance = add(m.variance, p.parameter);
    mask extreme = outside(m.variance, BY_PRECISION(0x1p-80f, 0x1p-900), LARGEST);
    if (RARELY(any(extreme))) m = measure_rescaled(shared, &extreme, centred);

    vec gain = divide(1, square_root(m.variance)), shift = mul(m.drift, gain);
    const real *weight = p.inputs[1], *bias = p.inputs[2];
    FOR_EACH_VEC(i, &p) {
        if (!p.side_by_side) prefetch(p.upcoming, (ptrdiff_t)(i * sizeof(real)));
        vec y = centred ? mul_sub(deviation(&p, i, &m), gain, shift) : mul(load(m.x + i), gain);
        if (weight && bias)
            y = mul_add(y, load(weight + i), load(bias + i));
        else if (weight)
            y = mul(y, load(weight + i));
        else if (bias)
            y = add(y, load(bias + i));
        store(p.out + i, y);
    }
}

static void layer_norm_row(const panel *p) { normalize(p, true); }
static void rms_norm_row(const panel *p) { normalize(p, false); }
