#pragma once
#include "../kernels.h"

/* The format that an operation with this output computes in, and the kernels that do so. */
static inline fa_format fa_computing_format(fa_format out) {
    return out == FA_FLOAT64 ? FA_FLOAT64 : FA_FLOAT32;
}
const fa_kernels *fa_kernels_for(fa_format out);
