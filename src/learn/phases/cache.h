// Keeps the outcomes of searches in the user's cache folder. Any number of processes may use it at
// once, and a cache that is damaged or cannot be written costs only time.
#ifndef KERNHONE_LEARN_PHASES_CACHE_H
#define KERNHONE_LEARN_PHASES_CACHE_H

#include "learn/phases/job.h"

struct outcome_key {
    uint64_t halves[2];
};

// False if the outcome must not be kept, since the model is not a file and may change unseen.
bool outcome_cache_key(const struct job *job, struct outcome_key *key);

// Fills in a zeroed outcome.
bool outcome_cache_find(const struct outcome_key *key, struct outcome *outcome);
void outcome_cache_store(const struct outcome_key *key, const struct outcome *outcome);

#endif
