/* What the gamma function's kin share. Each has a fit for small x, Stirling's series for large x,
 * and a reflection for negative x. */
#pragma once
#include "log.h"

#define STIRLING_FROM 8

/* sin(pi r) / pi, for |r| <= 1/2. */
INLINE vec sine_in_half_turns(vec r) {
    vec z = mul(mul(r, r), PI_SQUARED);
    return mul_add(polynomial(z, SIN), mul(z, r), r);
}

/* pi cot(pi r), for |r| <= 1/2. Beyond 1/4 it is the tangent of what is left. */
INLINE vec cotangent_in_half_turns(vec r) {
    mask far = beyond(r, 0.25);
    r = where(far, sub(signed_like(r, splat(0.5)), r), r);
    vec z = mul(mul(r, r), PI_SQUARED), q = mul_add(polynomial(z, COT), z, 1);
    return divide(where(far, mul(r, PI_SQUARED), q), where(far, q, r));
}

/* Signed, and exact. It is 0 for an infinity, which is a whole number as far as poles go. */
INLINE vec gap_to_whole(vec x) { return zero_where(beyond(x, LARGEST), sub(x, round_even(x))); }

/* For x >= 0. From 1 to STIRLING_FROM it is (x - 1) (x - 2) times a fit, so both zeros are exact.
 * Below 1 it is that at x + 1, less log x. */
INLINE vec log_gamma(vec x) {
    vec log = natural_log(log_split(x)), less_one = sub(x, 1), inverse = divide(1, x);
    vec rest = mul_add(polynomial(mul(inverse, inverse), STIRLING), inverse, LOG_ROOT_TWO_PI - 0.5);
    vec large = mul_add(sub(x, 0.5), sub(log, 1), rest);
    vec t = where_sign(less_one, x, at_most(less_one, STIRLING_FROM));
    vec zeros = mul(less_one, where_sign(less_one, x, sub(x, 2)));
    vec small = mul_add(zeros, rational(t, LOG_GAMMA), where_sign(less_one, negate(log), 0));
    return where(less(x, STIRLING_FROM), small, large);
}

/* log |Gamma(x)| for any x. Gamma(x) Gamma(1 - x) is pi / sin(pi x). Below -1, the second factor is
 * taken as -x Gamma(-x), since 1 - x would be rounded. */
INLINE vec log_gamma_anywhere(vec x) {
    mask reflected = less(x, 0);
    vec a = magnitude(x), y = log_gamma(where(reflected, where(less(a, 1), add(a, 1), a), a));
    if (USUALLY(!any(reflected))) return y;
    vec gap = magnitude(gap_to_whole(x));
    vec mirrored =
        sub(negate(natural_log(log_split(mul(sine_in_half_turns(gap), at_least(a, 1))))), y);
    return where(reflected, where(equal(gap, 0), INF, mirrored), y);
}
