/* Functions of float32 as cubic pieces of equal width. Each lane loads its own piece, which gives
 * work to the load units that a long formula leaves idle.
 *
 * Each function has a tail that vanishes on one side, and a symmetry that gives the other side. The
 * tail is tabulated at import from the float64 kernel, so the formula in ops/ is the only one. */
#define SHORT_OF_LOADS
#include "tails.h"
#include "../math/basics.h"

#if FA_BITS == 32
/* With t the tail at |x|: max(x, 0) + t; min(x, 0) - t; t or 1 - t; t or 2 - t. */
typedef enum { RAMP, FALLING_RAMP, STEP, FALLING_STEP } symmetry;

typedef struct {
    int kernel, side;
    double parameters[FA_MAX_PARAMETERS];
    symmetry symmetry;
    double width; /* within half of this, the tail changes by 6% at most */
    double end;   /* from here on it rounds to 0 */
} tail;

static const tail tails[] = {
    [GELU] = {FA_KERNEL_gelu, -1, {0}, RAMP, 0x1p-7, 14.5},
    [GELU_TANH] = {FA_KERNEL_gelu, -1, {1}, RAMP, 0x1p-8, 11},
    [GELU_GRAD] = {FA_KERNEL_gelu_grad, -1, {0}, STEP, 0x1p-7, 14.75},
    [GELU_TANH_GRAD] = {FA_KERNEL_gelu_grad, -1, {1}, STEP, 0x1p-8, 11},
    [SOFTPLUS] = {FA_KERNEL_softplus, -1, {1, DBL_MAX}, RAMP, 0x1p-4, 105},
    [LOG_SIGMOID] = {FA_KERNEL_softplus, -1, {1, DBL_MAX}, FALLING_RAMP, 0x1p-4, 105},
    [NDTR] = {FA_KERNEL_ndtr, -1, {0}, STEP, 0x1p-7, 14.25},
    [ERFC] = {FA_KERNEL_erfc, 1, {0}, FALLING_STEP, 0x1p-8, 10.125},
};

/* A NaN may choose any piece. Those beyond the end take no memory, since they are never written. */
enum { MOST_PIECES = 1 << 12 };
typedef float cubic[4];
static _Alignas(FA_CACHE_LINE) cubic tables[NO_TAIL][MOST_PIECES];

/* The pieces hold the tail in this unit, so that no coefficient is subnormal. */
#define UNIT 0x1p-32

/* In widths from a piece's centre. The outer pair levels the error of the missing fourth power. */
#define OUTER (29.0 / 64)
#define INNER (3.0 / 16)
enum { NODES = 5 };
static const double nodes[NODES] = {0, OUTER, -OUTER, INNER, -INNER};

/* The odd and the even part each go through their nodes, so the value at the centre is kept. */
static void fit(cubic piece, const double values[NODES], double width) {
    const double outer = OUTER * width, inner = INNER * width;
    const double outer_slope = (values[1] - values[2]) / (2 * outer);
    const double inner_slope = (values[3] - values[4]) / (2 * inner);
    const double third = (outer_slope - inner_slope) / (outer * outer - inner * inner);
    piece[0] = (float)(values[0] / UNIT);
    piece[1] = (float)((inner_slope - third * inner * inner) / UNIT);
    piece[2] = (float)(((values[1] + values[2]) / 2 - values[0]) / (outer * outer) / UNIT);
    piece[3] = (float)(third / UNIT);
}

static void tabulate(const tail *t, cubic *table) {
    enum { AT_A_TIME = FA_MAX_LANES, COUNT = AT_A_TIME * NODES };
    double values[COUNT], ones[FA_MAX_LANES];
    for (int k = 0; k < FA_MAX_LANES; k++) ones[k] = 1;
    const fa_stream slots[] = {{(char *)ones, 0, FA_FLOAT64, false, false},
                               {(char *)values, sizeof(double), FA_FLOAT64, false, false}};
    const bool takes_dy = t->kernel == FA_KERNEL_gelu_grad;
    const fa_step step = {.sources = {!takes_dy, 1}, .addend = FA_NONE, .factor = FA_NONE};
    const int last = (int)(t->end / t->width);
    for (int first = 0; first <= last; first += AT_A_TIME) {
        for (int k = 0; k < COUNT; k++)
            values[k] = (first + k / NODES + nodes[k % NODES]) * t->width * t->side;
        FLOAT64_KERNELS.elementwise[t->kernel](slots, &step, &(fa_target){slots[1], NULL, 0},
                                               t->parameters, COUNT);
        for (int k = 0; k < AT_A_TIME; k++) fit(table[first + k], values + k * NODES, t->width);
    }
    table[last][0] *= 0, table[last][1] = table[last][2] = table[last][3] = 0;
}

