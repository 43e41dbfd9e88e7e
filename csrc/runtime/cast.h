/* Between arrays of any format and layout, and buffers of the computing type. */
#pragma once
#include "layout.h"

/* Whether kernels can load and store the array's values as they are. */
static inline bool needs_no_cast(const fa_array *array, fa_format computing) {
    return fa_kernels_take(array->format, computing) &&
           (array->rounding == array->format || array->rounding == computing);
}

void fa_read(const layout *from, size_t index, size_t count, fa_format computing, char *values);

/* Stores the values that `flags` chooses, or all if it is null. */
void fa_write(const layout *to, size_t index, size_t count, fa_format computing, char *values,
              const char *flags);
