/* What the pool needs from the operating system. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

static void worker_main(int thread);

/* A call needs less than 128 KB. The usual 8 MB would let many workers use up the address space. */
enum { WORKER_STACK_BYTES = 256 << 10 };

#ifdef _WIN32
#include <windows.h>

typedef HANDLE os_thread;
typedef struct {
    SRWLOCK lock;
    CONDITION_VARIABLE condition;
} monitor;

static void monitor_init(monitor *m) {
    InitializeSRWLock(&m->lock);
    InitializeConditionVariable(&m->condition);
}
static void monitor_enter(monitor *m) { AcquireSRWLockExclusive(&m->lock); }
static void monitor_leave(monitor *m) { ReleaseSRWLockExclusive(&m->lock); }
static void monitor_wait(monitor *m) {
    SleepConditionVariableSRW(&m->condition, &m->lock, INFINITE, 0);
}
static void monitor_wake_all(monitor *m) { WakeAllConditionVariable(&m->condition); }

static DWORD WINAPI thread_entry(void *thread) {
    worker_main((int)(intptr_t)thread);
    return 0;
}

static bool start_worker(os_thread *handle, int thread) {
    *handle = CreateThread(NULL, WORKER_STACK_BYTES, thread_entry, (void *)(intptr_t)thread,
                           STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return *handle != NULL;
}

static bool call_in_forked_child(void (*handler)(void)) { return true; }

static int64_t microseconds(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (int64_t)((double)ticks.QuadPart * 1e6 / (double)frequency.QuadPart);
}
#else
#include <pthread.h>
#include <signal.h>
#include <time.h>

typedef pthread_t os_thread;
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t condition;
} monitor;

static void monitor_init(monitor *m) {
    pthread_mutex_init(&m->lock, NULL);
    pthread_cond_init(&m->condition, NULL);
}
static void monitor_enter(monitor *m) { pthread_mutex_lock(&m->lock); }
static void monitor_leave(monitor *m) { pthread_mutex_unlock(&m->lock); }
static void monitor_wait(monitor *m) { pthread_cond_wait(&m->condition, &m->lock); }
static void monitor_wake_all(monitor *m) { pthread_cond_broadcast(&m->condition); }

static void *thread_entry(void *thread) {
    worker_main((int)(intptr_t)thread);
    return NULL;
}

/* A worker inherits a full signal mask, so the host's signals go to the host's threads. */
static bool start_worker(os_thread *handle, int thread) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes)) return false;
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(handle, &attributes, thread_entry, (void *)(intptr_t)thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
#ifdef __linux__
    if (started) pthread_setname_np(*handle, "fastact"); /* for top and debuggers */
#endif
    return started;
}

static bool call_in_forked_child(void (*handler)(void)) {
    return pthread_atfork(NULL, NULL, handler) == 0;
}

static int64_t microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}
#endif

#ifdef __linux__
#include <sched.h>

typedef cpu_set_t cpu_list;

/* When every CPU looks busy, as while a BLAS library's threads spin after a matmul, Linux wakes
 * a worker on the caller's own CPU, where it is no help. So a worker may use all of the caller's
 * CPUs but that one. False if that leaves none; the list is empty if Linux does not say. */
static bool find_spare_cpus(cpu_list *cpus) {
    CPU_ZERO(cpus);
    int own = sched_getcpu();
    if (sched_getaffinity(0, sizeof *cpus, cpus)) return true;
    if (own >= 0) CPU_CLR(own, cpus);
    return CPU_COUNT(cpus) > 0;
}

static void confine(os_thread worker, const cpu_list *cpus) {
#ifdef __ANDROID__
    sched_setaffinity(pthread_gettid_np(worker), sizeof *cpus, cpus);
#else
    pthread_setaffinity_np(worker, sizeof *cpus, cpus);
#endif
}
#else
typedef int cpu_list;
static bool find_spare_cpus(cpu_list *cpus) {
    *cpus = 0;
    return true;
}
static void confine(os_thread worker, const cpu_list *cpus) {}
#endif
