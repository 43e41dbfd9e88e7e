/* What the runtime gets from the sources that are compiled for each back end and precision. */
#pragma once
#include "fastact.h"

enum {
#define KERNEL(name, arity, cost, traits) FA_KERNEL_##name,
#define ROW(name, arity, cost, traits)
#include "ops.def"
};

enum {
#define KERNEL(name, arity, cost, traits)
#define ROW(name, arity, cost, traits) FA_ROW_KERNEL_##name,
#include "ops.def"
};

/* The traits of ops.def. */
enum {
    CHEAP = 1,          /* so quick that its common cases deserve loops of their own */
    FLOAT16_TABLE = 2,  /* on a large float16 array, slower than a table of its results */
    BFLOAT16_TABLE = 4, /* likewise for bfloat16 */
    TABLES = FLOAT16_TABLE | BFLOAT16_TABLE,
    /* Too slow or too rare to deserve room for 16-bit streams, an addend or a factor. */
    PLAIN = FA_PLAIN,
    PLAIN_GRADIENT = 16,
    WIDE = 32 | PLAIN, /* computed in float64 even for float32, as SciPy's is */
};
#define OF_GRADIENT(traits) ((traits) & PLAIN_GRADIENT ? PLAIN : (traits) & WIDE)

/* Those of its row ops. */
enum {
    TAKES_DY = 1,      /* as its last input */
    DY_PER_ROW = 2,    /* and that has one value for each row */
    TAKES_CLASSES = 4, /* as its second input, one for each row */
};

/* Every back end's vec fills a whole fraction of these. */
enum { FA_MAX_LANES = 32, FA_VEC_BYTES = 128, FA_BLOCK_BYTES = 2 * FA_VEC_BYTES };
enum { FA_CACHE_LINE = 64 };

static inline size_t fa_smaller(size_t a, size_t b) { return a < b ? a : b; }

static inline size_t fa_larger(size_t a, size_t b) { return a > b ? a : b; }

static inline size_t fa_clamped(size_t count, size_t low, size_t high) {
    return fa_smaller(fa_larger(count, low), high);
}

static inline bool is_little_endian(void) { return *(const char *)&(const int){1}; }

static inline size_t fa_size_of(fa_format format) {
    static const uint8_t sizes[] = {
        [FA_FLOAT16] = 2, [FA_BFLOAT16] = 2, [FA_FLOAT32] = 4, [FA_FLOAT64] = 8, [FA_BOOL] = 1,
        [FA_INT8] = 1,    [FA_INT16] = 2,    [FA_INT32] = 4,   [FA_INT64] = 8,   [FA_UINT8] = 1,
        [FA_UINT16] = 2,  [FA_UINT32] = 4,   [FA_UINT64] = 8,  [FA_KEEP] = 1};
    return sizes[format];
}

/* Whether kernels load and store this format themselves. */
static inline bool fa_kernels_take(fa_format format, fa_format computing) {
    return format == computing || (computing == FA_FLOAT32 && format <= FA_BFLOAT16);
}

static inline bool fa_is_short_integer(fa_format format) {
    return format >= FA_BOOL && format != FA_KEEP && fa_size_of(format) <= 2;
}

/* Consecutive values, `step` bytes each. A step of 0 reads the same vector again and again. */
typedef struct {
    char *data;
    uint32_t step;
    uint8_t format;
    bool uncached; /* an output in the computing type, aligned to 64 bytes, to bypass the cache */
    bool stays;    /* within a chain, all its blocks are in one place */
} fa_stream;

/* Where a step's results go, and what it is to prefetch meanwhile: as many bytes of each of these
 * other streams as it computes. */
typedef struct {
    fa_stream stream;
    const uintptr_t *upcoming;
    int upcoming_count;
} fa_target;

/* Runs a step on `count` values, a whole number of vectors, whatever its own target may be. */
typedef void fa_elementwise_kernel(const fa_stream *slots, const fa_step *step,
                                   const fa_target *target, const double *parameters, size_t count);

/* What a link of a chain does. Each row of links.def has two kinds: the second is for a last source
 * that is constant. */
enum {
    FA_LOAD,
    FA_STORE,
    FA_STORE_UNCACHED,
    FA_STORE_NARROW, /* in the format that `other` has for its mask */
    FA_REPEAT,
    FA_STORE_AND_REPEAT,
#define LINK(name, arity, position) FA_##name##_##position, FA_##name##_##position##_CONSTANT,
#include "elementwise/links.def"
    FA_FIRST_LINK = FA_STORE_AND_REPEAT + 1
};

/* Each block lies at data + (offset & mask), so a mask of 0 keeps to one place. */
typedef struct {
    char *data;
    size_t mask;
} fa_operand;

/* With its sources besides the value that is handed on. A step of one source has its parameters in
 * `other`. */
typedef struct {
    union {
        int kind;
        const void *address;
    };
    fa_operand other, last;
} fa_link;

