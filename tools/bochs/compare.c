/* Runs every kernel on avx512 and on avx2, through the real runtime, and compares the bits. There
 * is no operating system underneath, so this file also stands in for libc and the thread pool. */
#include "kernels.h"
#include "runtime/pool.h"

void *memcpy(void *to, const void *from, size_t count) {
    void *cursor = to;
    __asm__ volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(count)::"memory");
    return to;
}

void *memset(void *to, int byte, size_t count) {
    void *cursor = to;
    __asm__ volatile("rep stosb" : "+D"(cursor), "+c"(count) : "a"(byte) : "memory");
    return to;
}

void *memmove(void *to, const void *from, size_t count) {
    for (size_t k = 0; k < count; k++) {
        size_t i = to < from ? k : count - 1 - k;
        ((volatile char *)to)[i] = ((const char *)from)[i];
    }
    return to;
}

int strcmp(const char *a, const char *b) { return *a && *a == *b ? strcmp(a + 1, b + 1) : *a - *b; }
/* At most three blocks are in use at a time, none larger than 2 MB. */
static bool in_use[4];
void *malloc(size_t size) {
    size_t block = 0;
    while (in_use[block]) block++;
    in_use[block] = true;
    return (void *)((8 + block) << 21);
}
void free(void *memory) { in_use[((size_t)memory >> 21) - 8] = false; }
void __stack_chk_fail(void) { __builtin_trap(); }
int fa_threads_for(size_t count, size_t cost) { return 1; }
void fa_parallel(fa_task *task, void *context, size_t count, size_t grain, int threads) {
    task(context, 0, count, 0);
}

static void print(const char *text) {
    for (; *text; text++) __asm__ volatile("outb %0, $0xe9" ::"a"(*text));
}

enum { COUNT = 8192, ORDINARY = 4096, WIDE = 6144 };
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
            if (i >= WIDE) bits = i % 4 ? random_bits() : specials[random_bits() % 7];
            bits |= random_bits() & sign;
            memcpy(inputs[k] + i * size, &bits, size);
        }
    }
}

static uint64_t result_at(int backend, size_t i) {
    size_t size = fa_size_of(format);
    uint64_t bits = 0, sign = 1ull << (8 * size - 1);
    memcpy(&bits, results[backend] + i * size, size);
    return (bits & ~sign) > sign - (1ull << fraction_bits[format]) ? ~0ull : bits; /* any NaN */
}

static void compare(const char *name) {
    const size_t in_a_word = 8 / fa_size_of(format);
    const uint64_t *first = (uint64_t *)results[0], *second = (uint64_t *)results[1];
    for (size_t i = 0; i < COUNT; i++) {
        if (first[i / in_a_word] == second[i / in_a_word]) { /* emulation is slow */
            i |= in_a_word - 1;
            continue;
        }
        if (result_at(0, i) == result_at(1, i)) continue;
        print("\n@differs: "), print(name), print("\n");
        failed = true;
        memcpy(results[0], results[1], sizeof results[0]);
    }
}

static fa_array matrix(void *data, fa_format own, const intptr_t *strides) {
    return (fa_array){data, strides, own, own, false, false, false};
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
    if (info->arity > 2) return;
    step.addend = 2;
    if (info->arity == 1) step.factor = 1, step.divides = info->cost >= FA_COSTLY;
    compare_steps(&step, 1, parameters[0]);
}

static void compare_link(const fa_link_info *link) {
    fa_step steps[] = {step_for(FA_KERNEL_neg), step_for(link->kernel)};
    steps[0].target = steps[1].sources[link->position] = FA_PREVIOUS;
    compare_steps(steps, 2, (double[FA_MAX_PARAMETERS]){0});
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
    fa_call call = arrange(arrays, rank, shape, strides, (double[]){variant ? 0.3 : 1, 5});
    for (int k = 0; k < info->arity; k++) arrays[k] = matrix(inputs[k % 3], format, strides);
    bool takes_dy = info->traits & TAKES_DY, has_second = info->arity - takes_dy > 1;
    bool is_weighted = !strcmp(info->name, "weighted_logsumexp");
    if (has_second && variant == 0 && !is_weighted) arrays[1].data = NULL;
    if (has_second && variant == 1 && !weights_of(info) && !is_weighted)
        arrays[1] = matrix(keep, FA_KEEP, mask_strides);
    if (info->traits & TAKES_CLASSES) arrays[1] = matrix(classes, FA_INT16, per_class);
    if (info->traits & DY_PER_ROW) out[-1].strides = per_row;
    bool reduces =
        is_weighted || !strcmp(info->name, "logsumexp") || !strcmp(info->name, "cross_entropy");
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

void main(void) {
    if (strcmp(fa_backend_name(0), "avx512") || strcmp(fa_backend_name(1), "avx2")) return;
    for (format = FA_FLOAT16; format <= FA_FLOAT64; format++) {
        fill_inputs();
        for (int kernel = 0; fa_elementwise_info[kernel].name; kernel++)
            compare_elementwise(kernel);
        for (const fa_link_info *link = fa_links; link->arity; link++) compare_link(link);
        compare_rows(7, false), compare_rows(64, false), compare_rows(501, false);
        compare_rows(100, true);
    }
    if (!failed) print("\n@avx512 and avx2 agree on every kernel\n");
}
