/* The operating system's threads and clock, for POSIX and Windows. Only csrc/base uses this. */
#ifndef FC_PLATFORM_H
#define FC_PLATFORM_H

#include "base/common.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

typedef HANDLE fc_thread;
typedef DWORD fc_thread_id;
typedef struct {
    SRWLOCK lock;
    CONDITION_VARIABLE changed;
} fc_gate;
#define FC_THREAD_RESULT DWORD WINAPI

static inline bool fc_thread_start(fc_thread *thread, LPTHREAD_START_ROUTINE body, void *argument) {
    return (*thread = CreateThread(NULL, 0, body, argument, 0, NULL)) != NULL;
}
static inline void fc_thread_join(fc_thread thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}
static inline fc_thread_id fc_this_thread(void) { return GetCurrentThreadId(); }
static inline bool fc_is_this_thread(fc_thread_id id) { return id == GetCurrentThreadId(); }
static inline void fc_gate_init(fc_gate *gate) {
    *gate = (fc_gate){SRWLOCK_INIT, CONDITION_VARIABLE_INIT};
}
static inline void fc_gate_destroy(fc_gate *gate) { (void)gate; }
static inline void fc_gate_lock(fc_gate *gate) { AcquireSRWLockExclusive(&gate->lock); }
static inline void fc_gate_unlock(fc_gate *gate) { ReleaseSRWLockExclusive(&gate->lock); }
static inline void fc_gate_wait(fc_gate *gate) {
    SleepConditionVariableSRW(&gate->changed, &gate->lock, INFINITE, 0);
}
static inline void fc_gate_wake_all(fc_gate *gate) { WakeAllConditionVariable(&gate->changed); }
static inline void fc_yield(void) { SwitchToThread(); }
static inline void fc_nap(void) { Sleep(1); }
static inline double fc_seconds(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

#else
#include <pthread.h>
#include <sched.h>
#include <time.h>

typedef pthread_t fc_thread;
typedef pthread_t fc_thread_id;
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
} fc_gate;
#define FC_THREAD_RESULT void *

/* Linux may queue a new thread behind its creator for milliseconds, while other processors idle.
 * Barring the creator's for an instant moves it. It then has the mask that it inherited. */
static inline void fc_thread_send_away(fc_thread thread) {
#if defined(__linux__) && defined(_GNU_SOURCE)
    const int here = sched_getcpu();
    cpu_set_t allowed, others;
    if (here < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    others = allowed;
    CPU_CLR(here, &others);
    if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
        pthread_setaffinity_np(thread, sizeof allowed, &allowed);
#else
    (void)thread;
#endif
}

static inline bool fc_thread_start(fc_thread *thread, void *(*body)(void *), void *argument) {
    /* Tiles lie on the stack, and musl would give a thread only 128 kB. */
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    bool started = pthread_attr_setstacksize(&attributes, 4 << 20) == 0 &&
                   pthread_create(thread, &attributes, body, argument) == 0;
    pthread_attr_destroy(&attributes);
    if (started)
        fc_thread_send_away(*thread);
    return started;
}
static inline void fc_thread_join(fc_thread thread) { pthread_join(thread, NULL); }
static inline fc_thread_id fc_this_thread(void) { return pthread_self(); }
static inline bool fc_is_this_thread(fc_thread_id id) { return pthread_equal(id, pthread_self()); }
static inline void fc_gate_init(fc_gate *gate) {
    *gate = (fc_gate){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
}
static inline void fc_gate_destroy(fc_gate *gate) {
    pthread_cond_destroy(&gate->changed);
    pthread_mutex_destroy(&gate->lock);
}
static inline void fc_gate_lock(fc_gate *gate) { pthread_mutex_lock(&gate->lock); }
static inline void fc_gate_unlock(fc_gate *gate) { pthread_mutex_unlock(&gate->lock); }
static inline void fc_gate_wait(fc_gate *gate) { pthread_cond_wait(&gate->changed, &gate->lock); }
static inline void fc_gate_wake_all(fc_gate *gate) { pthread_cond_broadcast(&gate->changed); }
static inline void fc_yield(void) { sched_yield(); }
static inline void fc_nap(void) { nanosleep(&(struct timespec){0, 50000}, NULL); }
static inline double fc_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
#endif

#endif
