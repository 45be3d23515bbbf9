// Turns a function's equations into vectors.
#ifndef KERNHONE_LEARN_EMBED_SOLVE_EVALUATE_H
#define KERNHONE_LEARN_EMBED_SOLVE_EVALUATE_H

#include "learn/embed/equations.h"
#include "learn/embed/vocabulary.h"

// Writes a row for each instruction, a row for each block, or at the other levels one row: the sum
// of the reachable blocks. It uses up the equations' arcs, whatever the result.
bool evaluate(struct equations *equations, const struct body *body,
              const struct kernhone_vocabulary *vocabulary, enum kernhone_embed_level level,
              double *rows, struct arena *arena, struct error *error);

#endif
