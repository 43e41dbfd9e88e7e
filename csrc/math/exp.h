/* e^t = 2^n e^r. In float32, n is a multiple of 1/8 and a table in a register holds 2^(j/8), which
 * leaves a cubic for e^r. In float64, and wherever 2^n must be exact, n is whole.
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

/* How many binary digits n has after the point. */
enum { WHOLE = 0, FINE = BY_PRECISION(3, 0) };
#define ROUNDER_FOR(digits) (ROUNDER / (1 << (digits)))

/* t = rate x. The rate goes into the constants, so it costs neither time nor accuracy. */
typedef struct {
    double rate, step, step_low; /* the step is ln(2) / rate */
} exp_rate;

/* For a rate that is a power of two. The rough one serves where n is small or e^t hardly counts. */
#define RATE(rate) ((exp_rate){rate, SHORT_LN2 / (rate), SHORT_LN2_LOW / (rate)})
#define ROUGH_RATE(rate) ((exp_rate){rate, LN2 / (rate), 0})

typedef struct {
    vec r; /* in units of x */
    vec n, tagged, excess;
    double rate;
    int digits;
    bool full_range;
} exp_parts;

/* `rounder` is ROUNDER_FOR(digits) plus any whole number, which is then added to the n in
 * `tagged`. */
INLINE exp_parts exp_reduce(vec x, exp_rate k, int digits, vec rounder) {
    vec tagged = mul_add(x, k.rate * LOG2_E, rounder), n = sub(tagged, rounder);
    vec r = neg_mul_add(n, k.step, x); /* exact */
    if (k.step_low != 0) r = neg_mul_add(n, k.step_low, r);
    return (exp_parts){r, n, tagged, splat(0), k.rate, digits, false};
}

INLINE exp_parts exp_cap(exp_parts e, int cap) {
    vec n = zero_where(is_nan(e.n), e.n), excess = cap ? sub(n, clamp(n, -cap, cap)) : n;
    e.excess = e.digits ? round_even(excess) : excess;
    e.n = sub(n, e.excess), e.tagged = add(e.n, ROUNDER_FOR(e.digits)), e.full_range = true;
    return e;
}

/* e^(sign x). Unless `full_range`, |x| must be within EXP_ORDINARY. */
INLINE exp_parts exp_split_to(int digits, vec x, int sign, bool full_range) {
    if (full_range) x = clamp(x, -EXP_LIMIT, EXP_LIMIT);
    exp_parts e = exp_reduce(x, RATE(sign), digits, splat(ROUNDER_FOR(digits)));
    return full_range ? exp_cap(e, EXP_CAP) : e;
}
#define exp_split(...) exp_split_to(FINE, __VA_ARGS__)

/* e^(rate x y), where `y_low` is the rest of a double-length y, or null. The product is never
 * rounded, since its error would be multiplied by t. The step is short, so that its multiples are
 * exact, and the caller keeps t within EXP_LIMIT. */
INLINE exp_parts exp_split_product(vec x, vec y, const vec *y_low, exp_rate k, int digits,
                                   bool full_range) {
    const double rounder = ROUNDER_FOR(digits);
    vec tagged = mul_add(mul(x, y), k.rate * LOG2_E, rounder);
    vec back = mul_add(tagged, -k.step, rounder * k.step); /* n steps */
    vec r = mul_add(x, y, back), shortfall = splat(k.step_low / k.step);
    r = y_low ? add(r, mul_add(back, shortfall, mul(x, *y_low))) : mul_add(back, shortfall, r);
    exp_parts e = {r, sub(tagged, rounder), tagged, splat(0), k.rate, digits, false};
    return full_range ? exp_cap(e, EXP_CAP) : e;
}

/* (e^(rate r) - 1) / r */
INLINE vec exp_chord(exp_parts e) {
    const real *fit = e.digits == FINE ? EXP_FINE_P : EXP_P;
    const int count = e.digits == FINE ? TERMS(EXP_FINE_P) : TERMS(EXP_P);
    real coefficients[TERMS(EXP_P)];
    double factor = e.rate * e.rate;
    UNROLLED
    for (int k = 0; k < count; k++, factor *= e.rate) coefficients[k] = (real)(fit[k] * factor);
    return mul_add(horner(e.r, coefficients, count), e.r, e.rate);
}

INLINE vec exp_near_zero(exp_parts e) { return mul_add(exp_chord(e), e.r, 1); }

/* 2^n by integer arithmetic, which gives 0 for n = -EXPONENT_BIAS. The shift also leaves n's
 * fraction in the result, so the table has that taken off. */
