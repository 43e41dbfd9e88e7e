/* e^t = 2^n e^r, with n whole and |r| <= ln(2) / 2.
 *
 * Composites such as x / (1 + e^-x) have results where e^t itself is out of range. So on the
 * `full_range` path n is capped at a size where e^t already dwarfs 1, or 1 dwarfs it. The formula
 * is evaluated with the capped value, and `uncap` applies the excess at the end. Ordinary lanes
 * have no excess, so both paths give them the same bits. */
#pragma once
#include "basics.h"

#define EXP_ORDINARY BY_PRECISION(66, 532) /* up to this |t|, n needs no cap */
#define EXP_CAP BY_PRECISION(96, 768)
#define EXP_VANISHES BY_PRECISION(105, 746) /* e^-t is zero by here */
#define EXP_LIMIT BY_PRECISION(200, 1460)   /* no finite factor brings e^t back into range */

/* t = rate x. The rate goes into the constants, so it costs neither time nor accuracy. */
typedef struct {
    double rate, step, step_low; /* the step is ln(2) / rate */
} exp_rate;

#define RATE(power_of_two)                                                                         \
    ((exp_rate){power_of_two, LN2 / (power_of_two), LN2_LOW / (power_of_two)})

typedef struct {
    vec r; /* in units of x */
    vec n, tagged, excess;
    double rate;
    bool full_range;
} exp_parts;

/* `low` is the rest of a double-length x, or null. `rounder` is ROUNDER plus any whole number,
 * which is then added to the n in `tagged`. */
INLINE exp_parts exp_reduce(vec x, const vec *low, exp_rate k, vec rounder) {
    vec tagged = mul_add(x, k.rate * LOG2_E, rounder), n = sub(tagged, rounder);
    vec r = neg_mul_add(n, k.step, x); /* exact */
    r = low ? add(r, neg_mul_add(n, k.step_low, *low)) : neg_mul_add(n, k.step_low, r);
    return (exp_parts){r, n, tagged, splat(0), k.rate, false};
}

INLINE exp_parts exp_cap(exp_parts e) {
    vec n = zero_where(is_nan(e.n), e.n), capped = clamp(n, -EXP_CAP, EXP_CAP);
    return (exp_parts){e.r, capped, add(capped, ROUNDER), sub(n, capped), e.rate, true};
}

/* e^(sign x). Unless `full_range`, |x| must be within EXP_ORDINARY. */
INLINE exp_parts exp_split(vec x, int sign, bool full_range) {
    if (!full_range) return exp_reduce(x, NULL, RATE(sign), splat(ROUNDER));
    return exp_cap(exp_reduce(clamp(x, -EXP_LIMIT, EXP_LIMIT), NULL, RATE(sign), splat(ROUNDER)));
}

/* Here the caller keeps t within EXP_LIMIT, since a clamp would leave x.low too large. */
INLINE exp_parts exp_split_pair(pair x, exp_rate k, bool full_range) {
    exp_parts e = exp_reduce(x.high, &x.low, k, splat(ROUNDER));
    return full_range ? exp_cap(e) : e;
}

/* A polynomial in rate r, times rate^power. */
INLINE vec horner_at_rate(exp_parts e, const real *table, int count, int power) {
    real coefficients[16];
    double factor = power == 1 ? e.rate : e.rate * e.rate;
    UNROLLED
    for (int k = 0; k < count; k++, factor *= e.rate) coefficients[k] = (real)(table[k] * factor);
    return horner(e.r, coefficients, count);
}

/* (e^(rate r) - 1 - rate r) / r^2 */
INLINE vec exp_curvature(exp_parts e) { return horner_at_rate(e, EXP_P, TERMS(EXP_P), 2); }

/* (e^(rate r) - 1) / r */
INLINE vec exp_chord(exp_parts e) { return mul_add(exp_curvature(e), e.r, e.rate); }
INLINE vec exp_near_zero(exp_parts e) { return mul_add(exp_chord(e), e.r, 1); }

/* y 2^n, where y and the result are normal or n is zero. */
INLINE vec apply_exponent(vec y, exp_parts e) {
#ifdef HAS_SCALE_INSTRUCTION
    return vec_scale(y, e.n);
#else
    return times_power_of_two(y, e.tagged);
#endif
}

INLINE vec capped_exp(exp_parts e) { return apply_exponent(exp_near_zero(e), e); }

/* In float32, one term shorter and one ULP worse: for the hottest ops that can afford it. */
INLINE vec brief_capped_exp(exp_parts e) {
    vec chord = horner_at_rate(e, EXP_BRIEF_P, TERMS(EXP_BRIEF_P), 1);
    return apply_exponent(mul_add(chord, e.r, 1), e);
}

/* For a rate of 1. A zero comes back positive. */
INLINE vec capped_expm1(exp_parts e) {
    vec power = apply_exponent(splat(1), e);
    return mul_add(mul_add(exp_curvature(e), mul(e.r, e.r), e.r), power, sub(power, 1));
}

/* Finishes a y that is proportional to e^t wherever n was capped. */
INLINE vec uncap(vec y, exp_parts e) { return e.full_range ? rescale(y, e.excess) : y; }

/* Finishes y = numerator / (e^t + a term near 1). Where t is large, the numerator must be finite.
 */
INLINE vec uncap_quotient(vec y, exp_parts e) {
    return e.full_range ? rescale(y, negate(at_least(e.excess, 0))) : y;
}

INLINE vec exponential(vec t, bool full_range) {
    exp_parts e = exp_split(full_range ? clamp(t, -EXP_VANISHES, EXP_VANISHES) : t, 1, false);
    return full_range ? rescale(exp_near_zero(e), e.n) : capped_exp(e);
}

/* factor e^t, with no overflow or underflow on the way. */
INLINE vec scaled_exp(vec t, double factor, bool full_range) {
    exp_parts e = exp_split(t, 1, full_range);
    return uncap(mul(capped_exp(e), factor), e);
}

/* factor (e^t - 1). No negative t needs the full range: from -40 down, the difference rounds to -1.
 */
INLINE vec scaled_expm1(vec t, double factor, bool full_range) {
    exp_parts e = exp_split(at_least(t, -40), 1, full_range);
    return uncap(times(capped_expm1(e), factor), e);
}
