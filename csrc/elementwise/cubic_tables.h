/* The functions that float32 computes from cubic pieces of equal width. Each has a tail that
 * vanishes on one side, which is what its table holds, and a symmetry that gives the other side.
 * The tables are filled at import from the float64 kernels, so each formula in ops/ is still the
 * only one. */
#pragma once
#include "../math/basics.h"
#include "on_cubics.h"

/* With t the piece at |x|: max(x, 0) + t; min(x, 0) - t; t or 1 - t; t or 2 - t. */
typedef enum { RAMP, FALLING_RAMP, STEP, FALLING_STEP } symmetry;

typedef struct {
    int kernel, side; /* the float64 kernel that the table is made from, and the sign of its x */
    double parameters[FA_MAX_PARAMETERS];
    symmetry symmetry;
    double width; /* within half of this, the tail changes by 6% at most */
    double end;   /* from here on it rounds to 0; it is under MOST_PIECES widths */
} tabulation;

static const tabulation tabulations[] = {
    [GELU] = {FA_KERNEL_gelu, -1, {0}, RAMP, 0x1p-7, 14.5},
    [GELU_GRAD] = {FA_KERNEL_gelu_grad, -1, {0}, STEP, 0x1p-7, 14.75},
    [GELU_TANH_GRAD] = {FA_KERNEL_gelu_grad, -1, {1}, STEP, 0x1p-8, 11},
    [SOFTPLUS] = {FA_KERNEL_softplus, -1, {1, DBL_MAX}, RAMP, 0x1p-4, 105},
    [LOG_SIGMOID] = {FA_KERNEL_softplus, -1, {1, DBL_MAX}, FALLING_RAMP, 0x1p-4, 105},
    [NDTR] = {FA_KERNEL_ndtr, -1, {0}, STEP, 0x1p-7, 14.25},
    [ERFC] = {FA_KERNEL_erfc, 1, {0}, FALLING_STEP, 0x1p-8, 10.125},
};

/* A tail is held in this unit, so that no coefficient is subnormal. */
#define TAIL_UNIT 0x1p-32

/* A NaN may choose any piece. Those beyond the end take no memory, since they are never written. */
enum { MOST_PIECES = 1 << 12 };
typedef float cubic[4];
static _Alignas(FA_CACHE_LINE) cubic tables[NO_CURVE][MOST_PIECES];

/* In place. A gradient gets a dy of 1. */
static void apply_formula(const tabulation *t, double *values, size_t count) {
    double ones[FA_MAX_LANES];
    for (int k = 0; k < FA_MAX_LANES; k++) ones[k] = 1;
    const fa_stream slots[] = {{(char *)ones, 0, FA_FLOAT64, false, false},
                               {(char *)values, sizeof(double), FA_FLOAT64, false, false}};
    const bool takes_dy = t->kernel == FA_KERNEL_gelu_grad;
    const fa_step step = {.sources = {!takes_dy, 1}, .addend = FA_NONE, .factor = FA_NONE};
    FLOAT64_KERNELS.elementwise[t->kernel](slots, &step, &(fa_target){slots[1], NULL, 0},
                                           t->parameters, count);
}

/* In widths from a piece's centre. The outer pair levels the error of the missing fourth power. */
#define OUTER (29.0 / 64)
#define INNER (3.0 / 16)
enum { NODES = 5 };
static const double nodes[NODES] = {0, OUTER, -OUTER, INNER, -INNER};

/* The odd and the even part each go through their nodes, so the value at the centre is kept. */
static void fit(cubic terms, const double values[NODES], double width) {
    const double outer = OUTER * width, inner = INNER * width;
    const double outer_slope = (values[1] - values[2]) / (2 * outer);
    const double inner_slope = (values[3] - values[4]) / (2 * inner);
    const double third = (outer_slope - inner_slope) / (outer * outer - inner * inner);
    terms[0] = (float)(values[0] / TAIL_UNIT);
    terms[1] = (float)((inner_slope - third * inner * inner) / TAIL_UNIT);
    terms[2] = (float)(((values[1] + values[2]) / 2 - values[0]) / (outer * outer) / TAIL_UNIT);
    terms[3] = (float)(third / TAIL_UNIT);
}

/* The last piece is a zero of the tail's sign. */
static void tabulate(const tabulation *t, cubic *table) {
    enum { AT_A_TIME = FA_MAX_LANES, COUNT = AT_A_TIME * NODES };
    double values[COUNT];
    const int last = (int)(t->end / t->width);
    for (int first = 0; first <= last; first += AT_A_TIME) {
        for (int k = 0; k < COUNT; k++)
            values[k] = (first + k / NODES + nodes[k % NODES]) * t->width * t->side;
        apply_formula(t, values, COUNT);
        for (int k = 0; k < AT_A_TIME; k++) fit(table[first + k], values + k * NODES, t->width);
    }
    table[last][0] *= 0, table[last][1] = table[last][2] = table[last][3] = 0;
}

void OWN_NAME(fa_fit_cubics)(void) {
    static bool is_done;
    for (int k = 0; k < NO_CURVE && !is_done; k++) tabulate(&tabulations[k], tables[k]);
    is_done = true;
}
