// Asks a model which action to try next. docs/phases.md lists the features.
#ifndef KERNHONE_LEARN_PHASES_POLICY_H
#define KERNHONE_LEARN_PHASES_POLICY_H

#include "kernhone/bridge.h"
#include "learn/phases/candidate.h"

struct policy {
    struct kernhone_bridge *bridge; // NULL to choose at random
    uint64_t random;
};

// What has been learned about this module so far.
struct history {
    bool tried[MOST_ACTIONS];
    float gains[MOST_ACTIONS]; // of those tried, in percent; negative for a loss
    float reward;              // the last action's gain if it was kept, else 0
};

bool policy_open(struct policy *policy, const struct job *job, struct error *error);
void policy_close(struct policy *policy);

// At least one action is allowed. If all of those are in the reserve, no model is asked.
bool policy_choose(struct policy *policy, const struct job *job, enum goal goal,
                   const struct candidate *best, const struct history *history, const bool *allowed,
                   size_t *action, struct error *error);

#endif
