/* Ops that take or give a probability, and logarithms with a weight. */
#pragma once
#include "../math/erfinv.h"
#include "../math/gaussian.h"
#include "../math/power.h"
#include "binary.h"
#include "logistic.h"

/* x or 1 - x, whichever is nearer to 0. It is exact, and not -0. */
INLINE vec smaller_share(vec x) { return at_most(add(x, 0), sub(1, x)); }

/* log1p((1 - 2 m) / m) for the smaller share m, which cancels nowhere. An m whose reciprocal might
 * overflow is first scaled up. Worst: 1.78 ULP at 0.41359. */
FORWARD(logit) {
    vec m = smaller_share(x);
    mask tiny = less(magnitude(m), 0x1p-120);
    vec lifted = mul(m, where(tiny, 0x1p64, 1));
    vec size = log_one_plus_times(divide(mul_add(m, -2, 1), lifted), where(tiny, 64, 0));
    return xor_bits(size, sign_bit(sub(x, 0.5)));
}
BACKWARD(logit) {
    vec variance = add(neg_mul_add(x, x, x), 0);
    return where(less(variance, 0), NOT_A_NUMBER, divide(dy, variance));
}

/* See math/erfinv.h. Worst: 2.40 ULP at 0.80332. */
FORWARD(erfinv) { return inverse_erf((pair){x, sign_bit(x)}, sub(1, magnitude(x)), false); }

/* The slope is e^(y^2) sqrt(pi) / 2, which would magnify y's error. But e^(y^2) is also
 * 1 / (erfc(|y|) erfc_divisor(|y|)), and erfc(|y|) is 1 - |x|. */
BACKWARD(erfinv) {
    vec divisor = erfc_divisor(size_up_to(erfinv_formula(x, p), ERFC_LIMIT, true));
    return mul(dy, divide(ERFC_SLOPE / 2, mul(sub(1, magnitude(x)), divisor)));
}

/* As erfinv, without rounding 1 - x. Worst in a float64 sample: 1.9 ULP. */
INLINE vec smaller_tail(vec x) { return at_most(add(x, 0), sub(2, x)); }
FORWARD(erfcinv) { return negate(inverse_erf(exact_sum(x, splat(-1)), smaller_tail(x), false)); }
BACKWARD(erfcinv) {
    vec divisor = erfc_divisor(size_up_to(erfcinv_formula(x, p), ERFC_LIMIT, true));
    return mul(dy, divide(divide(-ERFC_SLOPE / 2, divisor), smaller_tail(x)));
}

/* Phi(x): the tail at |x|, mirrored for x > 0. Worst, from its cubics: 1.93 ULP at -12.791. */
FORWARD_BY_RANGE(ndtr, NORMAL_ORDINARY) {
    vec a = size_up_to(x, NORMAL_LIMIT, full_range);
    vec tail = gaussian_over(a, 0.5, normal_divisor(a), full_range);
    return where(greater(x, 0), sub(1, tail), tail);
}
BACKWARD(ndtr) {
    return mul(dy,
               gaussian_times(size_up_to(x, NORMAL_LIMIT, true), 0.5, splat(NORMAL_PEAK), true));
}

/* log1p of minus the tail, or for x < 0, -x^2 / 2 less the logarithm of the tail's divisor. Beyond
 * the divisor's fit, the square dwarfs its error. Worst: 4.29 ULP at 0.32272. */
FORWARD(log_ndtr) {
    vec a = magnitude(x), right = at_least(x, 0), fit = rational(at_most(a, 0x1p20), NORMAL);
    vec divisor = tail_divisor(at_most(a, 0x1p60), 2, NORMAL_SLOPE, fit);
    vec tail =
        BY_RANGE(right, NORMAL_ORDINARY, gaussian_over, at_most(right, NORMAL_LIMIT), 0.5, divisor);
    vec log = log_one_plus(where(less(x, 0), sub(divisor, 1), negate(tail)));
    return where(less(x, 0), mul_sub(mul(a, -0.5), a, log), log);
}

