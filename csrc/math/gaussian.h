/* The Gaussian's tail, as its density over a nearly straight line. */
#pragma once
#include "exp.h"

/* e^(-rate a^2), where the rate is a power of two. Without a fused multiply-add, the table's
 * rounding would cost too much. */
INLINE exp_parts gaussian_split(vec a, double rate, bool full_range) {
#ifdef EMULATES_FMA
    return exp_split_product(a, a, NULL, RATE(-rate), WHOLE, full_range);
#else
    return exp_split_product(a, a, NULL, RATE(-rate), FINE, full_range);
#endif
}

/* That Gaussian times a factor, and over a divisor. */
INLINE vec gaussian_times(vec a, double rate, vec factor, bool full_range) {
    exp_parts e = gaussian_split(a, rate, full_range);
    return uncap_tail(mul(capped_exp(e), factor), e);
}
INLINE vec gaussian_over(vec a, double rate, vec divisor, bool full_range) {
    exp_parts e = gaussian_split(a, rate, full_range);
    return uncap_tail(divide(capped_exp(e), divisor), e);
}

/* D(a) = start + a (slope - v). The fitted v supplies under a fifth of D, which shrinks its
 * errors as much. */
INLINE vec tail_divisor(vec a, double start, double slope, vec v) {
    return mul_add(a, slope, neg_mul_add(a, v, start));
}

/* Up to the first of each pair the exponent is ordinary. Past the second the tail is zero. */
#define NORMAL_ORDINARY BY_PRECISION(11.4, 32.6)
#define NORMAL_LIMIT BY_PRECISION(20, 54)
#define ERFC_ORDINARY BY_PRECISION(8.1, 23)
#define ERFC_LIMIT BY_PRECISION(14, 38)

INLINE vec size_up_to(vec x, double limit, bool full_range) {
    return full_range ? at_most(magnitude(x), limit) : magnitude(x);
}

/* Phi(-a) = e^(-a^2 / 2) / normal_divisor(a), and erfc(a) = e^(-a^2) / erfc_divisor(a). */
INLINE vec normal_divisor(vec a) { return tail_divisor(a, 2, NORMAL_SLOPE, rational(a, NORMAL)); }
INLINE vec erfc_divisor(vec a) { return tail_divisor(a, 1, ERFC_SLOPE, rational(a, ERFC)); }

/* Beyond its fit, sqrt(pi) a e^(a^2) erfc(a) is 1 - t S(t) with t = 1 / (2 a^2). This is S, the
 * series 1 - 3 t + 15 t^2 - ... */
#define ERFC_FITTED BY_PRECISION(10.1, 27.3)
INLINE vec far_tail_series(vec t) {
    vec sum = splat(1);
    for (int k = BY_PRECISION(5, 8); k; k--) sum = neg_mul_add(mul(t, 2 * k + 1), sum, 1);
    return sum;
}

/* e^(a^2) erfc(a), for any a >= 0. */
INLINE vec scaled_erfc(vec a) {
    vec near = divide(1, erfc_divisor(at_most(a, ERFC_FITTED)));
    mask far = greater(a, ERFC_FITTED);
    if (USUALLY(!any(far))) return near;
    vec t = divide(0.5, mul(a, a));
    return where(far, divide(mul(neg_mul_add(t, far_tail_series(t), 1), ERF_PEAK_SLOPE / 2), a),
                 near);
}

/* factor e^(a^2), for a >= 0. */
INLINE vec rising_gaussian(vec a, vec factor, bool full_range) {
    a = size_up_to(a, ERFC_LIMIT, full_range);
    exp_parts e = gaussian_split(a, -1, full_range);
    return uncap(mul(capped_exp(e), factor), e);
}
