/* The thread pool. */
#pragma once
#include <stddef.h>

/* Does the items from `begin` up to `end`. No two tasks run at once with the same `thread`. */
typedef void fa_task(void *context, size_t begin, size_t end, int thread);

/* How many threads pay for `count` items of `cost` picoseconds each. */
int fa_threads_for(size_t count, size_t cost);

/* Covers `count` items with tasks that begin at multiples of `grain`, on threads numbered below
 * `threads`, and returns when all are done. */
void fa_parallel(fa_task *task, void *context, size_t count, size_t grain, int threads);
