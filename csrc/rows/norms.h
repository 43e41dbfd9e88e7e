/* layer_norm and rms_norm. The parameter is eps. */
#pragma once
#include "reduce.h"

enum { WEIGHT = 1, BIAS = 2 }; /* the inputs after x */
enum { CENTRE, GAIN, SHIFT };  /* the row values */

/* The mean is centre + drift. */
typedef struct {
    vec centre, drift, variance;
} moments;

INLINE vec deviation(const line *l, size_t i) { return sub(element(l, i), l->values[CENTRE]); }

INLINE vec squared_deviation(const line *l, size_t i) {
    prefetch(l->upcoming[0] + i * sizeof(real));
    vec d = deviation(l, i);
    return mul(d, d);
}

OUT_OF_LINE vec mean_deviation(const panel *p, const vec *centre) {
    return divide(row_sum(p, deviation, FINITE_TERMS, WITH(centre)), (double)p->length);
}

OUT_OF_LINE vec mean_square_deviation(const panel *p, const vec *centre) {
    return divide(row_sum(p, squared_deviation, POSITIVE_TERMS, WITH(centre)), (double)p->length);
}

/* Where the mean exceeds the spread, its rounding error shows. Deviations from it are exact
 * though, so one correction finds the float nearest to the mean, and another the drift from
 * there. No element is nearer than that float, so removing drift^2 cancels one bit at most. */
static moments measure(const panel *p, bool centred) {
    moments m = {splat(0), splat(0), splat(0)};
    if (centred) m.centre = mean_deviation(p, &m.centre);
    m.variance = mean_square_deviation(p, &m.centre);
    mask offset = greater(magnitude(m.centre), square_root(m.variance));
    if (!any(offset)) return m;
    m.centre = where(offset, add(m.centre, mean_deviation(p, &m.centre)), m.centre);
    m.drift = where(offset, mean_deviation(p, &m.centre), 0);
    m.variance = neg_mul_add(m.drift, m.drift, mean_square_deviation(p, &m.centre));
    return m;
}

INLINE vec element_size(const line *l, size_t i) { return magnitude(element(l, i)); }
INLINE vec times_gain(const line *l, size_t i) { return mul(element(l, i), l->values[GAIN]); }

/* Scales the `extreme` rows by a power of two to around 2^30, where their squares neither
 * overflow nor underflow, and returns eps scaled to match. */
OUT_OF_LINE vec rescale_rows(panel *p, const mask *extreme) {
    vec power = and_bits(row_max(p, element_size), splat_bits(EXPONENT_MASK));
    vec factor = where(*extreme, at_most(divide(0x1p30, power), BY_PRECISION(0x1p100, 0x1p900)), 1);
    write_rows(p, p->work, times_gain, WITH([GAIN] = &factor));
    *p = reading_work(*p);
    vec eps = mul(mul(p->parameter, factor), factor);
    return p->parameter > 0 ? where(*extreme, at_least(eps, SMALLEST_NORMAL), eps) : eps;
}

INLINE vec normalized(const line *l, size_t i) {
    const real *weight = l->inputs[WEIGHT], *bias = l->inputs[BIAS];
    vec y = mul_sub(deviation(l, i), l->values[GAIN], l->values[SHIFT]);
    if (weight && bias) return mul_add(y, load(weight + i), load(bias + i));
    return weight ? mul(y, load(weight + i)) : bias ? add(y, load(bias + i)) : y;
}

static void normalize(panel p, bool centred) {
    moments m = measure(&p, centred);
    vec eps = splat(p.parameter);
    mask extreme = outside(add(m.variance, eps), BY_PRECISION(0x1p-80f, 0x1p-900), LARGEST);
    if (RARELY(any(extreme))) {
        eps = rescale_rows(&p, &extreme);
        m = measure(&p, centred);
    }
    vec gain = divide(1, square_root(add(m.variance, eps))), shift = mul(m.drift, gain);
    write_rows(&p, p.out, normalized, WITH(&m.centre, &gain, &shift));
}

static void layer_norm_row(const panel *p) { normalize(*p, true); }
static void rms_norm_row(const panel *p) { normalize(*p, false); }
