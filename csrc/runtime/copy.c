#include "copy.h"
#include <string.h>

/* The constant strides let the compiler vectorise the common cases. */
#define COPY_LOOP(size, to_stride, from_stride)                                                    \
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) {                                             \
        memcpy(to + i * (to_stride), from + i * (from_stride), size);                              \
    }

/* Scattered values share one wide store. */
#define GATHER_LOOP(size)                                                                          \
    for (; count >= 16 / size; count -= 16 / size, to += 16, from += 16 / size * from_stride) {    \
        char group[16];                                                                            \
        for (int k = 0; k < 16; k += size) memcpy(group + k, from + k / size * from_stride, size); \
        memcpy(to, group, 16);                                                                     \
    }

#define COPY_CASE(size)                                                                            \
    case size:                                                                                     \
        if (to_stride == size && from_stride == 0) {                                               \
            COPY_LOOP(size, size, 0);                                                              \
        } else if (to_stride == size && from_stride == 2 * size) {                                 \
            COPY_LOOP(size, size, 2 * size);                                                       \
        } else if (to_stride == size && from_stride == -size) {                                    \
            COPY_LOOP(size, size, -size);                                                          \
        } else {                                                                                   \
            if (to_stride == size) GATHER_LOOP(size);                                              \
            COPY_LOOP(size, to_stride, from_stride);                                               \
        }                                                                                          \
        break

void fa_copy(char *restrict to, ptrdiff_t to_stride, const char *restrict from,
             ptrdiff_t from_stride, size_t count, ptrdiff_t size) {
    if (to_stride == size && from_stride == size) {
        memcpy(to, from, count * (size_t)size);
        return;
    }
    switch (size) {
        COPY_CASE(1);
        COPY_CASE(2);
        COPY_CASE(4);
        COPY_CASE(8);
    }
}

/* A value that is not chosen goes to a bin, which unlike a branch cannot be mispredicted. */
#define CHOSEN_CASE(size)                                                                          \
    case size:                                                                                     \
        for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) {                                         \
            char *places[] = {bin, to + i * to_stride};                                            \
            memcpy(places[flags[i * flag_stride] != 0], from + i * from_stride, size);             \
        }                                                                                          \
        break

void fa_copy_chosen(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                    const char *flags, ptrdiff_t flag_stride, size_t count, ptrdiff_t size) {
    char bin[8];
    switch (size) {
        CHOSEN_CASE(2);
        CHOSEN_CASE(4);
        CHOSEN_CASE(8);
    }
}

#define SWAP_CASE(size)                                                                            \
    case size:                                                                                     \
        for (; count; count--, values += size) {                                                   \
            char reversed[size];                                                                   \
            for (int k = 0; k < size; k++) reversed[k] = values[size - 1 - k];                     \
            memcpy(values, reversed, size);                                                        \
        }                                                                                          \
        break

void fa_swap_bytes(char *values, size_t count, size_t size) {
    switch (size) {
        SWAP_CASE(2);
        SWAP_CASE(4);
        SWAP_CASE(8);
    }
}