INLINE vec power_from_bits(exp_parts e) {
    vec shifted = shift_left(e.tagged, FRACTION_BITS - e.digits);
#if FA_BITS == 32
    if (e.digits) return add_bits(look_up(EIGHTH_POWERS_LESS_INDEX, e.tagged), shifted);
#endif
    return add_bits(1, shifted);
}

INLINE vec power_of_two(exp_parts e) {
#if defined(HAS_SCALE_INSTRUCTION) && FA_BITS == 32
    if (e.digits) return vec_scale(look_up(EIGHTH_POWERS, e.tagged), e.n);
#endif
    return power_from_bits(e);
}

/* One instruction fewer: 2^(n + shift) for a whole n, which was rounded with this. */
#define BIASED_ROUNDER(shift) splat(ROUNDER + EXPONENT_BIAS + (shift))
INLINE vec biased_power(exp_parts e) { return shift_left(e.tagged, FRACTION_BITS); }

/* y 2^n, where y and the result are normal or n is zero. */
INLINE vec apply_exponent(vec y, exp_parts e) {
    if (e.digits) return mul(y, power_of_two(e));
#ifdef HAS_SCALE_INSTRUCTION
    return vec_scale(y, e.n);
#else
    return times_power_of_two(y, e.tagged);
#endif
}

/* term + y 2^n */
INLINE vec add_scaled(vec term, vec y, exp_parts e) {
    return e.digits ? mul_add(y, power_of_two(e), term) : add(apply_exponent(y, e), term);
}

INLINE vec capped_exp(exp_parts e) {
    if (!e.digits) return apply_exponent(exp_near_zero(e), e);
    vec power = power_of_two(e);
    return mul_add(exp_chord(e), mul(e.r, power), power);
}

/* e^t - 1, given 2^n for a whole n. A zero keeps its sign. */
INLINE vec expm1_from(exp_parts e, vec power) {
    return mul_sub(mul(exp_chord(e), e.r), power, sub(1, power));
}

/* Finishes a y that is proportional to e^t wherever n was capped. */
INLINE vec uncap(vec y, exp_parts e) { return e.full_range ? rescale(y, e.excess) : y; }

/* The same, for a y that vanishes as t falls, and that is no more than a few hundred times e^t. One
 * power of two is then enough to take it to zero. */
INLINE vec uncap_tail(vec y, exp_parts e) {
    if (!e.full_range) return y;
    e.tagged = add(clamp(e.excess, 1 - EXPONENT_BIAS, 0), BIASED_ROUNDER(0));
    return gradual_product(y, biased_power(e));
}

/* For a tail times any factor. `uncap` would do, but is slow where its first product underflows. */
INLINE vec uncap_scaled_tail(vec y, double factor, exp_parts e) {
    return RARELY(factor > 256 || factor < -256) ? uncap(y, e) : uncap_tail(y, e);
}

/* As `uncap_tail`, for y = numerator / (e^t + a term near 1), which vanishes as t rises. */
INLINE vec uncap_quotient(vec y, exp_parts e) {
    e.excess = negate(e.excess);
    return uncap_tail(y, e);
}

INLINE vec exponential(vec t, bool full_range) {
    exp_parts e = exp_split(full_range ? clamp(t, -EXP_VANISHES, EXP_VANISHES) : t, 1, false);
    if (full_range) e = exp_cap(e, 0);
    return uncap(capped_exp(e), e);
}

/* factor 2^t, for a factor near 1. */
INLINE vec scaled_exp2(vec t, double factor, bool full_range) {
    if (full_range) t = clamp(t, -EXP_VANISHES * 1.5, EXP_VANISHES * 1.5);
    exp_parts e = exp_reduce(t, (exp_rate){LN2, 1, 0}, FINE, splat(ROUNDER_FOR(FINE)));
    if (full_range) e = exp_cap(e, 0);
    return uncap(factor == 1 ? capped_exp(e) : mul(capped_exp(e), factor), e);
}

/* factor e^t for t <= 0, with no underflow on the way. */
INLINE vec scaled_exp(vec t, double factor, bool full_range) {
    exp_parts e = exp_split(t, 1, full_range);
    return uncap_scaled_tail(mul(capped_exp(e), factor), factor, e);
}

/* No negative t needs the full range: from -40 down, the difference rounds to -1. */
INLINE vec scaled_expm1(vec t, double factor, bool full_range) {
    exp_parts e = exp_split_to(WHOLE, at_least(t, -40), 1, full_range);
    return uncap(times(expm1_from(e, power_of_two(e)), factor), e);
}

/* For t <= 0. */
INLINE vec expm1_of_negative(vec t) {
    exp_parts e = exp_reduce(at_least(t, -40), ROUGH_RATE(1), WHOLE, BIASED_ROUNDER(0));
    return expm1_from(e, biased_power(e));
}
