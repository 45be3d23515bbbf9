// IR2Vec's reaching definitions, for operands that have no definition earlier in their own block.
#ifndef KERNHONE_LEARN_EMBED_IR2VEC_REACHING_H
#define KERNHONE_LEARN_EMBED_IR2VEC_REACHING_H

#include "learn/embed/equations.h"
#include "learn/embed/ir2vec/writers.h"

// `questions` goes from each root to the instructions that have it as such an operand, ascending.
// Adds their uses, and perhaps helpers, to the equations. Fails if there are too many.
bool reaching_answer(struct equations *equations, const struct body *body,
                     const struct writers *writers, const struct graph *questions, double weight,
                     struct arena *arena, struct error *error);

#endif
