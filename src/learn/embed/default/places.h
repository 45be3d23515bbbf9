// Sorts a function's memory accesses by the place that they touch. An address is followed through
// getelementptr and casts to its base, and each base is one place. All pointers that are loaded
// from one place point to one other place, so `p[i]` is a place even where `p` lives in memory.
#ifndef KERNHONE_LEARN_EMBED_DEFAULT_PLACES_H
#define KERNHONE_LEARN_EMBED_DEFAULT_PLACES_H

#include "learn/embed/body.h"
#include "learn/embed/dominators.h"

struct places {
    struct graph accesses; // from a place to instructions, by their block's rank, then in order
    bool *overwrites;      // for each instruction: a store to the base itself, which reads nothing
};

// False when memory runs out.
bool places_find(struct places *places, const struct body *body,
                 const struct dominators *dominators, struct arena *arena);

#endif
