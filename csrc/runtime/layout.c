#include "layout.h"
#include "copy.h"
#include "dispatch.h"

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
    to->is_dense = to->spans->stride == (ptrdiff_t)fa_size_of(array->format) && !array->swapped &&
                   !array->misaligned;
}

/* Some runs of a layout, all of one length, and the buffer in which they follow one another. */
typedef struct {
    char *spread, *packed;
    const char *flags;
    span inner, outer;
    ptrdiff_t size;
} patch;

/* Of runs and their elements, the more numerous make the inner loop. */
static inline void move_patch(patch p, bool into_buffer) {
    const size_t run = p.inner.extent, runs = p.outer.extent, size = (size_t)p.size;
    const bool crosswise = run < 8 && runs > run;
    if (crosswise && p.outer.stride == p.size && is_woven(run) && !p.flags) {
        (into_buffer ? moves_for(size)->weave : moves_for(size)->unweave)(
            p.packed, p.spread, p.inner.stride, runs, run, size);
        return;
    }
    const span fast = crosswise ? p.outer : p.inner, slow = crosswise ? p.inner : p.outer;
    const ptrdiff_t gap = crosswise ? (ptrdiff_t)run : 1, between = crosswise ? 1 : (ptrdiff_t)run;
    const fa_runs packed = {p.packed, gap * p.size, between * p.size};
    const fa_runs spread = {p.spread, fast.stride, slow.stride};
    if (!p.flags) {
        moves_for(size)->copy(into_buffer ? &packed : &spread, into_buffer ? &spread : &packed,
                              slow.extent, fast.extent, size);
        return;
    }
    for (ptrdiff_t k = 0; k < (ptrdiff_t)slow.extent; k++)
        fa_copy_chosen(spread.data + k * spread.pitch, spread.stride,
                       packed.data + k * packed.pitch, packed.stride, p.flags + k * between, gap,
                       fast.extent, p.size);
}

/* Dividing costs more than copying a short run, so whole runs are stepped through. */
static inline void transfer(const layout *l, size_t index, size_t count, char *buffer,
                            const char *flags, bool into_buffer) {
    const size_t size = fa_size_of(l->array->format);
    for (size_t done = 0; done < count;) {
        const position at = position_of(l, index + done);
        const span inner = {fa_smaller(at.run, count - done), l->spans->stride};
        span outer = {1, 0};
        if (inner.extent == l->spans->extent && at.runs)
            outer =
                (span){fa_smaller((count - done) / inner.extent, at.runs + 1), l->spans[1].stride};
        const char *own_flags = flags ? flags + done : NULL;
        move_patch((patch){at.here, buffer + done * size, own_flags, inner, outer, (ptrdiff_t)size},
                   into_buffer);
        done += inner.extent * outer.extent;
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
