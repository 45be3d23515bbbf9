// A function's encoding as linear equations, one for each node:
//
//     E(node) = sum of weight * V[entity] over its terms + sum of weight * E(other) over its uses
//
// The first nodes are the instructions. The rest are helpers, which have no terms and stand for a
// sum or a mean that many instructions share; a helper uses only nodes with lower numbers.
// A dialect is a way to write these equations; evaluate.c solves them.
#ifndef KERNHONE_LEARN_EMBED_EQUATIONS_H
#define KERNHONE_LEARN_EMBED_EQUATIONS_H

#include "base/error.h"
#include "kernhone/embed.h"
#include "learn/embed/body.h"
#include "learn/embed/graph.h"

// Starts zeroed.
struct equations {
    uint32_t instruction_count, node_count;
    struct arcs terms; // from an instruction to an entity: its opcode, its type, then the rest
    struct arcs uses;
    bool *left_out; // NULL, or for each instruction whether its block's vector goes without it
    bool truncates; // whether cycles are solved with IR2Vec's rounding
};

struct encoding {
    struct kernhone_embed_weights weights;
    bool follows_flow;
};

// These may edit the body. They are in default/ and ir2vec/.
bool default_equations(struct equations *equations, struct body *body,
                       const struct encoding *encoding, struct arena *arena, struct error *error);
bool ir2vec_equations(struct equations *equations, struct body *body,
                      const struct encoding *encoding, struct arena *arena, struct error *error);

#endif
