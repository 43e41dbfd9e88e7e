/* The logarithms of the gamma and beta functions, and the derivatives of the first. */
#pragma once
#include "../math/gamma.h"
#include "../math/power.h"
#include "binary.h"

/* Below 3, (x - root) / x times a fit. Worst: 4.92 ULP at 1.7494. */
FORWARD(digamma) {
    mask reflected = less(x, 0);
    vec a = where(reflected, sub(1, x), x), inverse = divide(1, a);
    vec rest = mul_add(polynomial(mul(inverse, inverse), DIGAMMA_TAIL), inverse, 0.5);
    vec large = neg_mul_add(rest, inverse, natural_log(log_split(a)));
    vec from_root = sub(sub(a, DIGAMMA_ROOT), DIGAMMA_ROOT_LOW);
    vec small = divide(mul(from_root, rational(at_most(a, 3), DIGAMMA)), a);
    vec y = where(less(a, 3), small, large);
    if (USUALLY(!any(reflected))) return y;
    vec gap = gap_to_whole(x), mirrored = sub(y, cotangent_in_half_turns(gap));
    return where(reflected, where(equal(gap, 0), NOT_A_NUMBER, mirrored), y);
}

/* The sum of 1 / (x + k)^2: its first terms, which are all positive, and a fit for the rest. */
BACKWARD(digamma) {
    enum { FIRST_TERMS = 4 };
    mask reflected = less(x, 0);
    vec a = where(reflected, sub(1, x), x), w = divide(1, add(a, FIRST_TERMS));
    vec sum = mul_add(mul(w, w), rational(w, TRIGAMMA), w);
    for (int k = FIRST_TERMS - 1; k >= 0; k--) w = divide(1, add(a, k)), sum = mul_add(w, w, sum);
    w = divide(1, sine_in_half_turns(gap_to_whole(x)));
    return mul(dy, where(reflected, mul_sub(w, w, sum), sum));
}

/* See math/gamma.h. SciPy gives -inf back. Worst: 5.76 ULP at 7.6347. */
FORWARD(gammaln) { return where(equal(x, -INF), x, log_gamma_anywhere(x)); }

OUT_OF_LINE vec plain_log(vec x) { return natural_log(log_split(x)); }

/* log(1 + a / b) for positive a and b, even if the ratio overflows. */
OUT_OF_LINE vec log1p_of_ratio(vec a, vec b) {
    vec ratio = divide(a, b), log = log_one_plus(ratio);
    mask overflows = greater(ratio, LARGEST);
    if (USUALLY(!any(overflows))) return log;
    return where(overflows, sub(plain_log(a), plain_log(b)), log);
}

/* log Gamma(x) less (x - 1/2) log x - x + log sqrt(2 pi). Below 1, it comes from that at x + 1. */
OUT_OF_LINE vec stirlings_error(vec x) {
    mask small = less(x, 1);
    vec w = divide(1, where(small, add(x, 1), x)), error = mul(w, rational(w, STIRLING_WIDE));
    if (!any(small)) return error;
    return where(small, add(error, mul_sub(add(x, 0.5), log1p_of_ratio(splat(1), x), 1)), error);
}

/* For 0 < a <= b. In Stirling's formulas for the three gammas, the large terms cancel on paper. */
OUT_OF_LINE vec log_beta(vec a, vec b) {
    vec errors = add(stirlings_error(a), sub(stirlings_error(b), stirlings_error(add(a, b))));
    vec rest = neg_mul_add(plain_log(a), 0.5, add(errors, LOG_ROOT_TWO_PI));
    return neg_mul_add(a, log1p_of_ratio(b, a),
                       neg_mul_add(sub(b, 0.5), log1p_of_ratio(a, b), rest));
}

INLINE vec size_of_sine(vec x, vec low) {
    return magnitude(sine_in_half_turns(add(gap_to_whole(x), low)));
}

/* For a <= b, unless both are positive and finite. With s(x) = sin(pi x) / pi, the reflections make
 * B(a, b) one of
 *
 *   1 / (s(a) b B(1 - a, a + b))                         if a + b > 0,
 *   s(a + b) / s(a) B(1 - a - b, b)                      otherwise, if b > 0,
 *   s(a + b) / (s(a) s(b) (1 - a - b) B(1 - a, 1 - b))   otherwise.
 *
 * In the second case, whole numbers make poles that cancel. */
OUT_OF_LINE vec log_beta_by_reflection(vec a, vec b) {
    pair sum = exact_sum(a, b);
    mask first = greater(sum.high, 0), third = less_equal(b, 0);
    vec rest = sub(sub(1, sum.high), sum.low);
    vec u = where(either(first, third), sub(1, a), rest);
    vec v = where(first, sum.high, where(third, sub(1, b), b));
    vec beta = log_beta(at_most(u, v), at_least(u, v));
    beta = where(either(first, third), negate(beta), beta);

    vec of_a = size_of_sine(a, splat(0)), of_b = size_of_sine(b, splat(0));
    vec above = where(first, 1, size_of_sine(sum.high, sum.low));
    vec below = where(first, b, where(third, mul(of_b, rest), 1));
    vec z = add(sub(sub(plain_log(above), plain_log(below)), plain_log(of_a)), beta);
    z = where(either(equal(of_a, 0), equal(below, 0)), INF, z);
    z = where(equal(where(either(first, third), 1, add(of_a, of_b)), 0), beta, z);
    return where(beyond(sum.high, LARGEST), where(less_equal(a, 0), INF, sub(a, b)), z);
}

/* B(a, 1) is 1 / a. Worst in a float64 sample: 3.6 ULP of the result or 1. */
BINARY_OP(betaln) {
    vec a = minimum_formula(x, y, p), b = maximum_formula(x, y, p), z = log_beta(a, b);
    mask has_one = either(equal(a, 1), equal(b, 1));
    if (RARELY(any(has_one))) z = where(has_one, sub(0, plain_log(mul(a, b))), z);
    mask odd = either(less_equal(a, 0), beyond(b, LARGEST));
    if (USUALLY(!any(odd))) return z;
    vec number = where(is_nan(x), y, x); /* in SciPy, a pole beats a NaN */
    mask is_pole = equal(where(less_equal(number, 0), gap_to_whole(number), 1), 0);
    z = where(odd, log_beta_by_reflection(a, b), z);
    return where(is_nan(b), where(is_pole, INF, b), z);
}