/* Equal rows: `along` bytes part a row's elements, and `across` bytes part the rows. */
typedef struct {
    char *data;
    ptrdiff_t along, across;
    fa_format format;
    bool is_plain;      /* if not, only the batch's `read` and `write` can make sense of it */
    bool per_row;       /* it has one value for a row, and is never staged */
    const void *layout; /* for those two */
    char *scratch;      /* where its panels are staged, if any may be */
} fa_row_array;

/* Whether whole vectors can be moved in the direction that has this stride. */
static inline bool fa_is_contiguous(const fa_row_array *array, ptrdiff_t stride) {
    return array->is_plain && stride == (ptrdiff_t)fa_size_of(array->format);
}

/* A batch's arrays. The inputs that are not named here come first, in the op's order. An op of one
 * input has its further results, with one value for each row, in the places after that. */
enum { FA_ROW_CLASSES = 2, FA_ROW_DY, FA_ROW_OUTPUT, FA_ROW_ARRAYS };
enum {
    FA_SHORT_ROW = 32,     /* rows shorter than this must run abreast */
    FA_PIECE_UNIT = 96,    /* pieces of a row begin at multiples of this */
    FA_PANEL_WIDTH = 2048, /* in bytes: a panel has at most so many, of one value for each row */
    FA_ROW_VALUES = 15,    /* how many such values a formula may have */
    FA_PARTIALS_BYTES = 2 * FA_VEC_BYTES, /* for one sum of one row */
};

/* Moves `length` elements from `start` on, of `rows` rows from `first` on, between an array and a
 * buffer of the computing type. The buffer holds one element of each row, then the next of each. */
typedef void fa_row_transfer(const fa_row_array *array, size_t first, size_t rows, size_t start,
                             size_t length, fa_format computing, void *buffer);

/* A sum over rows for each place in a row. `lows` gathers what `highs` loses. */
typedef struct {
    char *highs, *lows;
} fa_row_sums;

/* The results of a norm's statistics. A standard row is ((x SCALING - CENTRE) - DRIFT) GAIN. */
enum { FA_SCALING, FA_CENTRE, FA_DRIFT, FA_GAIN, FA_STATISTICS };

/* Evenly spaced rows, and one thread's memory for them. panels.c decides all this. */
typedef struct {
    fa_row_array arrays[FA_ROW_ARRAYS]; /* the inputs, then the output */
    size_t rows, length;
    const double *parameters;
    bool abreast;             /* give each lane a row of its own; the results are the same */
    size_t panel_rows, piece; /* how many rows are walked at once, and how much of each */
    char *work, *values, *partials[2], *spare;
    ptrdiff_t pitch; /* from one row to the next in scratch memory, unless abreast */
    fa_row_transfer *read, *write;
    fa_row_sums sums[2]; /* of a norm's gradient, for the weight and the bias, unless null */
} fa_row_batch;

/* Passes read only the computing type, but can store any format that the kernels take. */
static inline bool fa_needs_no_staging(const fa_row_batch *batch, int k, fa_format computing) {
    const fa_row_array *array = &batch->arrays[k];
    return fa_is_contiguous(array, batch->abreast ? array->across : array->along) &&
           (k == FA_ROW_OUTPUT || array->format == computing);
}

typedef void fa_row_kernel(const fa_row_batch *batch);

/* Between `count` groups of 2 to 4 values, and as many planes, which begin `pitch` bytes apart. */
enum { FA_MOST_WAYS = 4 };
typedef void fa_weaving(char *woven, char *plane, ptrdiff_t pitch, size_t count, size_t ways,
                        size_t size);

static inline bool is_woven(size_t ways) { return 1 < ways && ways <= FA_MOST_WAYS; }

/* `stride` bytes part the values of a run, and `pitch` bytes the runs. */
typedef struct {
    char *data;
    ptrdiff_t stride, pitch;
} fa_runs;

/* To or from the computing type. The format is the other end's. */
typedef void fa_cast(void *restrict to, const void *restrict from, fa_format format, size_t count);

/* Those for float32 copy values of 1, 2 and 4 bytes. */
typedef struct {
    void (*copy)(const fa_runs *to, const fa_runs *from, size_t runs, size_t count, size_t size);
    fa_weaving *weave, *unweave;
    fa_cast *cast_in, *cast_out;
} fa_moves;

typedef struct {
    size_t lanes;
    size_t tabled_from; /* a program that costs less is quicker than any table of its results */
    fa_elementwise_kernel *const *elementwise;
    fa_row_kernel *const *rows;
    const fa_moves *moves;
    /* On whole blocks, from a load to a repeat. It uses the links up. */
    void (*chain)(fa_link *links, size_t count);
    /* Orders uncached stores before those that follow. */
    void (*fence)(void);
    /* For float32: fills its tables, before any kernel runs. */
    void (*prepare)(void);
} fa_kernels;
