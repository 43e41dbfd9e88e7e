/* Checks cross_entropy's targets, before anything is written. */
#include "cast.h"

bool fa_find_stray_class(const fa_array *classes, int ndim, const intptr_t *shape, size_t count,
                         double ignored, size_t *stray) {
    enum { AT_A_TIME = 256 };
    for (int axis = 0; axis < ndim; axis++)
        if (!shape[axis]) return false;
    axis_order order = {0};
    span spans[FA_MAX_DIMS + 1];
    layout from = {.spans = spans};
    fa_append_axes(&order, &(fa_call){.ndim = ndim, .shape = shape}, ~(uint64_t)0);
    fa_lay_out(&from, classes, shape, &order);
    for (size_t first = 0, end = element_count(shape, &order); first < end; first += AT_A_TIME) {
        double read[AT_A_TIME];
        size_t part = fa_smaller(AT_A_TIME, end - first);
        fa_read(&from, first, part, FA_FLOAT64, (char *)read);
        for (size_t k = 0; k < part; k++) {
            if (read[k] == ignored || (read[k] >= 0 && read[k] < (double)count)) continue;
            *stray = first + k;
            return true;
        }
    }
    return false;
}
