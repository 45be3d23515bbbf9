// Threads that help with one job at a time. They start when first needed, and again after a fork.
#ifndef KERNHONE_EMULATOR_ENGINE_RUN_POOL_H
#define KERNHONE_EMULATOR_ENGINE_RUN_POOL_H

#include <pthread.h>
#include <sys/types.h>

// `index` is from 1 to the pool's size less one, and differs among the helpers of a job.
typedef void pool_job(void *context, unsigned index);

struct pool {
    unsigned size; // counting the caller's thread
    struct helpers *helpers;
};

void pool_open(struct pool *pool, unsigned size);
void pool_close(struct pool *pool);

// Invites the helpers to a job that the caller works on too. Any number of them may come, even
// none.
void pool_invite(struct pool *pool, pool_job *job, void *context);
// Lets no more helpers join, and waits for those that did. Their number is returned.
unsigned pool_finish(struct pool *pool);

#endif
