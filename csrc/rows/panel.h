/* What a row op sees: a panel of rows, in the computing type.
 *
 * The elements lie in lines of vecs. Either each row is a line, or the rows run abreast, one to a
 * lane. A formula need not know which, so it serves long rows, short rows and any axis alike.
 *
 * A formula is a series of passes over the elements. Between them it works on values of which each
 * row has one, such as its sum. Rows too long for the scratch memory are walked in pieces, which
 * the formula need not know either. */
#pragma once
#include "../simd/formats.h"
#include "sums.h"

/* The buffers. The inputs come first; a pass writes to one of the last two, or to neither. */
enum { X, DY = FA_ROW_DY, OUT = FA_ROW_OUTPUT, WORK, BUFFERS, NOWHERE = -1 };

/* The distances are in bytes. */
typedef struct {
    char *start;      /* null if absent */
    ptrdiff_t pitch;  /* from one line to the next */
    ptrdiff_t stride; /* from one element to the next */
} buffer;

/* What is worth prefetching: the next piece of x and of dy, and the place for this one's results.
 */
enum { NEXT_X, NEXT_DY, RESULTS, UPCOMING };

/* The part of a panel that a pass is given. */
typedef struct {
    size_t start, length; /* in elements of a row */
    buffer buffers[BUFFERS];
    buffer current; /* X, until a pass has written to WORK */
    fa_format out_format;
    char *partials[2]; /* what a pass's reductions have found so far */
    buffer upcoming[UPCOMING];
    bool full_range; /* for a formula to tell its terms that some row needs their longer path */
} piece;

typedef struct panel panel;

/* passes.h makes these. */
typedef struct {
    void (*walk)(const panel *, const piece *);
    int target;
    struct {
        term_kind kind;
        int result;
    } reductions[2];
} pass;

enum { MOST_KEPT = 8 }; /* twice what the longest formula needs, which is softmax's gradient */
struct panel {
    const fa_row_batch *batch;
    size_t first_row, rows, lines;
    real *values;
    double parameter; /* what terms see; the op's first, unless its formula says otherwise */
    piece latest;
    const pass *kept[MOST_KEPT]; /* those that have written to WORK */
    int kept_count;
    bool works_in_output;
    int input_count; /* how many of the inputs its passes may read for now */
};

/* The values of LANES rows at a time. Lanes beyond the panel's rows hold ordinary values. */
enum { PANEL_ROWS = FA_PANEL_WIDTH / sizeof(real) };
#define EACH_ROW_VEC(p, row) for (size_t row = 0; row < (p)->rows; row += LANES)
INLINE real *place_of(const panel *p, int name, size_t row) {
    return p->values + (size_t)name * PANEL_ROWS + row;
}
INLINE vec get(const panel *p, int name, size_t row) { return load(place_of(p, name, row)); }
INLINE void set(const panel *p, int name, size_t row, vec x) { store(place_of(p, name, row), x); }

/* One line of a piece. Being local, it shows the compiler that no store changes it. */
typedef struct {
    piece part;
    bool abreast;
    size_t index;
    const real *values;
    real own_values[FA_ROW_VALUES], parameter;
} line;

INLINE line lines_of(const panel *p, const piece *part, bool abreast) {
    line l = {*part, abreast, 0, p->values, {0}, (real)p->parameter};
    return l;
}

INLINE void move_to_line(line *l, size_t index) {
    l->index = index;
    if (l->abreast) return;
    UNROLLED
    for (int k = 0; k < FA_ROW_VALUES; k++) l->own_values[k] = l->values[k * PANEL_ROWS + index];
}

INLINE char *address_in(buffer b, size_t index, size_t i) {
    return b.start + (ptrdiff_t)index * b.pitch + (ptrdiff_t)i * b.stride;
}

INLINE void prefetch_in(buffer b, size_t index, size_t i) {
    prefetch((uintptr_t)b.start + index * (uintptr_t)b.pitch + i * (uintptr_t)b.stride);
}

/* A strip of rows abreast lies in short runs, which the hardware does not follow by itself. */
INLINE real *place_in(const line *l, buffer b, size_t i) {
    enum { RUNS_AHEAD = 4 };
    if (!l->abreast) return (real *)address_in(b, l->index, 0) + i;
    prefetch_in(b, l->index, i + RUNS_AHEAD);
    return (real *)address_in(b, l->index, i);
}

/* What a pass makes of the vec that begins at element i. It may be asked more than once. */
typedef vec term_function(const line *l, size_t i);

/* The rest is for terms. */
INLINE bool has(const line *l, int k) { return l->part.buffers[k].start; }
INLINE vec input(const line *l, int k, size_t i) {
    return load(place_in(l, l->part.buffers[k], i));
}

INLINE vec dy_at(const line *l, size_t i) { return input(l, DY, i); }

/* x, or what the last pass that wrote to WORK made of it. */
INLINE vec element(const line *l, size_t i) { return load(place_in(l, l->part.current, i)); }

INLINE vec row_value(const line *l, int name) {
    if (!l->abreast) return splat(l->own_values[name]);
    return load(l->values + name * PANEL_ROWS + l->index * LANES);
}

/* For a pass that keeps the vector units busy and memory idle. */
INLINE void prefetch_upcoming(const line *l, int k, size_t i) {
    if (!l->abreast) prefetch_in(l->part.upcoming[k], l->index, i);
}