/* The density over Phi(x), which far to the left is -x. */
BACKWARD(log_ndtr) {
    vec a = magnitude(x), near = at_most(a, NORMAL_LIMIT);
    vec left =
        where(greater(a, 0x1p30), a, divide(2 * NORMAL_PEAK, scaled_erfc(mul(a, SQRT_HALF))));
    vec share = sub(1, gaussian_over(near, 0.5, normal_divisor(near), true));
    return mul(
        dy, where(less(x, 0), left, gaussian_times(near, 0.5, divide(NORMAL_PEAK, share), true)));
}

/* sqrt(2) erfinv(2 x - 1), without rounding the argument. Worst: 2.63 ULP at 0.026767. */
FORWARD(ndtri) {
    vec m = smaller_share(x);
    return inverse_erf(ordered_sum(splat(-1), add(x, x)), add(m, m), true);
}
/* As for erfinv. The share divides last, since it may be subnormal. */
BACKWARD(ndtri) {
    vec divisor = normal_divisor(size_up_to(ndtri_formula(x, p), NORMAL_LIMIT, true));
    return mul(dy, divide(divide(NORMAL_SLOPE, divisor), smaller_share(x)));
}

/* x times a logarithm of y, which is 0 for x = 0 unless y is NaN. */
INLINE vec weighted(vec x, vec y, vec logarithm) {
    return where(equal(x, 0), zero_where(equal(y, y), y), mul(x, logarithm));
}

/* Each has the error of its logarithm, at worst doubled, and one rounding. */
BINARY_OP(xlogy) { return weighted(x, y, natural_log(log_split(y))); }
BINARY_OP(xlog1py) { return weighted(x, y, log_one_plus(y)); }

/* -x log x, and -inf below 0. Worst: 1.67 ULP at 1.7616. */
FORWARD(entr) { return where(less(x, 0), -INF, xlogy_formula(negate(x), x, p)); }
BACKWARD(entr) { return mul(dy, sub(-1, natural_log(log_split(x)))); }

/* x log(x / y). The digits are divided apart from the exponents, so nothing overflows, and what the
 * quotient rounds away is added back. Worst in a float64 sample: 0.79 ULP. */
BINARY_OP(rel_entr) {
    log_parts above = log_split(x), below = log_split(y);
    vec top = add(above.r, 1), bottom = add(below.r, 1), ratio = divide(top, bottom);
    vec lost = divide(neg_mul_add(ratio, bottom, top), top);
    log_parts parts = log_split_normal(ratio);
    parts.shift = add(parts.shift, sub(above.shift, below.shift));
    pair log = precise_log_of(parts);
    vec low = mul(x, add(log.low, mul_add(mul(lost, 0.5), lost, lost)));
    vec z = mul_add(x, log.high, zero_where(beyond(low, LARGEST), low));
    z = where(either(less(x, 0), less_equal(y, 0)), INF, z);
    z = zero_where(equal(where(less(y, 0), 1, x), 0), z);
    return nan_where_nan(x, nan_where_nan(y, z));
}

/* x - y in two words. Equal infinities are a tie. */
INLINE pair gap_between(vec x, vec y) {
    mask tie = equal(x, y);
    return exact_sum(zero_where(tie, x), zero_where(tie, negate(y)));
}

/* The larger argument plus log(1 + e^-gap). The two may cancel, so the exponential and the
 * logarithm are the precise ones. Worst in a sample: 2.9 ULP. */
BINARY_OP(logaddexp) {
    vec larger = maximum_formula(x, y, p);
    pair sum = ordered_sum(splat(1), precise_exp(gap_between(at_most(x, y), larger), NULL, true));
    pair log = precise_log(sum.high);
    return add(add(larger, log.high), add(log.low, divide(sum.low, sum.high)));
}

/* dz sigmoid(x - y). The tail magnifies the rounding of x - y, so the slope adds that back. */
INLINE vec logaddexp_grad_formula(vec dz, vec x, vec y, const double *p) {
    pair gap = gap_between(x, y);
    vec share = sigmoid_formula(gap.high, p);
    vec low = zero_where(beyond(gap.high, EXP_LIMIT), gap.low);
    return mul(dz, mul_add(share, neg_mul_add(share, low, low), share));
}
