#ifndef KERNHONE_BASE_THREAD_H
#define KERNHONE_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

// Starts a thread inside a user's program. The program's signals are never delivered to it.
static inline bool thread_start_quiet(pthread_t *thread, void *(*work)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, work, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

#endif
