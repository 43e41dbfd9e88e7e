/* An array's elements by their flat index in C order, whatever its strides. */
#pragma once
#include "../kernels.h"
#include "copy.h"

/* Axes run from the innermost out, and those that continue one another are merged. */
typedef struct {
    char *data;
    fa_format format;
    int ndim;
    size_t count;
    size_t shape[FA_MAX_DIMS];
    ptrdiff_t strides[FA_MAX_DIMS];
} layout;

/* Lays out the first `ndim` axes of the array. */
static inline void lay_out(layout *to, const fa_array *array, int ndim) {
    to->data = array->data, to->format = array->format;
    to->count = to->shape[0] = 1, to->strides[0] = (ptrdiff_t)fa_size_of(array->format);
    int top = 0;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        size_t extent = (size_t)array->shape[axis];
        if (extent == 1) continue;
        if (to->count > 1 && array->strides[axis] == to->strides[top] * (ptrdiff_t)to->shape[top]) {
            to->shape[top] *= extent;
        } else {
            top += to->count > 1;
            to->shape[top] = extent, to->strides[top] = array->strides[axis];
        }
        to->count *= extent;
    }
    to->ndim = top + 1;
}

static inline char *address_of(const layout *array, size_t index) {
    ptrdiff_t offset = 0;
    int axis = 0;
    for (; axis < array->ndim - 1; index /= array->shape[axis++])
        offset += (ptrdiff_t)(index % array->shape[axis]) * array->strides[axis];
    return array->data + offset + (ptrdiff_t)index * array->strides[axis];
}

/* How many elements from `index` on are evenly spaced. */
static inline size_t run_from(const layout *array, size_t index) {
    return array->shape[0] - (array->ndim == 1 ? index : index % array->shape[0]);
}

/* Copies `count` elements from `index` on into a contiguous tile, or back out of it. */
static inline void transfer(const layout *array, size_t index, size_t count, char *tile,
                            bool into_tile) {
    ptrdiff_t size = (ptrdiff_t)fa_size_of(array->format), stride = array->strides[0];
    while (count) {
        /* Dividing costs more than copying a short run, so whole runs are stepped through. */
        char *start = address_of(array, index);
        size_t run = fa_smaller(run_from(array, index), count), runs = 1;
        if (run == array->shape[0] && array->ndim > 1)
            runs = fa_smaller(count / run, array->shape[1] - index / run % array->shape[1]);
        /* Of runs and their elements, the more numerous make the inner loop. */
        bool crosswise = run < 8 && runs > run;
        ptrdiff_t between = runs > 1 ? array->strides[1] : 0, run_size = (ptrdiff_t)run * size;
        for (ptrdiff_t k = 0; k < (ptrdiff_t)(crosswise ? run : runs); k++) {
            char *packed = tile + k * (crosswise ? size : run_size);
            char *spread = start + k * (crosswise ? stride : between);
            ptrdiff_t packed_step = crosswise ? run_size : size;
            ptrdiff_t spread_step = crosswise ? between : stride;
            size_t values = crosswise ? runs : run;
            if (into_tile)
                fa_copy(packed, packed_step, spread, spread_step, values, size);
            else
                fa_copy(spread, spread_step, packed, packed_step, values, size);
        }
        tile += (ptrdiff_t)runs * run_size, index += runs * run, count -= runs * run;
    }
}
