/* The inverse error function. With w = -log(1 - x^2), (erfinv(x) / x)^2 is nearly a straight line
 * in w, and the root then halves the errors of fitting it. */
#pragma once
#include "log.h"

/* erfc(y) is about e^(-y^2), so y is a little less than sqrt(-log(rest)). */
OUT_OF_LINE vec erfinv_tail(vec rest, bool times_root_two) {
    const double scale = times_root_two ? 2 * SQRT_HALF : 1;
    vec root = square_root(mul(natural_log(log_split(rest)), times_root_two ? -2 : -1));
    vec y = neg_mul_add(rational(at_most(mul(root, 1 / scale), 28), ERFINV_TAIL), scale, root);
    return where(is_nan(y), NOT_A_NUMBER, y); /* or its sign would depend on the lane */
}

/* erfinv(x), perhaps times sqrt(2). x has two words, and `rest` is 1 - |x|, exact where small. */
INLINE vec inverse_erf(pair x, vec rest, bool times_root_two) {
    vec w = negate(natural_log(log_split_normal(neg_mul_add(rest, rest, add(rest, rest)))));
    vec line = add(neg_mul_add(w, rational(w, ERFINV), HALF_PI / 2), w);
    vec ratio = square_root(times_root_two ? add(line, line) : line);
    vec y = mul_add(x.high, ratio, mul(x.low, ratio));
    mask far = outside(rest, 0x1p-15f, 1);
    if (USUALLY(!any(far))) return y;
    return where(far, xor_bits(erfinv_tail(rest, times_root_two), sign_bit(x.high)), y);
}
