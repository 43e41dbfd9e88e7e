/* All that the Cython wrapper sees. Nothing below this header knows of Python. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How values are stored. FA_BOOL serves softmax's mask alone. */
typedef enum { FA_FLOAT16, FA_BFLOAT16, FA_FLOAT32, FA_FLOAT64, FA_BOOL } fa_format;

enum { FA_MAX_INPUTS = 3, FA_MAX_PARAMETERS = 3, FA_MAX_STEPS = 3, FA_MAX_DIMS = 64 };
enum { FA_MAX_OPERANDS = FA_MAX_INPUTS + 1 };

/* Aligned values in native byte order; strides are in bytes. An operation computes in float64
 * if its output is float64, and its inputs must be too. Otherwise it computes in float32, and
 * the three narrower formats mix freely. */
typedef struct {
    char *data;
    fa_format format;
    int ndim;
    const intptr_t *shape, *strides;
} fa_array;

/* A chain of kernels. Each argument is an input's index, or FA_PREVIOUS for the step before. */
enum { FA_PREVIOUS = FA_MAX_INPUTS };
typedef struct {
    int kernel, arguments[FA_MAX_INPUTS];
} fa_step;

typedef struct {
    int input_count, step_count;
    fa_step steps[FA_MAX_STEPS];
} fa_program;

typedef struct {
    const char *name;
    int arity;
    int cost; /* roughly the picoseconds per float32 element; it decides when threads pay */
} fa_kernel_info;

/* The rows of ops.def. Each list ends with a null name. */
extern const fa_kernel_info fa_elementwise_info[], fa_row_info[];

/* Runs a program over arrays of one shape. An input is `out` itself or lies apart from it;
 * with `in_order`, it may also run ahead of `out` in the same memory. */
void fa_map(const fa_program *program, const double *parameters, const fa_array *inputs,
            const fa_array *out, bool in_order);

/* The same, for blocks of `count` values in one format. Fewer than FA_BRIEF take about as long as
 * setting the general case up would. */
enum { FA_BRIEF = 2048 };
void fa_map_flat(const fa_program *program, const double *parameters, char *const *inputs,
                 char *out, fa_format format, size_t count);

/* Sums a program's results over the inputs' leading or trailing axes, into contiguous `out`. */
void fa_sum(const fa_program *program, const double *parameters, const fa_array *inputs,
            const fa_array *out, bool over_trailing);

/* Runs a row op along the last axis. There are FA_MAX_INPUTS inputs of one shape, an absent one
 * with null data. Returns false, with `out` untouched, if memory runs out. */
bool fa_rows(int op, double parameter, const fa_array *inputs, const fa_array *out);

/* The value nearest to `value` that `format` holds. */
double fa_round_to(fa_format format, double value);

/* The back ends that this CPU runs, best first; null past the last. */
const char *fa_backend_name(int rank);
void fa_use_backend(int rank);

/* Exported under these names for threadpoolctl. */
enum { FA_MAX_THREADS = 1024 };
#ifdef _WIN32
#define FA_EXPORT __declspec(dllexport)
#else
#define FA_EXPORT __attribute__((visibility("default")))
#endif
FA_EXPORT int fastact_get_num_threads(void);
FA_EXPORT void fastact_set_num_threads(int count);
