/* How an op is written. `p` holds its parameters, in the order of its Python signature.
 *
 * Each formula holds on the whole real line. The errors in the comments are the worst over all
 * float32 inputs with fused multiply-add, from docs/accuracy.md. A few formulas run in
 * float64 alone, and float32 has cubics that are fitted to them (elementwise/on_cubics.h). */
#pragma once
#include "../fastact.h"
#include "../math/basics.h"

/* After the parameters comes a hint, for sqrt: that the loop itself keeps the vector units busy, as
 * it does in a chain, or when it rounds to bfloat16. */
enum { IS_BUSY = FA_MAX_PARAMETERS };

#define FORWARD(name) INLINE vec name##_formula(vec x, const double *p)
/* dy times the derivative at x. */
#define BACKWARD(name) INLINE vec name##_grad_formula(vec dy, vec x, const double *p)
/* The same, knowing only the op's result y. */
#define FROM_OUTPUT(name) INLINE vec name##_from_output_formula(vec dy, vec y, const double *p)

/* The same, for a formula that has a quick path while x stays within `limit`. Its body
 * is compiled twice, with `full_range` false and true, and must give ordinary lanes the same bits.
 */
#define FORWARD_BY_RANGE(name, limit)                                                              \
    INLINE vec name##_on_path(vec x, const double *p, bool full_range);                            \
    FORWARD(name) { return BY_RANGE(x, limit, name##_on_path, x, p); }                             \
    INLINE vec name##_on_path(vec x, const double *p, bool full_range)
#define BACKWARD_BY_RANGE(name, limit)                                                             \
    INLINE vec name##_grad_on_path(vec dy, vec x, const double *p, bool full_range);               \
    BACKWARD(name) { return BY_RANGE(x, limit, name##_grad_on_path, dy, x, p); }                   \
    INLINE vec name##_grad_on_path(vec dy, vec x, const double *p, bool full_range)

/* For a gradient that does not otherwise depend on x. */
INLINE vec nan_where_nan(vec x, vec gradient) { return where(is_nan(x), NOT_A_NUMBER, gradient); }

/* A flat piece passes nothing back, not even an infinite or NaN dy. */
INLINE vec unless_flat(mask flat, vec x, vec gradient) {
    return nan_where_nan(x, zero_where(flat, gradient));
}
