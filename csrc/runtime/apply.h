/* One kernel on any number of consecutive values. */
#pragma once
#include "../kernels.h"

static inline fa_stream stream_at(char *data, fa_format format) {
    return (fa_stream){data, fa_size_of(format), format, false, NULL};
}

void fa_apply(int kernel, const double *parameters, const fa_stream *const *inputs,
              const fa_stream *out, size_t count);
