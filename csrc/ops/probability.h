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

/* Phi(x): the tail at |x|, mirrored for x > 0. Worst: 3.47 ULP at -3.8463. */
FORWARD_BY_RANGE(ndtr, NORMAL_ORDINARY) {
    vec a = size_up_to(x, NORMAL_LIMIT, full_range);
    vec tail = gaussian_over(a, 0.5, normal_divisor(a), full_range);
    return where(greater(x, 0), sub(1, tail), tail);
}
BACKWARD(ndtr) {
    return mul(dy,
               gaussian_times(size_up_to(x, NORMAL_LIMIT, true), 0.5, splat(NORMAL_PEAK), true));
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

/* x - y in two words. Equal infinities are a tie. */
INLINE pair gap_between(vec x, vec y) {
    mask tie = equal(x, y);
    return exact_sum(zero_where(tie, x), zero_where(tie, negate(y)));
}

/* The larger argument plus log(1 + e^-gap). The two may cancel, so the exponential and the
 * logarithm are the precise ones. Worst in a sample: 2.9 ULP. */
BINARY_OP(logaddexp) {
    vec larger = maximum_formula(x, y, p);
    pair sum = ordered_sum(splat(1), precise_exp(gap_between(at_most(x, y), larger), NULL));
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
