/* One job at a time, cut into chunks that the caller and the workers claim as they come free.
 * The caller waits only for chunks in progress, so a worker that is slow to wake costs nothing.
 * Workers start on first need and never touch Python. Between jobs they spin, then sleep. */
#define _GNU_SOURCE
#include "pool.h"
#include "../kernels.h"
#include "mode.h"
#include "threads.h"
#include <stdatomic.h>
#include <string.h>

enum { PICOSECONDS_PER_THREAD = 30000000, CHUNKS_PER_THREAD = 16, SPIN_MICROSECONDS = 50 };

/* The chunks still to claim, and how many threads may claim them. In one word, so that a claim
 * cannot mix up two jobs. */
typedef union {
    uint64_t word;
    struct {
        uint16_t first, end, threads;
    };
} offer;

static atomic_int thread_limit = 1;

static struct {
    atomic_bool busy; /* its holder owns the plain fields */
    _Atomic uint64_t offer;
    atomic_size_t unfinished;
    monitor work_finished;
    bool ready;
    int worker_count, placed_count; /* how many have started, and how many keep to `cpus` */
    cpu_list cpus;
    struct {
        os_thread handle;
        monitor work_offered; /* its own, so that a job wakes only the workers that it can use */
    } workers[FA_MAX_THREADS];

    fa_task *task;
    void *context;
    size_t count, chunk;
} pool;

/* A forked child has none of the workers, and perhaps locks that they held. */
static void forget_workers(void) {
    pool.ready = false, pool.worker_count = pool.placed_count = 0;
    pool.offer = 0;
    pool.busy = false;
}

int fastact_get_num_threads(void) { return thread_limit; }

void fastact_set_num_threads(int count) {
    /* Before any job, or a child forked during the first would find the pool busy for ever. */
    static atomic_bool fork_handled;
    if (!fork_handled) fork_handled = call_in_forked_child(forget_workers);
    if (!fork_handled) return;
    thread_limit = count < 1 ? 1 : count > FA_MAX_THREADS ? FA_MAX_THREADS : count;
}

int fa_threads_for(size_t count, size_t cost) {
    size_t worthwhile = count / 1024 * cost / (PICOSECONDS_PER_THREAD / 1024);
    return worthwhile < 2 ? 1 : (int)fa_smaller(worthwhile, (size_t)thread_limit);
}

static bool is_open_to(offer o, int thread) { return o.first < o.end && thread < o.threads; }
static bool has_work(int thread) { return is_open_to((offer){pool.offer}, thread); }
static bool is_finished(int thread) { return pool.unfinished == 0; }

static void await(monitor *m, bool (*condition)(int), int thread) {
    for (int64_t start = microseconds(); microseconds() - start < SPIN_MICROSECONDS;)
        if (condition(thread)) return;
    monitor_enter(m);
    while (!condition(thread)) monitor_wait(m);
    monitor_leave(m);
}

static void announce(monitor *m) {
    monitor_enter(m);
    monitor_leave(m);
    monitor_wake_all(m);
}

/* The caller claims from the front and workers from the back, so over repeated calls each tends
 * to find its part of the array in its own cache. */
static void work(int thread) {
    for (offer seen = {pool.offer}; is_open_to(seen, thread);) {
        offer left = seen;
        size_t chunk = thread ? --left.end : left.first++;
        if (!atomic_compare_exchange_weak(&pool.offer, &seen.word, left.word)) continue;
        size_t begin = chunk * pool.chunk;
        pool.task(pool.context, begin, fa_smaller(begin + pool.chunk, pool.count), thread);
        if (--pool.unfinished == 0 && thread) announce(&pool.work_finished);
        seen.word = pool.offer;
    }
}

static void worker_main(int thread) {
    fa_enter_default_mode(); /* for good, since no other code runs here */
    for (;;) {
        await(&pool.workers[thread - 1].work_offered, has_work, thread);
        work(thread);
    }
}

/* Readies what workers it can, up to `wanted`, and returns how many. */
static int recruit(int wanted) {
    cpu_list cpus;
    if (!find_spare_cpus(&cpus)) return 0;
    if (!pool.ready) monitor_init(&pool.work_finished);
    pool.ready = true;
    for (; pool.worker_count < wanted; pool.worker_count++) {
        monitor_init(&pool.workers[pool.worker_count].work_offered);
        if (!start_worker(&pool.workers[pool.worker_count].handle, pool.worker_count + 1)) break;
    }
    if (wanted > pool.worker_count) wanted = pool.worker_count;
    if (memcmp(&cpus, &pool.cpus, sizeof cpus)) pool.cpus = cpus, pool.placed_count = 0;
    while (pool.placed_count < wanted) confine(pool.workers[pool.placed_count++].handle, &cpus);
    return wanted;
}

void fa_parallel(fa_task *task, void *context, size_t count, size_t grain, int threads) {
    if (threads < 2 || count <= grain || atomic_exchange(&pool.busy, true)) {
        task(context, 0, count, 0);
        return;
    }
    threads = 1 + recruit(threads - 1);
    if (threads > 1) {
        pool.task = task, pool.context = context, pool.count = count;
        pool.chunk = ((count - 1) / ((size_t)threads * CHUNKS_PER_THREAD * grain) + 1) * grain;
        offer all = {0};
        all.end = (uint16_t)((count - 1) / pool.chunk + 1), all.threads = (uint16_t)threads;
        pool.unfinished = all.end;
        pool.offer = all.word;
        for (int k = 1; k < threads && has_work(k); k++)
            announce(&pool.workers[k - 1].work_offered);
        work(0);
        await(&pool.work_finished, is_finished, 0);
    } else {
        task(context, 0, count, 0);
    }
    pool.busy = false;
}
