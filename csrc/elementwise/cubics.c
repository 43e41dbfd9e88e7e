/* The loop for a function in cubic pieces. Each lane loads its own piece, which gives work to
 * the load units that a long formula leaves idle. */
#define SHORT_OF_LOADS
#include "on_cubics.h"
#if FA_BITS == 32
#include "cubic_tables.h"

typedef struct {
    vec x;
    vec gap;             /* from the centre of its piece */
    real offsets[LANES]; /* of the pieces in their table. These are integers, and count bytes. */
} place;

/* Floats just above 2 are 2^-22 apart. So with that as the width of a piece, 2 + |x| is rounded to
 * a centre, and has that piece's number in its lowest bits. */
typedef struct {
    vec most, shrink, stretch;
} grid;

/* The last piece is entered only from the left, which keeps the sign of its zero. */
INLINE grid grid_of(const tabulation *t) {
    return (grid){splat(t->end - t->width / 4), splat(0x1p-22 / t->width),
                  splat(t->width / 0x1p-22)};
}

INLINE vec read_at(fa_operand operand, size_t i) {
    return load((const real *)(operand.data + (i * sizeof(real) & operand.mask)));
}

INLINE void find_place(grid g, cubic_arrays a, size_t i, place *found, bool has_extras) {
    _Static_assert(sizeof(cubic) == 1 << 4, "the shift multiplies by this");
    _Static_assert(sizeof *tables == 1 << 16, "an offset has this many bits");
    vec x = load(a.x + i);
    if (has_extras) found->x = x = a.addend.data ? add(x, read_at(a.addend, i)) : x;
    vec size = at_most(magnitude(x), g.most), tagged = mul_add(size, g.shrink, 2);
    found->gap = neg_mul_add(sub(tagged, 2), g.stretch, size);
    store_offsets(found->offsets, shift_left(tagged, 4));
}

/* Loads are what this runs short of, so each brings several offsets. */
INLINE vec cubic_at(curve name, const place *found) {
    enum { SEVERAL = 64 / OFFSET_BITS };
    const char *table = (const char *)tables[name];
    const real *rows[LANES];
    UNROLLED
    for (int k = 0; k < LANES; k += SEVERAL) {
        uint64_t word;
        memcpy(&word, (const char *)found->offsets + k * OFFSET_BITS / 8, sizeof word);
        UNROLLED
        for (int j = 0; j < SEVERAL; j++, word >>= OFFSET_BITS)
            rows[k + (is_little_endian() ? j : SEVERAL - 1 - j)] =
                (const real *)(table + (word & ((1ull << OFFSET_BITS) - 1)));
    }
    vec c[4], r = found->gap;
    load_columns(rows, c);
    return loose_mul_add(loose_mul_add(loose_mul_add(c[3], r, c[2]), r, c[1]), r, c[0]);
}

INLINE vec mirrored(vec x, vec t, symmetry kind) {
    if (kind == RAMP) return loose_mul_add(t, TAIL_UNIT, at_least(x, -0.0));
    if (kind == FALLING_RAMP) return loose_mul_add(t, -TAIL_UNIT, where_sign(x, x, -0.0));
    t = mul(t, TAIL_UNIT);
    return kind == STEP ? where_sign(x, t, sub(1, t)) : where_sign(x, sub(2, t), t);
}

INLINE void finish(curve name, cubic_arrays a, size_t i, const place *found, symmetry kind,
                   bool has_extras) {
    vec y = mirrored(has_extras ? found->x : load(a.x + i), cubic_at(name, found), kind);
    store(a.y + i, has_extras && a.factor.data ? mul(y, read_at(a.factor, i)) : y);
}

/* The loads would wait a long time for their addresses, so those are found a round ahead. The
 * first round only finds places, and the last only finishes. */
INLINE void walk(curve name, cubic_arrays a, size_t count, symmetry kind, bool has_extras) {
    enum { AHEAD = 128 };
    const grid g = grid_of(&tabulations[name]);
    place places[AHEAD / LANES];
    for (size_t first = 0; first < count + AHEAD; first += AHEAD) {
        for (int k = 0; k < a.upcoming_count; k++)
            for (size_t line = 0; line < AHEAD * sizeof(real); line += FA_CACHE_LINE)
                prefetch_line((const void *)(a.upcoming[k] + first * sizeof(real) + line));
        place *own = places;
        for (size_t i = first; i < fa_smaller(first, count) + AHEAD; i += LANES, own++) {
            if (USUALLY(first)) finish(name, a, i - AHEAD, own, kind, has_extras);
            if (USUALLY(i < count)) find_place(g, a, i, own, has_extras);
        }
    }
}

INLINE void walk_with(symmetry kind, curve name, const cubic_arrays *a, size_t count) {
    if (IS_TUNED && !a->addend.data && !a->factor.data)
        walk(name, *a, count, kind, false);
    else
        walk(name, *a, count, kind, true);
}

void OWN_NAME(fa_from_cubics)(curve name, const cubic_arrays *arrays, size_t count) {
    switch (tabulations[name].symmetry) {
    case RAMP: walk_with(RAMP, name, arrays, count); break;
    case FALLING_RAMP: walk_with(FALLING_RAMP, name, arrays, count); break;
    case STEP: walk_with(STEP, name, arrays, count); break;
    case FALLING_STEP: walk_with(FALLING_STEP, name, arrays, count); break;
    }
}
#endif
