/* All that the Cython wrapper sees, besides runtime/mode.h, whose default mode every call needs.
 * Nothing below this header knows of Python. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How values are stored. A row op's results take the first four. */
/* clang-format off */
typedef enum {
    FA_FLOAT16, FA_BFLOAT16, FA_FLOAT32, FA_FLOAT64,
    FA_BOOL, /* 1 and 0 */
    FA_INT8, FA_INT16, FA_INT32, FA_INT64, FA_UINT8, FA_UINT16, FA_UINT32, FA_UINT64,
    FA_KEEP, /* the bools of a softmax mask, which stand for 0 and -inf */
} fa_format;
/* clang-format on */

enum { FA_MAX_ARITY = 3, FA_MAX_PARAMETERS = 3, FA_MAX_DIMS = 64 };
enum { FA_MAX_INPUTS = 32, FA_MAX_OUTPUTS = 32, FA_MAX_SLOTS = 4096 };

/* An operand, over the shape of its call. Strides are in bytes, and 0 where it is broadcast. */
typedef struct {
    char *data;
    const intptr_t *strides;
    fa_format format;
    fa_format rounding; /* an output's values are rounded to this, and then stored as `format` */
    bool swapped, misaligned;
    bool reduced;  /* an output with one value for a whole row, or a sum over its zero strides */
    uint8_t local; /* 0, or the number of a pass's local array, which has no data or strides */
} fa_array;

/* The arrays are the inputs, then the outputs. An input is an output itself, or apart from it. */
typedef struct {
    int ndim;
    const intptr_t *shape; /* no extent is 0 */
    const fa_array *arrays;
    const fa_array *where; /* null, or bools that say which results of a program to store */
    uint64_t row_axes;     /* for a row op, a bit for each axis of a row */
    fa_format computing;   /* FA_FLOAT32 or FA_FLOAT64 */
    const double *parameters;
    const double *numbers; /* a program's constants, then the parameters that it fixes itself */
    int row_outputs;       /* how many of a row op's results are asked for */
} fa_call;

/* target = kernel(sources), with the addend added to the last source and the result multiplied by
 * the factor. Those two save a pass over the tile, and keep memory busy while a kernel computes.
 *
 * A step of links.def may hand its value to the next: it then has FA_PREVIOUS for its target, and
 * the next has that for one source. Consecutive steps of links.def run as one loop, a chain. */
enum { FA_NONE = -1, FA_PREVIOUS = -2, FA_MAX_LINKS = 16, FA_MAX_LOOP_LENGTH = 48 };
typedef struct {
    int16_t kernel, sources[FA_MAX_ARITY], addend, factor, target;
    bool divides;       /* by the factor, instead of multiplying */
    int16_t parameters; /* where they begin among the numbers; FA_NONE for the call's */
    /* The rest is filled in by fa_check_program. */
    int8_t length;   /* of the loop that this step begins */
    int8_t link;     /* its row of links.def, or FA_NONE */
    int8_t output;   /* the first that it finishes, or FA_NONE */
    bool is_brief;   /* nothing reads its value after its loop */
    uint32_t serves; /* a bit for each output that depends on it */
} fa_step;

/* Steps over slots: the inputs, then the constants, then the registers, which alone are written.
 * Any output may be any input: it then waits in its register while that is still to be read. */
typedef struct {
    int input_count, constant_count, register_count, number_count, step_count, output_count;
    fa_step *steps;
    int16_t results[FA_MAX_OUTPUTS]; /* the register that ends up holding each output */
    /* The rest is filled in by fa_check_program. */
    uint32_t input_serves[FA_MAX_INPUTS];
    int last_reads[FA_MAX_INPUTS], last_writes[FA_MAX_OUTPUTS];
    size_t cost;
    int costly_steps; /* those that leave memory idle long enough to prefetch */
    bool has_chains, has_plain_steps;
} fa_program;

/* Null if the program can run, else what is wrong with it. */
const char *fa_check_program(fa_program *program);

/* A program that sums nothing, or else a row op. Its call has the shape of its pass, or has 1 for
 * each of the whole axes, and so works on one value for each row. */
typedef struct {
    const fa_program *program;
    uint32_t wanted; /* a bit for each of the program's outputs to compute */
    int row_kernel;
    fa_call call;
} fa_stage;

/* Stages that all run on one box of the shape, and then on the next. A local array exists for that
 * box alone, and if it is `reduced`, has one value for each row. They are numbered as they come.
 *
 * No box cuts the whole axes. Only a reduction of rows/reductions.h may have other axes, and no
 * stage may then read its result. Those other axes must be the same for all of the pass. */
enum { FA_MAX_STAGES = 32, FA_MAX_LOCALS = 64 };
typedef struct {
    int ndim;
    const intptr_t *shape;
    uint64_t whole_axes;
    const fa_stage *stages;
    int stage_count;
} fa_pass;

/* All three return false, with the outputs untouched, if memory runs out. A row op's absent arrays
 * have null data, and an input with one value for each row has strides of 0 along it. */
bool fa_run_program(const fa_program *program, const fa_call *call);
bool fa_run_rows(int kernel, const fa_call *call);
bool fa_run_pass(const fa_pass *pass);

/* An array in its own shape, which may be empty. */
typedef struct {
    fa_array array;
    int ndim;
    const intptr_t *shape;
} fa_values;

/* Whether a class lies outside [0, count), and is not the one to ignore. That comes rounded, and
 * as its lowest 64 bits. If so, `stray` is the flat index of the first. */
bool fa_find_stray_class(const fa_values *classes, size_t count, double ignored,
                         uint64_t ignored_bits, size_t *stray);

/* What a mask of floats holds. One of zeros changes nothing but what an empty row gives, so a call
 * may leave it out, and set the parameter FA_HAD_MASK instead. */
typedef enum { FA_ZEROS = 1, FA_ONES = 2, FA_BOTH_FLAGS = 3, FA_TERMS = 4 } fa_mask_content;
enum { FA_HAD_MASK = 2 };
fa_mask_content fa_survey_mask(const fa_values *mask);

/* The rows of ops.def. Each list ends with a null name. */
enum { FA_COSTLY = 200 }; /* from this cost on, a kernel is slower than memory */
enum { FA_PLAIN = 8 };    /* a trait: see kernels.h */
typedef struct {
    const char *name;
    int arity, cost, traits;
} fa_kernel_info;
extern const fa_kernel_info fa_elementwise_info[], fa_row_info[];

/* The rows of links.def, ending with an arity of 0. */
typedef struct {
    int kernel, arity, position;
} fa_link_info;
extern const fa_link_info fa_links[];

/* The value nearest to `value` that one of the four float formats holds. */
double fa_round_to_16_bits(fa_format format, double value);
static inline double fa_round_to(fa_format format, double value) {
    if (format < FA_FLOAT32) return fa_round_to_16_bits(format, value);
    return format == FA_FLOAT32 ? (float)value : value;
}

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
