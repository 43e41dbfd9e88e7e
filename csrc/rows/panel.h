/* What a row op sees: a panel of up to LANES rows, in the computing type.
 *
 * A value per row, such as a sum, is a vec with a lane for each row. The elements lie in lines
 * of vecs: either each row is a line, or the rows run abreast in a single line, one to a lane.
 * A formula need not know which, so it serves long rows, short rows and any axis alike. */
#pragma once
#include "../kernels.h"
#include "../math/basics.h"
#include "../simd/formats.h"

/* Memory that holds lines. */
typedef struct {
    real *start;     /* null if absent */
    ptrdiff_t pitch; /* from one line to the next */
} buffer;

/* `out` may be `work` or an input, so each element is read before it is written. */
typedef struct {
    size_t length; /* of a row */
    size_t count;  /* of lines */
    size_t end;    /* of a line, in reals: a whole number of vecs */
    size_t filled; /* reals before the padding at a line's end */
    bool abreast;
    double parameter;
    buffer inputs[FA_MAX_ARITY], work, out;
    vec *partials; /* too many for the stack, if the rows are abreast */
    /* In the arrays themselves: the next panel's first input, and this one's results. */
    fa_row_array upcoming[2];
} panel;

/* The values per row that a pass needs, which it names; null where unused. */
enum { MAX_ROW_VALUES = 3 };
typedef struct {
    const vec *values[MAX_ROW_VALUES];
} row_values;
#define WITH(...) ((row_values){{__VA_ARGS__}})
#define NO_VALUES WITH(NULL)

/* One line, with the values of its rows spread to the lanes that hold those rows. */
typedef struct {
    const real *inputs[FA_MAX_ARITY];
    real *work, *out;
    vec *partials;
    vec values[MAX_ROW_VALUES];
    double parameter;
    uintptr_t upcoming[2];
} line;

INLINE real *line_start(buffer all, size_t index) {
    return all.start ? all.start + (ptrdiff_t)index * all.pitch : NULL;
}

INLINE line line_of(const panel *p, size_t index, const row_values *rows, bool abreast) {
    line l;
    l.work = line_start(p->work, index), l.out = line_start(p->out, index);
    l.parameter = p->parameter, l.partials = p->partials;
    UNROLLED
    for (int k = 0; k < 2; k++)
        l.upcoming[k] = (uintptr_t)p->upcoming[k].data + index * (uintptr_t)p->upcoming[k].across;
    UNROLLED
    for (int k = 0; k < FA_MAX_ARITY; k++) l.inputs[k] = line_start(p->inputs[k], index);
    UNROLLED
    for (int k = 0; k < MAX_ROW_VALUES; k++) {
        if (!rows->values[k]) continue;
        real own;
        memcpy(&own, (const char *)rows->values[k] + index * sizeof own, sizeof own);
        l.values[k] = abreast ? *rows->values[k] : splat(own);
    }
    return l;
}

/* The result for the vec at offset i of a line. A pass asks for each once. */
typedef vec term_function(const line *l, size_t i);

/* Passes are compiled for each orientation, since spread values then share one register. */
#define IN_ORIENTATION(p, pass, ...)                                                               \
    ((p)->abreast ? pass(p, __VA_ARGS__, true) : pass(p, __VA_ARGS__, false))

INLINE void write_lines(const panel *p, buffer to, term_function *term, const row_values *rows,
                        bool abreast) {
    for (size_t index = 0, end = p->end; index < p->count; index++) {
        line l = line_of(p, index, rows, abreast);
        real *results = line_start(to, index);
        for (size_t i = 0; i < end; i += LANES) store(results + i, term(&l, i));
    }
}

INLINE void write_rows(const panel *p, buffer to, term_function *term, row_values rows) {
    IN_ORIENTATION(p, write_lines, to, term, &rows);
}

/* The result of an op that reduces each row to one value. */
INLINE void write_per_row(const panel *p, vec results) {
    real lanes[LANES];
    store(p->abreast ? p->out.start : lanes, results);
    for (size_t k = 0; !p->abreast && k < p->count; k++)
        store(line_start(p->out, k), splat(lanes[k]));
}

/* The same panel, with the work lines as its first input. */
INLINE panel reading_work(panel p) {
    p.inputs[0] = p.work;
    return p;
}

/* For a pass that keeps the vector units busy and memory idle. */
INLINE void prefetch_upcoming(const line *l, size_t i) {
    prefetch(l->upcoming[0] + i * sizeof(real));
    prefetch(l->upcoming[1] + i * sizeof(real));
}
