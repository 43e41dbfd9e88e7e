/* Under Bochs there is no operating system, so this stands in for libc and the thread pool. */
#include "runtime/pool.h"
#include <stdbool.h>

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

int memcmp(const void *a, const void *b, size_t count) {
    const volatile unsigned char *x = a, *y = b;
    for (size_t k = 0; k < count; k++)
        if (x[k] != y[k]) return x[k] - y[k];
    return 0;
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

/* Bochs prints what is sent to this port. */
int putchar(int letter) {
    __asm__ volatile("outb %0, $0xe9" ::"a"((char)letter));
    return letter;
}
