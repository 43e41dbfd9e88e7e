/* Runs a program on a stretch of its inputs. Strides and fusion both go through tiles that stay
 * in the first-level cache. */
#pragma once
#include "apply.h"
#include "dispatch.h"
#include "layout.h"

enum { TILE_BYTES = 4096 };

typedef union {
    _Alignas(FA_CACHE_LINE) char bytes[TILE_BYTES];
    float floats[TILE_BYTES / sizeof(float)];
    double doubles[TILE_BYTES / sizeof(double)];
} tile;

typedef enum { NO_PARTNER, BIAS, FACTOR } partnership; /* see fa_stream */

typedef struct {
    const fa_program *program;
    const double *parameters;
    const fa_kernels *kernels;
    fa_format computing;
    size_t tile_length;
    size_t cost; /* per element, as in fa_kernel_info */
    partnership partnership;
    uint16_t *table; /* null, or all the results: see table.h */
    layout inputs[FA_MAX_INPUTS];
} evaluation;

static inline bool is_contiguous(const layout *array, size_t index, size_t count) {
    return array->strides[0] == (ptrdiff_t)fa_size_of(array->format) &&
           count <= run_from(array, index);
}

void fa_prepare(evaluation *e, const fa_program *program, const double *parameters,
                const fa_array *inputs, fa_format out);

/* `count` may pass tile_length only if nothing needs a tile: the program runs as one kernel,
 * and each input is contiguous or constant over the stretch. */
void fa_evaluate(const evaluation *e, size_t index, size_t count, const fa_stream *out);
