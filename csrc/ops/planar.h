/* The length and the angle of a point in the plane. */
#pragma once
#include "binary.h"
#include "trigonometric.h"

/* x and y times a power of two, which is 1 unless their squares would leave the range. */
typedef struct {
    vec x, y, scale, squares;
} point;

INLINE point scaled_point(vec x, vec y) {
    const real least = BY_PRECISION(0x1p-100f, 0x1p-960), most = BY_PRECISION(0x1p126f, 0x1p1000);
    vec squares = mul_add(x, x, mul(y, y));
    if (USUALLY(!any(outside(squares, least, most)))) return (point){x, y, splat(1), squares};
    vec scale = where(less(squares, least), BY_PRECISION(0x1p100, 0x1p600), 1);
    scale = where(greater(squares, most), BY_PRECISION(0x1p-70, 0x1p-600), scale);
    x = mul(clamp(x, -LARGEST, LARGEST), scale), y = mul(clamp(y, -LARGEST, LARGEST), scale);
    return (point){x, y, scale, mul_add(x, x, mul(y, y))};
}

INLINE mask either_is_infinite(vec x, vec y) {
    return either(equal(magnitude(x), INF), equal(magnitude(y), INF));
}

/* An infinity beats a NaN. Worst in a sample: 1.2 ULP. */
BINARY_OP(hypot) {
    point own = scaled_point(x, y);
    vec length = square_root(own.squares);
    if (USUALLY(!any(outside(own.scale, 1, 1))) && USUALLY(!any(is_nan(length)))) return length;
    return where(either_is_infinite(x, y), INF, divide(length, own.scale));
}

/* dz x / hypot(x, y), and 0 at the origin. An infinity counts as the largest float. Scaling down
 * comes last, since x may be tiny beside y. */
INLINE vec hypot_grad_formula(vec dz, vec x, vec y, const double *p) {
    point own = scaled_point(x, y);
    vec rise = mul(clamp(x, -LARGEST, LARGEST), at_least(own.scale, 1));
    vec share = divide(rise, square_root(at_least(own.squares, SMALLEST_NORMAL)));
    return mul(dz, mul(share, at_most(own.scale, 1)));
}

/* The angle of (y, x): atan of the smaller size over the larger, mirrored into its octant.
 * Worst in a sample: 2.2 ULP. */
BINARY_OP(atan2) {
    vec rise = magnitude(x), run = magnitude(y);
    mask steep = greater(rise, run);
    vec ratio = divide(where(steep, run, rise), where(steep, rise, run));
    vec angle = arctangent_core(where(equal(rise, run), where(equal(run, 0), 0, 1), ratio));
    angle = where(steep, sub(HALF_PI, angle), angle);
    return signed_like(x, magnitude(where_sign(y, sub(2 * HALF_PI, angle), angle)));
}

/* dz x / (x^2 + y^2), and 0 at the origin and at infinity. */
INLINE vec atan2_grad_formula(vec dz, vec x, vec y, const double *p) {
    point own = scaled_point(x, y);
    vec slope = mul(divide(own.x, at_least(own.squares, SMALLEST_NORMAL)), own.scale);
    return mul(dz, where(either_is_infinite(x, y), mul(slope, 0), slope));
}
