/* Cuts a pass's shape into boxes. Along the axes that are summed across boxes, the cuts depend on
 * the shape alone, and so neither the threads, the CPU nor the arrays' strides change a bit. */
#pragma once
#include "layout.h"

typedef struct {
    intptr_t starts[FA_MAX_DIMS], extents[FA_MAX_DIMS];
} box;

/* Boxes that add to the same totals are consecutive, in the order of their terms. */
typedef struct {
    int ndim;
    const intptr_t *shape;
    intptr_t extents[FA_MAX_DIMS]; /* of any box that meets no edge */
    axis_order cut;                /* the axes that are cut, from the slowest to change */
    size_t count, in_a_total;
} grid;

typedef struct {
    uint64_t summed_axes;
    bool sums_in_kernel; /* a norm's gradient, which adds up rows by itself */
    size_t reread_bytes; /* what the cache should hold, for one row of the whole axes */
    size_t threads;
    const axis_order *in_memory; /* all the axes, as the largest array has them */
} box_needs;

void fa_cut_boxes(grid *g, const fa_pass *pass, const box_needs *needs);
void fa_find_box(const grid *g, size_t index, box *b);

/* A box has one of four shapes. Each bit of `edges` is for one of the two axes that may be cut
 * unevenly. False if there is no such box. */
enum { BOX_SHAPES = 4 };
bool fa_box_at_edges(const grid *g, int edges, intptr_t *extents);
