// Estimates the cycles that one iteration takes, as written or under a plan. This is the reward.
// It counts vectorisation, by the lanes that each part will get, and locality: the bytes that a
// part is first to touch, the accesses that parts repeat, and the buffers between them.
#ifndef KERNHONE_LEARN_LOOPS_COST_H
#define KERNHONE_LEARN_LOOPS_COST_H

#include "learn/loops/plan.h"

struct part_cost {
    float cycles;
    float latency; // the cycles that its slowest recurrence needs
    int lanes;     // 1 if it is expected to stay scalar
};

struct estimator {
    const struct graph *graph;
    // Of the cycle that each operation is in, per iteration: in a part, and as written.
    float latencies[2][MOST_OPERATIONS];
    struct part_cost plain;
};

struct estimate {
    float cycles;
    struct part_cost parts[MOST_NODES];
};

// The graph must outlive the estimator.
void estimator_prepare(struct estimator *estimator, const struct graph *graph);
// The plan is complete.
void estimate_plan(const struct estimator *estimator, const struct plan *plan,
                   struct estimate *estimate);

#endif
