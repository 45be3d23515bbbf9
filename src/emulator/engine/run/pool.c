#include "emulator/engine/run/pool.h"

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/thread.h"

struct helpers {
    pid_t process;
    pthread_mutex_t lock;
    pthread_cond_t invited, finished;
    pool_job *job; // NULL while none is open
    void *context;
    unsigned long invitations;
    unsigned joined, working, count;
    bool closing;
    pthread_t threads[];
};

static void *help(void *argument) {
    struct helpers *helpers = argument;
    unsigned long answered = 0;
    pthread_mutex_lock(&helpers->lock);
    while (!helpers->closing) {
        if (!helpers->job || helpers->invitations == answered) {
            pthread_cond_wait(&helpers->invited, &helpers->lock);
            continue;
        }
        answered = helpers->invitations;
        pool_job *job = helpers->job;
        void *context = helpers->context;
        unsigned index = ++helpers->joined;
        helpers->working++;
        pthread_mutex_unlock(&helpers->lock);
        job(context, index);
        pthread_mutex_lock(&helpers->lock);
        if (--helpers->working == 0) pthread_cond_signal(&helpers->finished);
    }
    pthread_mutex_unlock(&helpers->lock);
    return NULL;
}

static struct helpers *start_helpers(unsigned count) {
    struct helpers *helpers = malloc(sizeof *helpers + count * sizeof *helpers->threads);
    if (!helpers) return NULL;
    *helpers = (struct helpers){.process = getpid(),
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .invited = PTHREAD_COND_INITIALIZER,
                                .finished = PTHREAD_COND_INITIALIZER};
    while (helpers->count < count &&
           thread_start_quiet(&helpers->threads[helpers->count], help, helpers))
        helpers->count++;
    return helpers;
}

// A forked child has the parent's records, but not its threads.
static void forget_lost_helpers(struct pool *pool) {
    if (!pool->helpers || pool->helpers->process == getpid()) return;
    free(pool->helpers);
    pool->helpers = NULL;
}

void pool_open(struct pool *pool, unsigned size) {
    *pool = (struct pool){.size = size};
}

void pool_close(struct pool *pool) {
    forget_lost_helpers(pool);
    struct helpers *helpers = pool->helpers;
    if (!helpers) return;
    pthread_mutex_lock(&helpers->lock);
    helpers->closing = true;
    pthread_cond_broadcast(&helpers->invited);
    pthread_mutex_unlock(&helpers->lock);
    for (unsigned index = 0; index < helpers->count; index++)
        pthread_join(helpers->threads[index], NULL);
    free(helpers);
}

void pool_invite(struct pool *pool, pool_job *job, void *context) {
    forget_lost_helpers(pool);
    if (!pool->helpers && !(pool->helpers = start_helpers(pool->size - 1))) return;
    struct helpers *helpers = pool->helpers;
    pthread_mutex_lock(&helpers->lock);
    helpers->job = job;
    helpers->context = context;
    helpers->invitations++;
    helpers->joined = 0;
    pthread_cond_broadcast(&helpers->invited);
    pthread_mutex_unlock(&helpers->lock);
}

unsigned pool_finish(struct pool *pool) {
    struct helpers *helpers = pool->helpers;
    if (!helpers) return 0;
    pthread_mutex_lock(&helpers->lock);
    helpers->job = NULL;
    while (helpers->working) pthread_cond_wait(&helpers->finished, &helpers->lock);
    unsigned joined = helpers->joined;
    pthread_mutex_unlock(&helpers->lock);
    return joined;
}
