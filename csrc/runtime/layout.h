/* An array's elements by a flat index, whatever its strides. */
#pragma once
#include "../kernels.h"

/* Some of a call's axes, in the order in which they are walked, from the outermost in. */
typedef struct {
    int ndim;
    uint8_t axes[FA_MAX_DIMS];
} axis_order;

/* Appends those of the `chosen` axes that are longer than 1. */
void fa_append_axes(axis_order *order, const fa_call *call, uint64_t chosen);

/* Reorders the axes so that the walk goes through this array as it lies in memory. */
void fa_follow_memory(axis_order *order, const fa_array *array);

typedef struct {
    size_t extent;
    ptrdiff_t stride;
} span;

/* Spans run from the innermost out, and axes that continue one another share a span. */
typedef struct {
    const fa_array *array;
    char *data;
    int ndim;
    bool is_dense; /* each run of the innermost span is an ordinary C array */
    span *spans;   /* the caller provides room for one more than the axes */
} layout;

void fa_lay_out(layout *to, const fa_array *array, const intptr_t *shape, const axis_order *order);

static inline size_t element_count(const intptr_t *shape, const axis_order *order) {
    size_t count = 1;
    for (int k = 0; k < order->ndim; k++) count *= (size_t)shape[order->axes[k]];
    return count;
}

static inline size_t distance(ptrdiff_t stride) { return (size_t)(stride < 0 ? -stride : stride); }

static inline char *address_of(const layout *l, size_t index) {
    ptrdiff_t offset = 0;
    const span *s = l->spans;
    for (; s < l->spans + l->ndim - 1; index /= s++->extent)
        offset += (ptrdiff_t)(index % s->extent) * s->stride;
    return l->data + offset + (ptrdiff_t)index * s->stride;
}

/* How many elements from `index` on are evenly spaced. */
static inline size_t run_from(const layout *l, size_t index) {
    return l->spans->extent - (l->ndim == 1 ? index : index % l->spans->extent);
}

/* Whether these elements form an ordinary C array. */
static inline bool is_block(const layout *l, size_t index, size_t count) {
    return l->is_dense && count <= run_from(l, index);
}

/* Where a walk has got to in one array. Keeping it saves dividing the index again and again. */
typedef struct {
    char *here;
    size_t run;  /* as run_from gives it */
    size_t runs; /* how many more follow at the second span's stride, if that is known */
} position;

static inline position position_of(const layout *l, size_t index) {
    const size_t runs = l->ndim > 1 ? l->spans[1].extent : 1;
    return (position){address_of(l, index), run_from(l, index),
                      runs > 1 ? runs - 1 - index / l->spans->extent % runs : 0};
}

/* By `count` elements, which leads to `index`. */
static inline void move_on(position *at, const layout *l, size_t index, size_t count) {
    const span *inner = l->spans;
    if (count < at->run) {
        at->here += (ptrdiff_t)count * inner->stride, at->run -= count;
    } else if (count == at->run && at->runs) {
        at->here += inner[1].stride - (ptrdiff_t)(inner->extent - count) * inner->stride;
        at->run = inner->extent, at->runs--;
    } else {
        *at = position_of(l, index);
    }
}

/* Copies `count` elements from `index` on into a buffer, in native byte order. */
void fa_gather(const layout *from, size_t index, size_t count, char *buffer);

/* The reverse, for the elements that `flags` chooses, or all if it is null. It leaves the buffer
 * in the array's byte order. */
void fa_scatter(const layout *to, size_t index, size_t count, char *buffer, const char *flags);
