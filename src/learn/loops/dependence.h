// Which operations of a loop must stay before which. Legality rests on this alone.
#ifndef KERNHONE_LEARN_LOOPS_DEPENDENCE_H
#define KERNHONE_LEARN_LOOPS_DEPENDENCE_H

#include "learn/loops/body.h"

enum { MOST_CHECKS = 32, UNKNOWN_DISTANCE = -1 };

struct dependences {
    // Each edge leads to an operation of the same or a later iteration.
    bits users[MOST_OPERATIONS];     // by value; a carry uses its `previous`
    bits conflicts[MOST_OPERATIONS]; // through memory
    // For a conflict, the fewest iterations that it spans if it spans any; else 0.
    int8_t distance[MOST_OPERATIONS][MOST_OPERATIONS];
    // For each stream, those that have no edges to it only because a run-time check parts them.
    bits checked[MOST_OPERATIONS];
    int check_count;
};

void dependences_find(struct dependences *dependences, const struct body *body);

// Turns each node's successors into all that it leads to.
void close_transitively(bits *edges, int count);
// From closed edges: the node, and those that are in a cycle with it.
bits cycle_of(const bits *reached, int node);

#endif
