/* What the pool needs from the operating system. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

static void worker_main(int thread);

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
    *handle = CreateThread(NULL, 0, thread_entry, (void *)(intptr_t)thread, 0, NULL);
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
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(handle, NULL, thread_entry, (void *)(intptr_t)thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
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

static int current_cpu(void) { return sched_getcpu(); }

/* When every CPU looks busy, as while a BLAS library's threads spin after a matmul, Linux wakes
 * a worker on the caller's own CPU, where it is no help. So a worker may use all of the
 * caller's CPUs but that one. */
static void keep_off_cpu(os_thread worker, int cpu) {
    cpu_set_t allowed;
    if (cpu < 0 || sched_getaffinity(0, sizeof allowed, &allowed) || CPU_COUNT(&allowed) < 2)
        return;
    CPU_CLR(cpu, &allowed);
    pthread_setaffinity_np(worker, sizeof allowed, &allowed);
}
#else
static int current_cpu(void) { return 0; }
static void keep_off_cpu(os_thread worker, int cpu) {}
#endif
