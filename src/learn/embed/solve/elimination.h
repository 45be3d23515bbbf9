// Sparse Gaussian elimination of x = b + C x, done once and then applied to any number of b.
#ifndef KERNHONE_LEARN_EMBED_SOLVE_ELIMINATION_H
#define KERNHONE_LEARN_EMBED_SOLVE_ELIMINATION_H

#include "learn/embed/graph.h"
#include "learn/embed/tile.h"

struct elimination {
    uint32_t size;
    struct pivot *pivots;
    struct edge *factors;
};

enum elimination_result { ELIMINATED, TOO_MUCH_WORK, ELIMINATION_OUT_OF_MEMORY };

// `coefficients` is C; edges between the same nodes add up. `most_work` bounds the multiplications.
// In a singular system, the unknowns that are left free are set to zero.
enum elimination_result elimination_prepare(struct elimination *elimination,
                                            const struct graph *coefficients, uint64_t most_work,
                                            struct arena *arena);

// Spoils `right_side`.
void elimination_solve(const struct elimination *elimination, struct tile *right_side,
                       struct tile *solution);

#endif
