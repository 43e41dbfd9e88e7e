/* Runs every kernel and every shape of loop on avx512 and on avx2, and compares the bits. */
#include "runtime/chains.h"
#include <string.h>

int putchar(int letter);

static void print(const char *text) {
    for (; *text; text++) putchar(*text);
}

enum { COUNT = 8192, ORDINARY = 4096, LARGE = 6144, FEW = 128 };
static const int fraction_bits[] = {10, 7, 23, 52};
static _Alignas(64) char inputs[FA_MAX_ARITY][COUNT * 8], results[2][COUNT * 8];
static int16_t classes[COUNT];
static bool keep[COUNT], failed;
static fa_format format;

static uint64_t random_bits(void) {
    static uint64_t state = 1;
    state ^= state << 13, state ^= state >> 7;
    return state ^= state << 17;
}

/* Values between 1/8 and 16 in size, then up to 4096, then any bits and the special values. */
static void fill_inputs(void) {
    size_t size = fa_size_of(format);
    uint64_t unit = 1ull << fraction_bits[format], sign = 1ull << (8 * size - 1);
    uint64_t infinity = sign - unit, one = infinity / 2 & infinity;
    uint64_t specials[] = {0, 1, unit, one, infinity - 1, infinity, infinity + 1};
    for (size_t i = 0; i < COUNT; i++) {
        keep[i] = random_bits() % 3, classes[i] = random_bits() % 7;
        for (int k = 0; k < FA_MAX_ARITY; k++) {
            uint64_t bits = one - 3 * unit + random_bits() % ((i < ORDINARY ? 7 : 15) * unit);
            if (i >= LARGE) bits = i % 4 ? random_bits() : specials[random_bits() % 7];
            bits |= random_bits() & sign;
            memcpy(inputs[k] + i * size, &bits, size);
        }
    }
}

static uint64_t result_at(int backend, fa_format stored, size_t i) {
    size_t size = fa_size_of(stored);
    uint64_t bits = 0, sign = 1ull << (8 * size - 1);
    memcpy(&bits, results[backend] + i * size, size);
    return (bits & ~sign) > sign - (1ull << fraction_bits[stored]) ? ~0ull : bits; /* any NaN */
}

static void compare_first(size_t count, fa_format stored, const char *name) {
    const size_t in_a_word = 8 / fa_size_of(stored);
    const uint64_t *first = (uint64_t *)results[0], *second = (uint64_t *)results[1];
    for (size_t i = 0; i < count; i++) {
        if (first[i / in_a_word] == second[i / in_a_word]) { /* emulation is slow */
            i |= in_a_word - 1;
            continue;
        }
        if (result_at(0, stored, i) == result_at(1, stored, i)) continue;
        print("\n@differs: "), print(name), print("\n");
        failed = true;
        memcpy(results[0], results[1], sizeof results[0]);
    }
}

static void compare(const char *name) { compare_first(COUNT, format, name); }

static fa_array matrix(void *data, fa_format own, const intptr_t *strides) {
    return (fa_array){.data = data, .strides = strides, .format = own, .rounding = own};
}

/* A call on matrices, whose last array is the result of the back end of this rank. */
static fa_call arrange(fa_array *arrays, int rank, const intptr_t *shape, const intptr_t *strides,
                       const double *parameters) {
    fa_use_backend(rank);
    for (int k = 0; k <= FA_MAX_ARITY; k++)
        arrays[k] = matrix(k < FA_MAX_ARITY ? inputs[k] : results[rank], format, strides);
    fa_format computing = format == FA_FLOAT64 ? FA_FLOAT64 : FA_FLOAT32;
    return (fa_call){2, shape, arrays, NULL, 1 << 1, computing, parameters, NULL, 1};
}

enum { CONSTANT = FA_MAX_ARITY, REGISTER }; /* the slots after the inputs */

