/* What a row op sees: a panel of rows, in the computing type.
 *
 * The elements lie in lines of vecs. Either each row is a line, or the rows run abreast, one to a
 * lane. A formula need not know which, so it serves long rows, short rows and any axis alike.
 *
 * A formula is a series of passes over the elements. Between them it works on values of which each
 * row has one, such as its sum. Rows too long for the scratch memory are walked in pieces, which
 * the formula need not know either. */
#pragma once
#include "../kernels.h"
#include "../math/basics.h"
#include "../simd/formats.h"

/* The buffers. The inputs come first; a pass writes to one of the last two, or to neither. */
enum { X, OUT = FA_ROW_OUTPUT, WORK, BUFFERS, NOWHERE = -1 };

typedef struct {
    char *start;     /* null if absent */
    ptrdiff_t pitch; /* in bytes, from one line to the next */
} buffer;

/* Where an array holds what a later pass will want, by line and element. */
typedef struct {
    uintptr_t start, pitch, stride;
} prospect;

/* The part of a panel that is in the buffers. */
typedef struct {
    size_t start, length; /* in elements of a row */
    buffer buffers[BUFFERS];
    fa_format out_format;
    int current;          /* X, until a pass has written to WORK */
    bool first, last;     /* whether reductions begin here, and end here */
    buffer partials;      /* what they have found so far */
    prospect upcoming[2]; /* the next piece of x, and this one's results */
} piece;

typedef struct panel panel;

/* passes.h makes these. */
typedef struct {
    void (*walk)(const panel *, const piece *);
    int target;
} pass;

enum { MOST_KEPT = 4 };
struct panel {
    const fa_row_batch *batch;
    size_t first_row, rows, lines;
    real *values;
    piece whole;                 /* if the rows fit in one */
    const pass *kept[MOST_KEPT]; /* those that have written to WORK */
    int kept_count;
};

/* The values of LANES rows at a time. Lanes beyond the panel's rows repeat one of those. */
enum { PANEL_ROWS = FA_PANEL_WIDTH / sizeof(real) };
#define EACH_ROW_VEC(p, row) for (size_t row = 0; row < (p)->rows; row += LANES)
INLINE real *place_of(const panel *p, int name, size_t row) {
    return p->values + (size_t)name * PANEL_ROWS + row;
}
INLINE vec get(const panel *p, int name, size_t row) { return load(place_of(p, name, row)); }
INLINE void set(const panel *p, int name, size_t row, vec x) { store(place_of(p, name, row), x); }

/* One line of a piece. Being local, it shows the compiler that no store changes it. */
typedef struct {
    bool abreast;
    real *buffers[BUFFERS];
    const real *current, *lane_values;
    real own_values[FA_ROW_VALUES], parameter;
    fa_format out_format;
    prospect upcoming[2];
} line;

INLINE void *line_start(buffer all, size_t index) {
    return all.start ? all.start + (ptrdiff_t)index * all.pitch : NULL;
}

INLINE line line_of(const panel *p, const piece *part, size_t index, bool abreast) {
    line l = {.abreast = abreast,
              .current = line_start(part->buffers[part->current], index),
              .lane_values = place_of(p, 0, abreast ? index * LANES : index),
              .parameter = (real)p->batch->parameter,
              .out_format = part->out_format};
    UNROLLED
    for (int k = 0; k < BUFFERS; k++) l.buffers[k] = line_start(part->buffers[k], index);
    UNROLLED
    for (int k = 0; k < FA_ROW_VALUES; k++) l.own_values[k] = l.lane_values[k * PANEL_ROWS];
    UNROLLED
    for (int k = 0; k < 2; k++) {
        l.upcoming[k] = part->upcoming[k];
        l.upcoming[k].start += index * l.upcoming[k].pitch;
    }
    return l;
}

/* What a pass makes of the vec that begins at element i. It may be asked more than once. */
typedef vec term_function(const line *l, size_t i);

/* The rest is for terms. */
INLINE size_t offset_of(const line *l, size_t i) { return l->abreast ? i * LANES : i; }
INLINE bool has(const line *l, int k) { return l->buffers[k]; }
INLINE vec input(const line *l, int k, size_t i) { return load(l->buffers[k] + offset_of(l, i)); }

/* x, or what the last pass that wrote to WORK made of it. */
INLINE vec element(const line *l, size_t i) { return load(l->current + offset_of(l, i)); }

INLINE vec row_value(const line *l, int name) {
    return l->abreast ? load(l->lane_values + name * PANEL_ROWS) : splat(l->own_values[name]);
}

/* For a pass that keeps the vector units busy and memory idle. */
enum { NEXT_X, RESULTS };
INLINE void prefetch_upcoming(const line *l, int k, size_t i) {
    prefetch(l->upcoming[k].start + i * l->upcoming[k].stride);
}
