// Threads that no signal is delivered to. In a user's program its handlers must run on its own
// threads, and in ours Ctrl-C is for the thread that waits for the program.
#ifndef KERNHONE_BASE_THREAD_H
#define KERNHONE_BASE_THREAD_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

// Each thread that is started between these two is quiet, a library's too.
static inline sigset_t thread_block_signals(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

static inline void thread_restore_signals(const sigset_t *before) {
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

// Sets errno if it fails.
static inline bool thread_start_quiet(pthread_t *thread, void *(*work)(void *), void *argument) {
    sigset_t before = thread_block_signals();
    int cause = pthread_create(thread, NULL, work, argument);
    thread_restore_signals(&before);
    if (cause) errno = cause;
    return !cause;
}

#endif