static fa_step step_for(int kernel) {
    fa_step step = {.kernel = (int16_t)kernel,
                    .addend = FA_NONE,
                    .factor = FA_NONE,
                    .target = REGISTER,
                    .parameters = FA_NONE};
    for (int16_t k = 0; k < FA_MAX_ARITY; k++)
        step.sources[k] = k < fa_elementwise_info[kernel].arity ? k : FA_NONE;
    return step;
}

static void run_steps(fa_step *steps, int count, fa_call call) {
    fa_program program = {.input_count = FA_MAX_ARITY,
                          .constant_count = 1,
                          .number_count = 1,
                          .register_count = 1,
                          .step_count = count,
                          .output_count = 1,
                          .steps = steps,
                          .results = {REGISTER}};
    call.numbers = &(double){0.3};
    failed |= fa_check_program(&program) || !fa_run_program(&program, &call);
}

static void compare_steps(fa_step *steps, int count, const double *parameters) {
    intptr_t size = (intptr_t)fa_size_of(format), shape[] = {1, COUNT - 5}, strides[] = {0, size};
    fa_array arrays[FA_MAX_ARITY + 1];
    for (int rank = 0; rank < 2; rank++)
        run_steps(steps, count, arrange(arrays, rank, shape, strides, parameters));
    compare(fa_elementwise_info[steps[count - 1].kernel].name);
}

/* Then with an addend and a factor, where the kernel takes them. */
static void compare_elementwise(int kernel) {
    static const double parameters[][FA_MAX_PARAMETERS] = {{1, 6, 3}, {0, 1.5, 0}, {-0.75, 2, 1}};
    const fa_kernel_info *info = &fa_elementwise_info[kernel];
    fa_step step = step_for(kernel);
    for (int set = 0; set < 3; set++) compare_steps(&step, 1, parameters[set]);
    if (info->arity > 2 || info->traits & PLAIN) return;
    step.addend = 2;
    if (info->arity == 1) step.factor = 1, step.divides = info->cost >= FA_COSTLY;
    compare_steps(&step, 1, parameters[0]);
}

/* The runtime chooses some loops only for arrays too large to emulate, so these call a kernel
 * directly, on the vectors where ordinary values give way to wide ones and then to any. */
enum {
    ADDS = 1,
    MULTIPLIES = 2,
    DIVIDES = 4,
    WIDENS = 8,
    STREAMS = 16,
    PREFETCHES = 32,
    SHAPES = 64
};

static bool is_possible(const fa_kernel_info *info, int shape) {
    bool costly = info->cost >= FA_COSTLY, narrow = fa_size_of(format) == 2;
    if (info->traits & PLAIN) return !shape && !narrow;
    return !(shape & ADDS && info->arity > 2) && !(shape & MULTIPLIES && info->arity > 1) &&
           !(shape & DIVIDES && !(shape & MULTIPLIES && costly)) && !(shape & WIDENS && !narrow) &&
           !(shape & STREAMS && narrow && !(shape & WIDENS)) && !(shape & PREFETCHES && !costly);
}

static void run_loop(int rank, const fa_step *steps, int length, int shape, size_t first) {
    const fa_format computing = format == FA_FLOAT64 ? FA_FLOAT64 : FA_FLOAT32;
    const fa_format stored = shape & WIDENS ? computing : format;
    const uint32_t size = (uint32_t)fa_size_of(format);
    fa_stream slots[FA_MAX_ARITY];
    for (int k = 0; k < FA_MAX_ARITY; k++)
        slots[k] = (fa_stream){inputs[k] + first * size, size, format, false, false};
    fa_stream stream = {results[rank], (uint32_t)fa_size_of(stored), stored, shape & STREAMS,
                        false};
    fa_target target = {stream, &(uintptr_t){(uintptr_t)inputs}, !!(shape & PREFETCHES)};
    fa_use_backend(rank);
    const fa_kernels *kernels = fa_kernels_for(computing);
    static const double parameters[] = {1, 6, 3};
    if (length > 1) {
        chain c;
        begin_chain(&c);
        for (int k = 0; k < length; k++) add_step(&c, slots, &steps[k], parameters);
        add_store(&c, &stream, computing);
        run_chain(&c, kernels, FEW);
    } else {
        kernels->elementwise[steps->kernel](slots, steps, &target, parameters, FEW);
    }
    kernels->fence();
}

