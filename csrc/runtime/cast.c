#include "cast.h"
#include "apply.h"
#include <math.h>
#include <string.h>

enum { PIECE = 512 }; /* values converted at a time, on the stack */

typedef union {
    char bytes[PIECE * sizeof(double)];
    float floats[PIECE];
    double doubles[PIECE];
} piece;

/* Rounding to nearest twice could turn a near tie into a tie. So an inexact value goes to its
 * neighbour with an odd last bit, which no 16-bit format holds or has a tie at. */
static void round_to_odd(float *to, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float nearest = (float)from[i];
        uint32_t bits;
        memcpy(&bits, &nearest, sizeof bits);
        bits = (bits - (fabs(nearest) > fabs(from[i]))) | (nearest != from[i]);
        memcpy(to + i, &bits, sizeof bits);
    }
}

/* Up to a piece of values, rounding once. Only the computing types go to bools and integers. */
static void convert(fa_format target, char *to, fa_format format, char *from, size_t count) {
    if (target >= FA_BOOL) {
        fa_kernels_for(format)->moves->cast_out(to, from, target, count);
    } else if (fa_kernels_take(target, FA_FLOAT32) && fa_kernels_take(format, FA_FLOAT32)) {
        fa_move(stream_at(to, target), stream_at(from, format), count);
    } else if (target <= FA_BFLOAT16 || format <= FA_BFLOAT16) { /* the other is float64 */
        float between[PIECE];
        if (format == FA_FLOAT64)
            round_to_odd(between, (const double *)from, count);
        else
            convert(FA_FLOAT32, (char *)between, format, from, count);
        convert(target, to, FA_FLOAT32, (char *)between, count);
    } else if (target == format) {
        memcpy(to, from, count * fa_size_of(format));
    } else {
        fa_kernels_for(target)->moves->cast_in(to, from, format, count);
    }
}

void fa_read(const layout *from, size_t index, size_t count, fa_format computing, char *values) {
    if (from->array->format == computing) {
        fa_gather(from, index, count, values);
        return;
    }
    if (fa_kernels_take(from->array->format, computing) && is_block(from, index, count)) {
        fa_move(stream_at(values, computing),
                stream_at(address_of(from, index), from->array->format), count);
        return;
    }
    for (size_t done = 0; done < count; done += PIECE) {
        size_t part = fa_smaller(PIECE, count - done);
        piece gathered;
        bool in_place = is_block(from, index + done, part);
        if (!in_place) fa_gather(from, index + done, part, gathered.bytes);
        convert(computing, values + done * fa_size_of(computing), from->array->format,
                in_place ? address_of(from, index + done) : gathered.bytes, part);
    }
}

void fa_write(const layout *to, size_t index, size_t count, fa_format computing, char *values,
              const char *flags) {
    fa_format format = to->array->format, rounding = to->array->rounding;
    if (format == computing && rounding == computing && !to->array->swapped) {
        fa_scatter(to, index, count, values, flags);
        return;
    }
    for (size_t done = 0; done < count; done += PIECE) {
        size_t part = fa_smaller(PIECE, count - done);
        piece rounded, stored;
        bool in_place = !flags && is_block(to, index + done, part);
        char *last = in_place ? address_of(to, index + done) : stored.bytes;
        convert(rounding, rounding == format ? last : rounded.bytes, computing,
                values + done * fa_size_of(computing), part);
        if (rounding != format) convert(format, last, rounding, rounded.bytes, part);
        if (!in_place) fa_scatter(to, index + done, part, last, flags ? flags + done : NULL);
    }
}

double fa_round_to_16_bits(fa_format format, double value) {
    uint16_t rounded;
    convert(format, (char *)&rounded, FA_FLOAT64, (char *)&value, 1);
    convert(FA_FLOAT64, (char *)&value, format, (char *)&rounded, 1);
    return value;
}
