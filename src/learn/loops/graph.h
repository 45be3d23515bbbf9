// The graph that the policy walks: a loop's dependences, with each cycle merged into one node, and
// each other operation merged with what uses it. So a node is about a statement. A load stays a
// node of its own where merging it would close a cycle, which is the classic node splitting.
#ifndef KERNHONE_LEARN_LOOPS_GRAPH_H
#define KERNHONE_LEARN_LOOPS_GRAPH_H

#include "learn/loops/dependence.h"

enum { MOST_NODES = 16 };

struct node {
    bits operations;
    bits predecessors; // nodes, all with lower numbers
};

struct graph {
    const struct body *body;
    struct dependences dependences;
    bits cycles[MOST_OPERATIONS];       // each operation, with those in a cycle with it
    bits value_cycles[MOST_OPERATIONS]; // the same without memory; empty if it is in none
    // Cheap, and dependent on nothing else. They are in no node: each loop computes its own.
    bits recomputed;
    int order[MOST_OPERATIONS]; // topological, and within a cycle as written
    struct node nodes[MOST_NODES];
    int node_count;
};

// The body must outlive the graph.
void loop_graph_build(struct graph *graph, const struct body *body);

#endif