static void compare_loop(const fa_step *steps, int length, int shape) {
    for (size_t first = ORDINARY - FEW / 2; first < LARGE; first += LARGE - ORDINARY) {
        for (int rank = 0; rank < 2; rank++) run_loop(rank, steps, length, shape, first);
        compare_first(FEW, shape & WIDENS ? FA_FLOAT32 : format,
                      fa_elementwise_info[steps[length - 1].kernel].name);
    }
    memcpy(results[0], results[1], FEW * sizeof(double));
}

static void compare_loops(int kernel) {
    for (int shape = 0; shape < SHAPES; shape++) {
        fa_step step = step_for(kernel);
        if (shape & ADDS) step.addend = 2;
        if (shape & MULTIPLIES) step.factor = 1, step.divides = shape & DIVIDES;
        if (is_possible(&fa_elementwise_info[kernel], shape)) compare_loop(&step, 1, shape);
    }
}

static void compare_link(const fa_link_info *link) {
    fa_step steps[] = {step_for(FA_KERNEL_neg), step_for(link->kernel)};
    steps[0].target = steps[1].sources[link->position] = FA_PREVIOUS;
    compare_steps(steps, 2, (double[FA_MAX_PARAMETERS]){0});
    if (fa_size_of(format) > 2) compare_loop(steps, 2, STREAMS);
    if (link->arity == 1) return;
    steps[1].sources[link->arity - 1 - (link->position == link->arity - 1)] = CONSTANT;
    compare_steps(steps, 2, (double[FA_MAX_PARAMETERS]){0});
}

static int weights_of(const fa_kernel_info *info) {
    return !strcmp(info->name, "layer_norm_grad") ? 2 : !strcmp(info->name, "rms_norm_grad");
}

/* The last two rows' worth of the results take the gradients of a weight and a bias. */
static void run_row_op(int op, int variant, int rank, const intptr_t *shape,
                       const intptr_t *strides) {
    const fa_kernel_info *info = &fa_row_info[op];
    const intptr_t size = (intptr_t)fa_size_of(format);
    const intptr_t mask_strides[] = {strides[0] / size, strides[1] / size};
    const intptr_t per_row[] = {size, 0}, per_place[] = {0, size}, per_class[] = {2, 0};
    const intptr_t none[] = {0, 0};
    fa_array arrays[7], *out = &arrays[info->arity];
    fa_call call = arrange(arrays, rank, shape, strides, (double[]){variant ? 0.3 : 1, 5, 0});
    for (int k = 0; k < info->arity; k++) arrays[k] = matrix(inputs[k % 3], format, strides);
    bool takes_dy = info->traits & TAKES_DY, has_second = info->arity - takes_dy > 1;
    bool is_weighted = !strcmp(info->name, "weighted_logsumexp");
    if (has_second && variant == 0 && !is_weighted) arrays[1].data = NULL;
    if (has_second && variant == 1 && !weights_of(info) && !is_weighted)
        arrays[1] = matrix(keep, FA_KEEP, mask_strides);
    if (info->traits & TAKES_CLASSES) arrays[1] = matrix(classes, FA_INT16, per_class);
    if (info->traits & DY_PER_ROW) out[-1].strides = per_row;
    bool reduces = is_weighted || op == FA_ROW_KERNEL_logsumexp ||
                   op == FA_ROW_KERNEL_cross_entropy || op >= FA_ROW_KERNEL_sum;
    *out = matrix(results[rank], format, reduces ? per_row : strides), out->reduced = reduces;
    for (int k = 1; k <= 2; k++) {
        char *place = results[rank] + (COUNT - k * shape[1]) * size;
        out[k] = matrix(place, format, variant == 1 ? none : per_place);
        out[k].reduced = true;
    }
    call.row_outputs = 1 + weights_of(info);
    failed |= !fa_run_rows(op, &call);
}

