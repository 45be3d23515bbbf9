#include "learn/phases/policy.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"

#define RANDOM_RUNNER "random:"

bool policy_open(struct policy *policy, const struct job *job, struct error *error) {
    *policy = (struct policy){0};
    if (starts_with(job->runner, RANDOM_RUNNER)) {
        // Each module gets a sequence of its own, or one lucky order would serve them all.
        const struct text *module = job->source.length ? &job->source : &job->plain;
        policy->random = hash_bytes(hash_string(0, job->runner), module->bytes, module->length);
        return true;
    }
    struct kernhone_error fault;
    policy->bridge = kernhone_bridge__open(job->runner, &fault);
    return policy->bridge || FAIL(error, "%s", fault.message);
}

void policy_close(struct policy *policy) {
    kernhone_bridge__close(policy->bridge);
}

static size_t choose_at_random(struct policy *policy, const bool *allowed, size_t count) {
    for (;;) {
        uint64_t last = policy->random;
        policy->random = hash_bytes(1, &last, sizeof last);
        if (allowed[policy->random % count]) return policy->random % count;
    }
}

static void put_program(struct kernhone_bridge *bridge, const struct job *job, enum goal goal,
                        const struct candidate *best) {
    const struct footprint *footprint = &best->measure.footprint;
    enum { FACTS = 4 };
    float context[FACTS + GOAL_COUNT + FAMILY_COUNT] = {
        log1pf((float)footprint->bytes),
        log1pf((float)footprint->unwind),
        log1pf(best->portrait.length),
        log1pf(best->portrait.functions),
    };
    context[FACTS + goal] = context[FACTS + GOAL_COUNT + job->family] = 1;
    kernhone_bridge__put(bridge, "embedding", KERNHONE_FLOAT32, best->portrait.embedding,
                         EMBEDDING_SIZE);
    kernhone_bridge__put(bridge, "context", KERNHONE_FLOAT32, context, COUNT_OF(context));
}

bool policy_choose(struct policy *policy, const struct job *job, enum goal goal,
                   const struct candidate *best, const struct history *history, const bool *allowed,
                   size_t *action, struct error *error) {
    struct kernhone_bridge *bridge = policy->bridge;
    size_t count = job->table->modelled;
    *action = 0;
    while (!allowed[*action]) ++*action;
    if (*action >= count) return true;
    if (!bridge) {
        *action = choose_at_random(policy, allowed, count);
        return true;
    }
    put_program(bridge, job, goal, best);
    kernhone_bridge__put(bridge, "tried", KERNHONE_BOOL, history->tried, count);
    kernhone_bridge__put(bridge, "gains", KERNHONE_FLOAT32, history->gains, count);
    kernhone_bridge__put(bridge, "allowed", KERNHONE_BOOL, allowed, count);
    kernhone_bridge__put(bridge, "reward", KERNHONE_FLOAT32, &history->reward, 1);
    struct kernhone_error fault;
    return kernhone_bridge__choose(bridge, NULL, count, allowed, action, NULL, &fault) ||
           FAIL(error, "%s", fault.message);
}
