#include "layout.h"
#include "copy.h"

void fa_append_axes(axis_order *order, const fa_call *call, uint64_t chosen) {
    for (int axis = 0; axis < call->ndim; axis++)
        if (chosen >> axis & 1 && call->shape[axis] > 1) order->axes[order->ndim++] = (uint8_t)axis;
}

/* An axis along which the array is broadcast goes outside, since it says nothing about memory. */
static size_t spacing(const fa_array *array, int axis) {
    return distance(array->strides[axis]) - 1;
}

void fa_follow_memory(axis_order *order, const fa_array *array) {
    for (int k = 1; k < order->ndim; k++) {
        uint8_t axis = order->axes[k];
        int place = k;
        for (; place && spacing(array, order->axes[place - 1]) < spacing(array, axis); place--)
            order->axes[place] = order->axes[place - 1];
        order->axes[place] = axis;
    }
}

void fa_lay_out(layout *to, const fa_array *array, const intptr_t *shape, const axis_order *order) {
    span *top = to->spans;
    *top = (span){1, (ptrdiff_t)fa_size_of(array->format)};
    for (int k = order->ndim - 1; k >= 0; k--) {
        span next = {(size_t)shape[order->axes[k]], array->strides[order->axes[k]]};
        if (top->extent == 1)
            *top = next;
        else if (next.stride == top->stride * (ptrdiff_t)top->extent)
            top->extent *= next.extent;
        else
            *++top = next;
    }
    to->array = array, to->data = array->data, to->ndim = (int)(top - to->spans) + 1;
}

static inline void transfer(const layout *l, size_t index, size_t count, char *buffer,
                            const char *flags, bool into_buffer) {
    const span *inner = l->spans, *outer = inner + 1;
    ptrdiff_t size = (ptrdiff_t)fa_size_of(l->array->format);
    for (size_t done = 0; done < count;) {
        /* Dividing costs more than copying a short run, so whole runs are stepped through. */
        char *start = address_of(l, index + done);
        size_t run = fa_smaller(run_from(l, index + done), count - done), runs = 1;
        if (run == inner->extent && l->ndim > 1)
            runs = fa_smaller((count - done) / run,
                              outer->extent - (index + done) / run % outer->extent);
        /* Of runs and their elements, the more numerous make the inner loop. */
        bool crosswise = run < 8 && runs > run;
        ptrdiff_t between = runs > 1 ? outer->stride : 0, gap = crosswise ? (ptrdiff_t)run : 1;
        ptrdiff_t stride = crosswise ? between : inner->stride;
        size_t values = crosswise ? runs : run;
        for (size_t k = 0; k < (crosswise ? run : runs); k++) {
            size_t first = done + k * (crosswise ? 1 : run);
            char *packed = buffer + first * (size_t)size;
            char *spread = start + (ptrdiff_t)k * (crosswise ? inner->stride : between);
            if (into_buffer)
                fa_copy(packed, gap * size, spread, stride, values, size);
            else if (flags)
                fa_copy_chosen(spread, stride, packed, gap * size, flags + first, gap, values,
                               size);
            else
                fa_copy(spread, stride, packed, gap * size, values, size);
        }
        done += runs * run;
    }
}

void fa_gather(const layout *from, size_t index, size_t count, char *buffer) {
    transfer(from, index, count, buffer, NULL, true);
    if (from->array->swapped) fa_swap_bytes(buffer, count, fa_size_of(from->array->format));
}

void fa_scatter(const layout *to, size_t index, size_t count, char *buffer, const char *flags) {
    if (to->array->swapped) fa_swap_bytes(buffer, count, fa_size_of(to->array->format));
    transfer(to, index, count, buffer, flags, false);
}
