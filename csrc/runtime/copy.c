#include "copy.h"
#include <string.h>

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
