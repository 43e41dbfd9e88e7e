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

int strcmp(const char *a, const char *b) { return *a && *a == *b ? strcmp(a + 1, b + 1) : *a - *b; }
void *malloc(size_t size) { return (void *)(16 << 20); }
void free(void *memory) {}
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
static _Alignas(64) char inputs[FA_MAX_INPUTS][COUNT * 8], results[2][COUNT * 8];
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
        keep[i] = random_bits() % 3;
        for (int k = 0; k < FA_MAX_INPUTS; k++) {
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
    for (size_t i = 0; i < COUNT; i++) {
        if (result_at(0, i) == result_at(1, i)) continue;
        print("\n@differs: "), print(name), print("\n");
        failed = true;
        memcpy(results[0], results[1], sizeof results[0]);
    }
}

/* The operands as matrices, with the result's on the back end of this rank. */
static void arrange(fa_array *arrays, int rank, const intptr_t *shape, const intptr_t *strides) {
    fa_use_backend(rank);
    for (int k = 0; k < FA_MAX_OPERANDS; k++)
        arrays[k] =
            (fa_array){k < FA_MAX_INPUTS ? inputs[k] : results[rank], format, 2, shape, strides};
}

static void compare_elementwise(int kernel) {
    static const double parameters[][FA_MAX_PARAMETERS] = {{1, 6, 3}, {0, 1.5, 0}, {-0.75, 2, 1}};
    intptr_t size = (intptr_t)fa_size_of(format), shape[] = {1, COUNT - 5}, strides[] = {0, size};
    fa_program program = {fa_elementwise_info[kernel].arity, 1, {{kernel, {0, 1, 2}}}};
    fa_array arrays[FA_MAX_OPERANDS];
    for (int set = 0; set < 3; set++) {
        for (int rank = 0; rank < 2; rank++) {
            arrange(arrays, rank, shape, strides);
            fa_map(&program, parameters[set], arrays, &arrays[FA_MAX_INPUTS], false);
        }
        compare(fa_elementwise_info[kernel].name);
    }
}

static void compare_rows(intptr_t length, bool columns) {
    intptr_t size = (intptr_t)fa_size_of(format), rows = COUNT / length;
    intptr_t shape[] = {rows, length}, reduced[] = {rows, 1};
    intptr_t strides[] = {columns ? size : length * size, columns ? rows * size : size};
    intptr_t mask_strides[] = {strides[0] / size, strides[1] / size};
    fa_array arrays[FA_MAX_OPERANDS], *out = &arrays[FA_MAX_INPUTS];
    for (int op = 0; fa_row_info[op].name; op++) {
        bool reduces = !strcmp(fa_row_info[op].name, "logsumexp");
        for (int variant = 0; variant < (reduces ? 1 : 3); variant++) {
            for (int rank = 0; rank < 2; rank++) {
                arrange(arrays, rank, shape, strides);
                if (variant == 0) arrays[1].data = NULL;
                if (variant == 1)
                    arrays[1] = (fa_array){(char *)keep, FA_BOOL, 2, shape, mask_strides};
                if (reduces) out->shape = reduced;
                fa_rows(op, variant ? 0.3 : 1, arrays, out);
            }
            compare(fa_row_info[op].name);
        }
    }
    for (int rank = 0; rank < 2; rank++) {
        arrange(arrays, rank, shape, strides);
        *out = (fa_array){results[rank], format, 1, &shape[columns], &size};
        fa_sum(&(fa_program){1, 1, {{0, {0}}}}, (double[FA_MAX_PARAMETERS]){0}, arrays, out,
               !columns);
    }
    compare("sums");
}

void main(void) {
    if (strcmp(fa_backend_name(0), "avx512") || strcmp(fa_backend_name(1), "avx2")) return;
    for (format = FA_FLOAT16; format <= FA_FLOAT64; format++) {
        fill_inputs();
        for (int kernel = 0; fa_elementwise_info[kernel].name; kernel++)
            compare_elementwise(kernel);
        compare_rows(7, false), compare_rows(64, false), compare_rows(501, false);
        compare_rows(100, true);
    }
    if (!failed) print("\n@avx512 and avx2 agree on every kernel\n");
}
