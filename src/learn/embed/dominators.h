// The dominator tree of a control-flow graph whose entry is node 0.
#ifndef KERNHONE_LEARN_EMBED_DOMINATORS_H
#define KERNHONE_LEARN_EMBED_DOMINATORS_H

#include "learn/embed/graph.h"

// Reachable blocks are ranked in a preorder of the tree, so a block dominates exactly the ranks
// from its own up to its `end`. Everything here is in ranks.
struct dominators {
    uint32_t count;            // of reachable blocks
    uint32_t *rank_of;         // for each block; NONE if it is unreachable
    uint32_t *block_at;        // for each rank
    uint32_t *end;             // for each rank
    struct graph predecessors; // ascending
    struct graph frontiers;
};

// False when memory runs out.
bool dominators_find(struct dominators *dominators, const struct graph *successors,
                     struct arena *arena);

#endif
