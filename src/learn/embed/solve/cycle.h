// One cycle of the equations, as the system x = b + C x over its members.
#ifndef KERNHONE_LEARN_EMBED_SOLVE_CYCLE_H
#define KERNHONE_LEARN_EMBED_SOLVE_CYCLE_H

#include "base/error.h"
#include "learn/embed/solve/elimination.h"

// A damped system is one where no instruction's coefficients add up to more than this, no helper's
// to more than 1, and helpers use no later helper. Each sweep over it shrinks the error by at least
// this factor, so iteration reaches the last bit in a number of sweeps that has a fixed bound.
#define DAMPING 0.8

struct cycle {
    struct graph coefficients;
    uint32_t instruction_count; // the helpers come after them
    bool is_eliminated;         // otherwise it is solved by iteration
    struct elimination elimination;
    double *conflicts; // if it is singular: orthonormal rows, with a weight for each instruction
};

// Chooses how to solve it, once the coefficients are set. Fails if it is not damped and is too
// tangled to eliminate.
bool cycle_prepare(struct cycle *cycle, bool is_damped, struct arena *arena, struct error *error);

// Spoils `right_side`. A system with no solution gets one of least squares, as in IR2Vec.
void cycle_solve(const struct cycle *cycle, struct tile *right_side, struct tile *solution);

// Solves the transposed system of a damped cycle for one column, in place; it need not be
// prepared. `scratch` has room for as many values.
void cycle_solve_transposed(const struct graph *coefficients, double *values, double *scratch);

#endif
