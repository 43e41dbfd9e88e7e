/* e^t = 2^n e^r, with n whole and |r| <= ln(2) / 2.
 *
 * Composites such as x / (1 + e^-x) have results where e^t itself is out of range. So n is
 * capped at a size where e^t already dwarfs 1, or 1 dwarfs it. The formula is evaluated with
 * the capped value, and `uncap` applies the excess at the end. Ordinary lanes have no excess,
 * so they get the same bits whether or not a neighbour takes the vector down the wide path. */
#pragma once
#include "basics.h"

#define EXP_ORDINARY BY_PRECISION(66, 532) /* up to here n needs no cap */
#define EXP_CAP BY_PRECISION(96, 768)
#define EXP_LIMIT BY_PRECISION(200, 1460) /* no finite factor brings e^t back into range */

typedef struct {
    vec r, n, tagged, excess;
    bool wide; /* whether any lane may have an excess */
} exp_parts;

/* `low` is the rest of a double-length t, or null. `rounder` is ROUNDER plus any whole number,
 * which then scales the result by that power of two. */
INLINE exp_parts exp_reduce(vec t, const vec *low, vec rounder) {
    vec tagged = mul_add(t, LOG2_E, rounder), n = sub(tagged, rounder);
    vec r = neg_mul_add(n, LN2, t); /* exact */
    r = low ? add(r, neg_mul_add(n, LN2_LOW, *low)) : neg_mul_add(n, LN2_LOW, r);
    return (exp_parts){r, n, tagged, splat(0), false};
}

INLINE exp_parts exp_split_with(vec t, const vec *low) {
    if (!RARELY(any(beyond(t, EXP_ORDINARY)))) return exp_reduce(t, low, splat(ROUNDER));
    exp_parts e = exp_reduce(clamp(t, -EXP_LIMIT, EXP_LIMIT), low, splat(ROUNDER));
    vec n = zero_where(is_nan(e.n), e.n), capped = clamp(n, -EXP_CAP, EXP_CAP);
    return (exp_parts){e.r, capped, add(capped, ROUNDER), sub(n, capped), true};
}

INLINE exp_parts exp_split(vec t) { return exp_split_with(t, NULL); }
/* t.high must not pass EXP_LIMIT by much, or t.low is no longer small. */
INLINE exp_parts exp_split_pair(pair t) { return exp_split_with(t.high, &t.low); }

INLINE vec exp_near_zero(vec r) { return mul_add(mul_add(polynomial(r, EXP), r, 1), r, 1); }
INLINE vec expm1_near_zero(vec r) { return mul_add(polynomial(r, EXP), mul(r, r), r); }

/* y 2^n, where y and the result are normal or n is zero. */
INLINE vec apply_exponent(vec y, exp_parts e) {
#ifdef HAS_SCALE_INSTRUCTION
    return vec_scale(y, e.n);
#else
    return times_power_of_two(y, e.tagged);
#endif
}

INLINE vec capped_exp(exp_parts e) { return apply_exponent(exp_near_zero(e.r), e); }

INLINE vec capped_expm1(exp_parts e) {
    vec power = apply_exponent(splat(1), e);
    return mul_add(expm1_near_zero(e.r), power, sub(power, 1));
}

/* Finishes a y that is proportional to e^t wherever n was capped. */
INLINE vec uncap(vec y, exp_parts e) { return RARELY(e.wide) ? rescale(y, e.excess) : y; }

/* Finishes y = numerator / (e^t + a term near 1). An infinite numerator loses to e^inf. */
INLINE vec uncap_quotient(vec y, exp_parts e) {
    if (!RARELY(e.wide)) return y;
    const double largest_quotient = BY_PRECISION(0x1p33, 0x1p257);
    y = where(greater(e.excess, 0), clamp(y, -largest_quotient, largest_quotient), y);
    return rescale(y, at_most(negate(e.excess), 0));
}

/* factor e^t, with no overflow or underflow on the way. */
INLINE vec scaled_exp(vec t, double factor) {
    exp_parts e = exp_split(t);
    return uncap(mul(capped_exp(e), factor), e);
}

INLINE vec exponential(vec t) {
    exp_parts e = exp_split(t);
    return uncap(capped_exp(e), e);
}

/* Below this, e^t - 1 rounds to -1. */
#define EXPM1_FLOOR (-40)

/* factor (e^t - 1) for any t. A zero comes back positive. */
INLINE vec scaled_expm1(vec t, double factor) {
    exp_parts e = exp_split(at_least(t, EXPM1_FLOOR));
    return uncap(mul(capped_expm1(e), factor), e);
}

/* e^t - 1 for t <= 0, with no branch. Other lanes hold nonsense. */
INLINE vec expm1_of_negative(vec t) {
    return capped_expm1(exp_reduce(at_least(t, EXPM1_FLOOR), NULL, splat(ROUNDER)));
}

/* With 2 |x| = n ln 2 + 2 r and q = r coth r, e^2r = (q + r) / (q - r), so tanh's own division
 * also serves a rational e^2r of half the usual degree. The denominator is built on the
 * numerator, which keeps the result within [-1, 1]. */
INLINE vec hyperbolic_tangent(vec x) {
    vec a = at_most(magnitude(x), 20);
    vec tagged = mul_add(a, 2 * LOG2_E, ROUNDER);
    vec r = neg_mul_add(sub(tagged, ROUNDER), LN2 / 2, a), z = mul(r, r);
    vec q = mul_add(polynomial(z, COTH), z, 1);
    vec above = mul_add(sub(power_of_two(tagged), 1), add(q, r), add(r, r));
    return signed_like(x, divide(above, mul_add(sub(q, r), 2, above)));
}
