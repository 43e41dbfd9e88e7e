/* What kernels.c offers the runtime, once per back end and precision. */
#pragma once
#include "fastact.h"

enum {
#define KERNEL(name, arity, cost) FA_KERNEL_##name,
#define ROW(name, arity, cost)
#include "ops.def"
};

/* Every back end's vector length divides this. */
enum { FA_MAX_LANES = 32 };
enum { FA_CACHE_LINE = 64 };

static inline size_t fa_size_of(fa_format format) {
    static const uint8_t sizes[] = {
        [FA_FLOAT16] = 2, [FA_BFLOAT16] = 2, [FA_FLOAT32] = 4, [FA_FLOAT64] = 8, [FA_BOOL] = 1};
    return sizes[format];
}

/* Consecutive values, `step` bytes each. A step of 0 reads the same vector again and again. */
typedef struct fa_stream {
    char *data;
    size_t step;
    fa_format format;
    bool uncached; /* float32 or float64 output, aligned to 64 bytes, that bypasses the cache */
    /* Null, or values of the computing type: a bias for the last of one or two inputs, or a factor
     * for the output of a one-array kernel. Memory then stays busy while the kernel computes. */
    const struct fa_stream *partner;
} fa_stream;

/* `count` is a whole number of vectors. */
typedef void fa_elementwise_kernel(const fa_stream *const *inputs, const fa_stream *out,
                                   size_t count, const double *parameters);

/* Equal rows: `along` bytes part a row's elements, and `across` bytes part the rows. */
typedef struct {
    char *data;
    ptrdiff_t along, across;
    fa_format format;
} fa_lines;

/* Rows that are not abreast go through the kernel as many at a time as fit in this. */
enum { FA_PANEL_BYTES = 16384 };
/* Rows shorter than this must run abreast. */
enum { FA_SHORT_ROW = 32 };

typedef struct {
    fa_lines inputs[FA_MAX_INPUTS], out;
    size_t rows, length, out_length;
    bool abreast; /* give each lane a row of its own; the results are the same */
    double parameter;
    char *scratch[FA_MAX_INPUTS + 1]; /* each has room for a panel: see rows.c */
} fa_row_batch;

typedef void fa_row_kernel(const fa_row_batch *batch);

typedef struct {
    size_t lanes;
    fa_elementwise_kernel *const *elementwise;
    fa_row_kernel *const *rows;
    /* The two take buffers of the computing type, readable up to a whole vector. */
    double (*sum)(const void *terms, size_t count);
    void (*accumulate)(void *totals, void *errors, const void *terms, size_t count);
    /* Orders uncached stores before those that follow. */
    void (*fence)(void);
} fa_kernels;
