/* The loop for a function in cubic pieces. Each lane loads its own piece, which gives work to
 * the load units that a long formula leaves idle. */
#define SHORT_OF_LOADS
#include "tabulated.h"
#if FA_BITS == 32
#include "tables.h"

typedef struct {
    vec x, gap;          /* from the centre of the piece */
    real offsets[LANES]; /* their bits, in bytes */
} place;

typedef struct {
    vec most, rate, width;
} grid;

/* The last piece is entered only from the left, which keeps the sign of its zero. */
INLINE grid grid_of(const tabulation *t) {
    const double width = t->width * 0x1p22;
    return (grid){splat(t->end - t->width / 4), splat(1 / width), splat(width)};
}

INLINE vec read_at(fa_operand operand, size_t i) {
    return load((const real *)(operand.data + (i * sizeof(real) & operand.mask)));
}

/* Adding 2 leaves the number of the piece in the lowest bits. */
INLINE void find_place(grid g, piece_arrays a, size_t i, place *found, bool has_extras) {
    vec x = load(a.x + i);
    if (has_extras) found->x = x = a.addend.data ? add(x, read_at(a.addend, i)) : x;
    vec size = at_most(magnitude(x), g.most), tagged = mul_add(size, g.rate, 2);
    found->gap = neg_mul_add(sub(tagged, 2), g.width, size);
    store(found->offsets, and_bits(shift_left(tagged, 4), splat_bits(sizeof *tables - 1)));
}

/* Loads are what this runs short of, so each brings two offsets. */
INLINE vec piece_at(table_name name, const place *found) {
    const char *table = (const char *)tables[name];
    const real *rows[LANES];
    UNROLLED
    for (int k = 0; k < LANES; k += 2) {
        uint64_t both;
        memcpy(&both, found->offsets + k, sizeof both);
        rows[k + !is_little_endian()] = (const real *)(table + (uint32_t)both);
        rows[k + is_little_endian()] = (const real *)(table + (both >> 32));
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

INLINE void finish(table_name name, piece_arrays a, size_t i, const place *found, symmetry kind,
                   bool has_extras) {
    vec y = mirrored(has_extras ? found->x : load(a.x + i), piece_at(name, found), kind);
    store(a.y + i, has_extras && a.factor.data ? mul(y, read_at(a.factor, i)) : y);
}

/* The loads would wait a long time for their addresses, so those are found well ahead. */
INLINE void walk(table_name name, piece_arrays a, size_t count, symmetry kind, bool has_extras) {
    enum { AHEAD = 128 };
    const grid g = grid_of(&tabulations[name]);
    place places[AHEAD / LANES];
    for (size_t first = 0; first < count + AHEAD; first += AHEAD) {
        place *own = places;
        for (size_t i = first; i < fa_smaller(first, count) + AHEAD; i += LANES, own++) {
            if (USUALLY(first)) finish(name, a, i - AHEAD, own, kind, has_extras);
            if (USUALLY(i < count)) find_place(g, a, i, own, has_extras);
        }
    }
}

INLINE void walk_with(symmetry kind, table_name name, const piece_arrays *a, size_t count) {
    if (IS_TUNED && !a->addend.data && !a->factor.data)
        walk(name, *a, count, kind, false);
    else
        walk(name, *a, count, kind, true);
}

void OWN_NAME(fa_from_pieces)(table_name name, const piece_arrays *arrays, size_t count) {
    switch (tabulations[name].symmetry) {
    case RAMP: walk_with(RAMP, name, arrays, count); break;
    case FALLING_RAMP: walk_with(FALLING_RAMP, name, arrays, count); break;
    case STEP: walk_with(STEP, name, arrays, count); break;
    case FALLING_STEP: walk_with(FALLING_STEP, name, arrays, count); break;
    }
}
#endif
