// The policy's walk of one loop's graph. docs/loops.md lists the features and the actions.
#ifndef KERNHONE_LEARN_LOOPS_WALK_H
#define KERNHONE_LEARN_LOOPS_WALK_H

#include "learn/loops/cost.h"

// Below ACTION_APPLY, twice a node's number places it in the current part, and one more than that
// in a new one. The last two are the verdict on the finished plan.
enum { ACTION_APPLY = 2 * MOST_NODES, ACTION_LEAVE, ACTION_COUNT };

struct walk {
    struct estimator estimator;
    struct plan plan;
    struct estimate estimate; // of the plan, with a part for each node that is not yet placed
    float reward;             // the last action's, which may have been in the walk before
    bool is_over, is_applied;
};

// The graph has at least one node, and must outlive the walk. `reward` is kept.
void walk_begin(struct walk *walk, const struct graph *graph);
void walk_allow(const struct walk *walk, bool allowed[ACTION_COUNT]);
// The action is one that is allowed.
void walk_step(struct walk *walk, int action);

// The log of the estimated speed-up, in percent, less the margin that a change must clear.
float walk_gain(const struct walk *walk);

// Appends what a finished walk came to, and why.
void walk_describe(const struct walk *walk, struct text *text);

#endif
