// Sparse Gaussian elimination of x = b + C x, done once and then applied to any number of b.
#ifndef KERNHONE_LEARN_EMBED_SOLVE_ELIMINATION_H
#define KERNHONE_LEARN_EMBED_SOLVE_ELIMINATION_H

#include "learn/embed/graph.h"
#include "learn/embed/tile.h"

struct elimination {
    uint32_t size, rank;
    struct pivot *pivots;
    struct edge *factors;
};

enum elimination_result { ELIMINATED, TOO_MUCH_WORK, ELIMINATION_OUT_OF_MEMORY };

// `coefficients` is C; edges between the same nodes add up. `most_work` bounds the multiplications.
enum elimination_result elimination_prepare(struct elimination *elimination,
                                            const struct graph *coefficients, uint64_t most_work,
                                            struct arena *arena);

// A singular system has size - rank combinations of its equations whose left sides cancel. Gives
// one of them, as a weight for each equation.
void elimination_find_conflict(const struct elimination *elimination, uint32_t which,
                               double *weights);

// Spoils `right_side`. In a singular system, the unknowns that are left free are zero.
void elimination_solve(const struct elimination *elimination, struct tile *right_side,
                       struct tile *solution);

#endif
