/* Comparisons and choices, for fused functions. A condition is a number: 0 is false, and all else,
 * NaN included, is true. */
#pragma once
#include "binary.h"

BINARY_OP(less) { return where(less(x, y), 1, 0); }
BINARY_OP(less_equal) { return where(less_equal(x, y), 1, 0); }
BINARY_OP(equal) { return where(equal(x, y), 1, 0); }
BINARY_OP(not_equal) { return zero_where(equal(x, y), 1); }

INLINE vec where_formula(vec condition, vec if_true, vec if_false, const double *p) {
    return where(equal(condition, 0), if_false, if_true);
}
