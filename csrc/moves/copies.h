/* Strided copies at any alignment. The float32 compilation has those of 1, 2 and 4 bytes. */
#pragma once
#include "../kernels.h"
#include "../simd/vec.h"

INLINE void copy_each(char *restrict to, const char *restrict from, ptrdiff_t to_stride,
                      ptrdiff_t from_stride, size_t count, ptrdiff_t size) {
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, (size_t)size);
}

/* Scattered values share one wide store. */
INLINE void gather(char *restrict to, const char *restrict from, ptrdiff_t stride, size_t count,
                   ptrdiff_t size) {
    enum { WIDE = 16 };
    const ptrdiff_t together = WIDE / size;
    for (; count >= (size_t)together; count -= (size_t)together) {
        char group[WIDE];
        copy_each(group, from, size, stride, (size_t)together, size);
        memcpy(to, group, WIDE);
        to += WIDE, from += together * stride;
    }
    copy_each(to, from, size, stride, count, size);
}

/* A call to memcpy would take longer than a short run. */
INLINE void copy_block(char *restrict to, const char *restrict from, size_t bytes) {
    enum { WIDE = 16, SHORT = 256 };
    if (bytes < WIDE || bytes > SHORT) {
        memcpy(to, from, bytes);
        return;
    }
    for (size_t k = 1; k < SHORT / WIDE && k * WIDE < bytes; k++, to += WIDE, from += WIDE)
        memcpy(to, from, WIDE);
    const size_t back = -bytes % WIDE;
    memcpy(to - back, from - back, WIDE);
}

/* The compiler vectorises each of the constant strides. */
INLINE void copy_runs(fa_runs to, fa_runs from, size_t runs, size_t count, ptrdiff_t size) {
#define EACH_RUN(copying, ...)                                                                     \
    for (ptrdiff_t k = 0; k < (ptrdiff_t)runs; k++)                                                \
    copying(to.data + k * to.pitch, from.data + k * from.pitch, __VA_ARGS__)
    if (to.stride != size)
        EACH_RUN(copy_each, to.stride, from.stride, count, size);
    else if (from.stride == size && count == 2)
        EACH_RUN(memcpy, 2 * size);
    else if (from.stride == size && count == 3)
        EACH_RUN(memcpy, 3 * size);
    else if (from.stride == size && count == 4)
        EACH_RUN(memcpy, 4 * size);
    else if (from.stride == size)
        EACH_RUN(copy_block, count * (size_t)size);
    else if (from.stride == 0)
        EACH_RUN(copy_each, size, 0, count, size);
    else if (from.stride == -size)
        EACH_RUN(copy_each, size, -size, count, size);
    else if (from.stride == 2 * size)
        EACH_RUN(copy_each, size, 2 * size, count, size);
    else if (IS_TUNED && from.stride == 3 * size)
        EACH_RUN(copy_each, size, 3 * size, count, size);
    else if (IS_TUNED && from.stride == 4 * size)
        EACH_RUN(copy_each, size, 4 * size, count, size);
    else
        EACH_RUN(gather, from.stride, count, size);
}

#define WITH_CONSTANT_SIZE(function, ...)                                                          \
    (FA_BITS == 32 && size == 1   ? function(__VA_ARGS__, 1)                                       \
     : FA_BITS == 32 && size == 2 ? function(__VA_ARGS__, 2)                                       \
                                  : function(__VA_ARGS__, sizeof(real)))

static void copy(const fa_runs *to, const fa_runs *from, size_t runs, size_t count, size_t size) {
    WITH_CONSTANT_SIZE(copy_runs, *to, *from, runs, count);
}

INLINE void exchange(char *restrict woven, char *restrict a, char *restrict b, char *restrict c,
                     char *restrict d, size_t count, size_t ways, bool weaves, size_t size) {
    _Static_assert(FA_MOST_WAYS == 4, "each has a pointer of its own, so that none can overlap");
    for (size_t i = 0; i < count; i++) {
        char *const planes[] = {a, b, c, d};
        UNROLLED
        for (size_t k = 0; k < ways; k++) {
            char *together = woven + (i * ways + k) * size, *apart = planes[k] + i * size;
            memcpy(weaves ? together : apart, weaves ? apart : together, size);
        }
    }
}

INLINE void exchange_planes(char *woven, char *plane, ptrdiff_t pitch, size_t count, size_t ways,
                            bool weaves, size_t size) {
    char *b = plane + pitch, *c = ways > 2 ? b + pitch : NULL, *d = ways > 3 ? c + pitch : NULL;
    if (ways == 2)
        exchange(woven, plane, b, c, d, count, 2, weaves, size);
    else if (ways == 3)
        exchange(woven, plane, b, c, d, count, 3, weaves, size);
    else
        exchange(woven, plane, b, c, d, count, 4, weaves, size);
}

static void weave(char *woven, char *plane, ptrdiff_t pitch, size_t count, size_t ways,
                  size_t size) {
    WITH_CONSTANT_SIZE(exchange_planes, woven, plane, pitch, count, ways, true);
}

static void unweave(char *woven, char *plane, ptrdiff_t pitch, size_t count, size_t ways,
                    size_t size) {
    WITH_CONSTANT_SIZE(exchange_planes, woven, plane, pitch, count, ways, false);
}