/* The weights' gradients are also compared on the ordinary rows alone, where they are not NaN. */
static void compare_rows(intptr_t length, bool columns) {
    intptr_t size = (intptr_t)fa_size_of(format), rows = COUNT / length - 2;
    intptr_t shape[] = {rows, length}, ordinary[] = {ORDINARY / length, length};
    intptr_t strides[] = {columns ? size : length * size, columns ? rows * size : size};
    intptr_t packed[] = {strides[0], columns ? ordinary[0] * size : size};
    for (int op = 0; fa_row_info[op].name; op++) {
        /* The norms' gradients run these, which are unspecified for a row that holds a NaN. */
        if (op == FA_ROW_KERNEL_layer_norm_statistics || op == FA_ROW_KERNEL_rms_norm_statistics)
            continue;
        for (int variant = 0; variant < 3; variant++) {
            for (int rank = 0; rank < 2; rank++) run_row_op(op, variant, rank, shape, strides);
            compare(fa_row_info[op].name);
            if (!weights_of(&fa_row_info[op])) continue;
            for (int rank = 0; rank < 2; rank++) run_row_op(op, variant, rank, ordinary, packed);
            compare(fa_row_info[op].name);
        }
    }
    fa_array arrays[FA_MAX_ARITY + 1], *out = &arrays[FA_MAX_ARITY];
    intptr_t summing[] = {columns ? 0 : size, columns ? size : 0};
    for (int rank = 0; rank < 2; rank++) {
        fa_call call = arrange(arrays, rank, shape, strides, (double[FA_MAX_PARAMETERS]){0});
        out->strides = summing, out->reduced = true;
        fa_step copy = step_for(FA_KERNEL_identity);
        run_steps(&copy, 1, call);
    }
    compare("sums");
}

/* To each short integer and back, by a lone step and by a chain. */
static void compare_casts(fa_format integer, int length) {
    const intptr_t size = (intptr_t)fa_size_of(format), shape[] = {1, COUNT - 5};
    const intptr_t strides[] = {0, size}, packed[] = {0, (intptr_t)fa_size_of(integer)};
    static int16_t integers[COUNT];
    fa_array arrays[FA_MAX_ARITY + 1];
    for (int rank = 0; rank < 2; rank++) {
        fa_step steps[] = {step_for(FA_KERNEL_square), step_for(FA_KERNEL_multiply)};
        if (length > 1) steps[0].target = steps[1].sources[0] = FA_PREVIOUS;
        const double *none = (double[FA_MAX_PARAMETERS]){0};
        fa_call call = arrange(arrays, rank, shape, strides, none);
        arrays[FA_MAX_ARITY] = matrix(integers, integer, packed);
        run_steps(steps + 2 - length, length, call);
        call = arrange(arrays, rank, shape, strides, none);
        arrays[0] = matrix(integers, integer, packed), steps[0] = step_for(FA_KERNEL_identity);
        run_steps(steps, 1, call);
    }
    compare("casts");
}

int main(void) {
    if (strcmp(fa_backend_name(0), "avx512") || strcmp(fa_backend_name(1), "avx2")) return 1;
    for (format = FA_FLOAT16; format <= FA_FLOAT64; format++) {
        fill_inputs();
        for (int kernel = 0; fa_elementwise_info[kernel].name; kernel++)
            compare_elementwise(kernel), compare_loops(kernel);
        for (const fa_link_info *link = fa_links; link->arity; link++) compare_link(link);
        compare_rows(3, false), compare_rows(7, false), compare_rows(64, false),
            compare_rows(501, false);
        compare_rows(100, true);
        for (fa_format integer = FA_INT8; integer < FA_KEEP; integer++)
            if (fa_is_short_integer(integer)) compare_casts(integer, 1), compare_casts(integer, 2);
    }
    if (!failed) print("\n@avx512 and avx2 agree on every kernel\n");
    return failed;
}
