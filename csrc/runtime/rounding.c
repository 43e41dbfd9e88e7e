/* Rounds a parameter to a storage format, straight from the double so that it rounds once. */
#include "../fastact.h"
#include <math.h>

static double round_to_digits(double value, int digits, int lowest_exponent, double largest) {
    if (!isfinite(value)) return value;
    int exponent;
    frexp(value, &exponent);
    int last_place = exponent - digits > lowest_exponent ? exponent - digits : lowest_exponent;
    double rounded = ldexp(nearbyint(ldexp(value, -last_place)), last_place);
    return fabs(rounded) > largest ? copysign(INFINITY, value) : rounded;
}

double fa_round_to(fa_format format, double value) {
    switch (format) {
    case FA_FLOAT16: return round_to_digits(value, 11, -24, 0x1.ffcp15);
    case FA_BFLOAT16: return round_to_digits(value, 8, -133, 0x1.fep127);
    case FA_FLOAT32: return (float)value;
    default: return value;
    }
}
