#include "learn/embed/solve/cycle.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MOST_SWEEPS = 200, // DAMPING to this power is far below a double's precision
    // Past this many multiplications for each edge, iteration is the cheaper way.
    WORK_PER_EDGE = 4,
    MOST_WORK = 1 << 30,
};

static uint32_t conflict_count(const struct cycle *cycle) {
    return cycle->elimination.size - cycle->elimination.rank;
}

static double dot(const double *left, const double *right, uint32_t count) {
    double sum = 0;
    for (uint32_t at = 0; at < count; at++) sum += left[at] * right[at];
    return sum;
}

// IR2Vec's systems are singular more often than one might think: six stores to a variable in one
// loop, each reached by the other five, are enough.
static enum elimination_result find_conflicts(struct cycle *cycle, struct arena *arena) {
    uint32_t count = conflict_count(cycle), size = cycle->elimination.size;
    if (!count) return ELIMINATED;
    if ((double)count * count * size > MOST_WORK) return TOO_MUCH_WORK;
    if (!(cycle->conflicts = ARENA_NEW(arena, double, (size_t)count *size)))
        return ELIMINATION_OUT_OF_MEMORY;
    for (uint32_t which = 0; which < count; which++) {
        double *row = cycle->conflicts + (size_t)which * size;
        elimination_find_conflict(&cycle->elimination, which, row);
        for (const double *earlier = cycle->conflicts; earlier < row; earlier += size) {
            double overlap = dot(row, earlier, cycle->instruction_count);
            for (uint32_t at = 0; at < size; at++) row[at] -= overlap * earlier[at];
        }
        double length = sqrt(dot(row, row, cycle->instruction_count));
        for (uint32_t at = 0; length > 0 && at < size; at++) row[at] /= length;
    }
    return ELIMINATED;
}

// Makes the smallest change to the right side that lets the system have a solution.
static void remove_conflicts(const struct cycle *cycle, struct tile *right_side) {
    for (uint32_t which = 0; which < conflict_count(cycle); which++) {
        const double *row = cycle->conflicts + (size_t)which * cycle->elimination.size;
        struct tile excess = {0};
        for (uint32_t at = 0; at < cycle->instruction_count; at++)
            tile_add(&excess, row[at], &right_side[at]);
        for (uint32_t at = 0; at < cycle->instruction_count; at++)
            tile_add(&right_side[at], -row[at], &excess);
    }
}

bool cycle_prepare(struct cycle *cycle, bool is_damped, struct arena *arena, struct error *error) {
    uint32_t size = cycle->coefficients.node_count;
    uint64_t most_work =
        is_damped ? WORK_PER_EDGE * (uint64_t)cycle->coefficients.first[size] : MOST_WORK;
    enum elimination_result result =
        elimination_prepare(&cycle->elimination, &cycle->coefficients, most_work, arena);
    if (result == ELIMINATED) result = find_conflicts(cycle, arena);
    cycle->is_eliminated = result == ELIMINATED;
    if (result == ELIMINATION_OUT_OF_MEMORY) return FAIL_NO_MEMORY(error);
    return cycle->is_eliminated || is_damped ||
           FAIL(error,
                "a cycle of %u values is too tangled to solve by IR2Vec's rules. The default "
                "dialect has no such limit",
                size);
}

// Gauss-Seidel. Rounding can leave it stepping between neighbours, so it stops a few bits early.
WIDE_VECTORS static void iterate(const struct graph *coefficients, const struct tile *right_side,
                                 struct tile *solution) {
    memcpy(solution, right_side, coefficients->node_count * sizeof *solution);
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        struct tile change = {0}, size = {0};
        for (uint32_t node = 0; node < coefficients->node_count; node++) {
            struct tile sum;
            tile_set(&sum, 1, &right_side[node]);
            EACH_EDGE (edge, coefficients, node) tile_add(&sum, edge->weight, &solution[edge->to]);
            for (size_t column = 0; column < TILE_WIDTH; column++) {
                double step = fabs(sum.at[column] - solution[node].at[column]);
                double value = fabs(sum.at[column]);
                change.at[column] = step > change.at[column] ? step : change.at[column];
                size.at[column] = value > size.at[column] ? value : size.at[column];
            }
            tile_set(&solution[node], 1, &sum);
        }
        bool moved = false;
        for (size_t column = 0; column < TILE_WIDTH; column++)
            moved |= change.at[column] > 4 * DBL_EPSILON * size.at[column];
        if (!moved) return;
    }
}

void cycle_solve(const struct cycle *cycle, struct tile *right_side, struct tile *solution) {
    if (!cycle->is_eliminated) {
        iterate(&cycle->coefficients, right_side, solution);
        return;
    }
    remove_conflicts(cycle, right_side);
    elimination_solve(&cycle->elimination, right_side, solution);
}

// Each node keeps what has come to it, and hands its coefficients' share of that on, until nothing
// that matters is on its way.
void cycle_solve_transposed(const struct graph *coefficients, double *values, double *scratch) {
    uint32_t size = coefficients->node_count;
    double *arriving = memcpy(scratch, values, size * sizeof *values);
    memset(values, 0, size * sizeof *values);
    bool moved = true;
    for (int sweep = 0; sweep < MOST_SWEEPS && moved; sweep++) {
        moved = false;
        for (uint32_t node = size; node--;) {
            double amount = arriving[node];
            if (fabs(amount) <= DBL_EPSILON / 4 * fmax(fabs(values[node]), 1)) continue;
            moved = true;
            arriving[node] = 0;
            values[node] += amount;
            EACH_EDGE (edge, coefficients, node) arriving[edge->to] += edge->weight * amount;
        }
    }
}
