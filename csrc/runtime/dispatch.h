#pragma once
#include "../kernels.h"

/* The back end's kernels that store this format. */
const fa_kernels *fa_kernels_for(fa_format format);

/* Whether a step takes longer than memory needs to serve it. */
static inline bool is_costly(const fa_step *step) {
    return fa_elementwise_info[step->kernel].cost >= FA_COSTLY;
}

static inline const fa_moves *moves_for(size_t size) {
    return fa_kernels_for(size == sizeof(double) ? FA_FLOAT64 : FA_FLOAT32)->moves;
}

static inline bool is_plain(const fa_step *step) {
    return fa_elementwise_info[step->kernel].traits & PLAIN;
}
