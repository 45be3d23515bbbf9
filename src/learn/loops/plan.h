// A walk of the graph, and the loops that it stands for. Each new loop is called a part.
#ifndef KERNHONE_LEARN_LOOPS_PLAN_H
#define KERNHONE_LEARN_LOOPS_PLAN_H

#include "base/text.h"
#include "learn/loops/graph.h"

// A zeroed struct is a walk that has not begun.
struct plan {
    int nodes[MOST_NODES]; // in the order in which they will run
    int ends[MOST_NODES];  // of each part, in `nodes`
    int node_count, part_count;
    bits placed;
};

// What one iteration of a part does.
struct part {
    int steps[MOST_OPERATIONS]; // operations, each after its inputs
    int step_count;
    bits computed;
    bits fetched; // from the buffer that an earlier part filled
    bits saved;   // to a buffer, for a later part
};

// The nodes that may come next.
bits plan_ready(const struct plan *plan, const struct graph *graph);
// The node is ready. The first one always starts a part.
void plan_place(struct plan *plan, int node, bool starts_part);
// Gives each node that is left a part of its own.
void plan_complete(struct plan *plan, const struct graph *graph);

bits plan_nodes_of_part(const struct plan *plan, int number);
void plan_schedule(const struct plan *plan, const struct graph *graph, int number,
                   struct part *part);

// The whole loop as one part, in the order in which it was written.
void part_as_written(const struct body *body, struct part *part);

// Appends such as "S2,S1|S3".
void plan_describe(const struct plan *plan, struct text *text);

#endif
