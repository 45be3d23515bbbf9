// Directed graphs with weighted edges, stored as one run of edges for each node. Nothing here
// recurses, so a graph may be as deep as it is large. Functions give false when memory runs out.
#ifndef KERNHONE_LEARN_EMBED_GRAPH_H
#define KERNHONE_LEARN_EMBED_GRAPH_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"

// No node, instruction or block.
#define NONE UINT32_MAX

struct edge {
    uint32_t from, to;
    double weight;
};

// Edges in any order. A zeroed struct is empty. Running out of memory sets `failed`.
struct arcs {
    ARRAY(struct edge) edges;
    bool failed;
};

static inline void arcs_add(struct arcs *arcs, uint32_t from, uint32_t to, double weight) {
    if (arcs->edges.count == arcs->edges.capacity &&
        (arcs->edges.count >= NONE / 2 || !ARRAY_RESERVE(&arcs->edges, 64)))
        arcs->failed = true;
    else
        arcs->edges.items[arcs->edges.count++] = (struct edge){from, to, weight};
}

struct graph {
    uint32_t node_count;
    uint32_t *first; // for each node, and one past the last
    struct edge *edges;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared
#define EACH_EDGE(item, graph, node)                                                               \
    for (struct edge *item = &(graph)->edges[(graph)->first[node]],                                \
                     *item##_end = &(graph)->edges[(graph)->first[(node) + 1]];                    \
         item < item##_end; item++)
// NOLINTEND(bugprone-macro-parentheses)

static inline uint32_t graph_degree(const struct graph *graph, uint32_t node) {
    return graph->first[node + 1] - graph->first[node];
}

// Each node's edges keep their order. The arcs are freed, whatever the result.
bool graph_build(struct graph *graph, uint32_t node_count, struct arcs *arcs, struct arena *arena);

// The strongly connected components, each after all that it has edges to.
struct components {
    uint32_t count;
    uint32_t *first;   // into `members`, for each component and one past the last
    uint32_t *members; // ascending within a component
    uint32_t *of;      // for each node, its component
};

bool graph_components(const struct graph *graph, struct components *components,
                      struct arena *arena);

// An array of `count` numbers that are all NONE.
uint32_t *none_array(struct arena *arena, size_t count);

#endif