void OWN_NAME(fa_tabulate_tails)(void) {
    static bool is_done;
    for (int k = 0; k < NO_TAIL && !is_done; k++) tabulate(&tails[k], tables[k]);
    is_done = true;
}

typedef struct {
    vec x, gap;          /* from the centre of the piece */
    real offsets[LANES]; /* their bits, in bytes */
} place;

typedef struct {
    vec most, rate, width;
} grid;

/* Adding 2 leaves the number of the piece in the lowest bits. */
INLINE void find_place(grid g, vec x, place *found) {
    vec size = at_most(magnitude(x), g.most), tagged = mul_add(size, g.rate, 2);
    found->gap = neg_mul_add(sub(tagged, 2), g.width, size);
    store(found->offsets, and_bits(shift_left(tagged, 4), splat_bits(sizeof *tables - 1)));
}

/* Loads are what this runs short of, so each brings two offsets. */
INLINE void load_pieces(const cubic *table, const real offsets[LANES], vec coefficients[4]) {
    const real *rows[LANES];
    UNROLLED
    for (int k = 0; k < LANES; k += 2) {
        uint64_t both;
        memcpy(&both, offsets + k, sizeof both);
        rows[k + !is_little_endian()] = (const real *)((const char *)table + (uint32_t)both);
        rows[k + is_little_endian()] = (const real *)((const char *)table + (both >> 32));
    }
    load_rows(rows, coefficients);
}

INLINE vec value_at(const cubic *table, const place *found, vec x, symmetry kind) {
    vec c[4], r = found->gap;
    load_pieces(table, found->offsets, c);
    vec t = loose_mul_add(loose_mul_add(loose_mul_add(c[3], r, c[2]), r, c[1]), r, c[0]);
    if (kind == RAMP) return loose_mul_add(t, UNIT, at_least(x, -0.0));
    if (kind == FALLING_RAMP) return loose_mul_add(t, -UNIT, where_sign(x, x, -0.0));
    t = mul(t, UNIT);
    return kind == STEP ? where_sign(x, t, sub(1, t)) : where_sign(x, sub(2, t), t);
}

INLINE vec read_at(fa_operand operand, size_t i) {
    return load((const real *)(operand.data + (i * sizeof(real) & operand.mask)));
}

INLINE void look_ahead(grid g, tail_arrays a, size_t i, place *found, bool has_extras) {
    vec x = load(a.x + i);
    if (has_extras) found->x = x = a.addend.data ? add(x, read_at(a.addend, i)) : x;
    find_place(g, x, found);
}

/* The loads would wait a long time for their addresses, so those are found well ahead. The last
 * piece is entered only from the left, which keeps the sign of its zero. */
INLINE void walk(tail_name name, tail_arrays a, size_t count, symmetry kind, bool has_extras) {
    enum { AHEAD = 64, PLACES = AHEAD / LANES };
    const tail *t = &tails[name];
    const grid g = {splat(t->end - t->width / 4), splat(0x1p-22 / t->width),
                    splat(0x1p22 * t->width)};
    place places[PLACES];
    for (size_t first = 0; first < count + AHEAD; first += AHEAD) {
        const size_t end = fa_smaller(first + AHEAD, count + AHEAD);
        place *own = places;
        for (size_t i = first; i < end; i += LANES, own++) {
            if (USUALLY(first)) {
                vec y =
                    value_at(tables[name], own, has_extras ? own->x : load(a.x + i - AHEAD), kind);
                store(a.y + i - AHEAD,
                      has_extras && a.factor.data ? mul(y, read_at(a.factor, i - AHEAD)) : y);
            }
            if (USUALLY(i < count)) look_ahead(g, a, i, own, has_extras);
        }
    }
}

#define WALK(kind)                                                                                 \
    (IS_TUNED && !a->addend.data && !a->factor.data ? walk(name, *a, count, kind, false)           \
                                                    : walk(name, *a, count, kind, true))

void OWN_NAME(fa_from_tail)(tail_name name, const tail_arrays *a, size_t count) {
    switch (tails[name].symmetry) {
    case RAMP: WALK(RAMP); break;
    case FALLING_RAMP: WALK(FALLING_RAMP); break;
    case STEP: WALK(STEP); break;
    case FALLING_STEP: WALK(FALLING_STEP); break;
    }
}
#endif
