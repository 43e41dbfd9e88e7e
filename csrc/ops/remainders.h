/* The remainders of a division, which are exact, and NumPy's quotient. */
#pragma once
#include "binary.h"

/* For finite 0 < b <= a: long division on their digits, as many at a time as a word has spare. */
static inline real long_remainder(real a, real b) {
    enum { SPARE = 63 - FRACTION_BITS };
    int places[2];
    uint64_t digits[2];
    for (int k = 0; k < 2; k++) {
        const real_bits bits = bits_of(k ? b : a), field = bits >> FRACTION_BITS;
        places[k] = field ? (int)field : 1;
        digits[k] = (bits & FRACTION_MASK) | (field ? FRACTION_MASK + 1 : 0);
    }
    uint64_t rest = digits[0] % digits[1];
    for (int left = places[0] - places[1]; left > 0; left -= SPARE)
        rest = (rest << (left < SPARE ? left : SPARE)) % digits[1];
    const real last_place = real_of((real_bits)places[1] << FRACTION_BITS) / (FRACTION_MASK + 1);
    return (real)rest * last_place;
}

OUT_OF_LINE void divide_each_lane(real *a, const real *b) {
    for (int lane = 0; lane < LANES; lane++) {
        if (!(a[lane] <= LARGEST && b[lane] > 0))
            a[lane] = NOT_A_NUMBER;
        else if (a[lane] >= b[lane])
            a[lane] = long_remainder(a[lane], b[lane]);
    }
}

/* With the sign of x. A quotient that a float can count is right or one too large, and either way
 * the product's difference from |x| is a float. Extreme divisors would defeat an emulated FMA. */
BINARY_OP(fmod) {
    vec a = magnitude(x), b = magnitude(y), quotient = round_down(divide(a, b));
    mask extreme =
        outside(b, BY_PRECISION(SMALLEST_NORMAL, 0x1p-900), BY_PRECISION(LARGEST, 0x1p900));
    if (RARELY(any(either(extreme, beyond(quotient, FRACTION_MASK / 2))))) {
        real sizes[LANES], divisors[LANES];
        store(sizes, a), store(divisors, b);
        divide_each_lane(sizes, divisors);
        return signed_like(x, load(sizes));
    }
    vec rest = neg_mul_add(quotient, b, a);
    return signed_like(x, add(rest, where(less(rest, 0), b, 0)));
}

/* Whether the quotient was rounded up on its way toward zero. */
INLINE mask overshoots(vec rest, vec y) { return less(xor_bits(rest, sign_bit(y)), 0); }

/* With the sign of y. */
BINARY_OP(remainder) {
    vec rest = fmod_formula(x, y, p);
    return where(overshoots(rest, y), add(rest, y), signed_like(y, magnitude(rest)));
}

/* NumPy's, rounding for rounding: the whole number nearest to (x - remainder) / y. */
BINARY_OP(floor_divide) {
    vec rest = fmod_formula(x, y, p), plain = divide(x, y);
    vec near = sub(divide(sub(x, rest), y), where(overshoots(rest, y), 1, 0)),
        low = round_down(near);
    vec whole = add(low, where(greater(sub(near, low), 0.5), 1, 0));
    return where(equal(y, 0), plain, where(equal(near, 0), sign_bit(plain), whole));
}
