// Right-looking elimination. The next pivot is the one that promises the least fill (Markowitz), so
// chains and nested loops cost as much as they have edges. IR2Vec's systems are not always
// diagonally dominant, so a pivot that is too small gives way to another row of its column.
#include "learn/embed/solve/elimination.h"

#include <math.h>
#include <string.h>

#include "base/map.h"

#define SMALLEST_PIVOT_SHARE 0.1 // of the largest entry in its column
#define NUMERICAL_ZERO 1e-11

enum { MOST_ENTRIES = 1 << 23 };

struct pivot {
    uint32_t row, column;
    uint32_t lower, upper, end; // its runs in the factors
    double inverse;
};

struct entry {
    uint32_t row, column;
    double value;
    struct entry *next_in_row, *next_in_column;
};

// A row or a column. Its list may keep the entries whose other line is done.
struct line {
    struct entry *entries;
    uint32_t count;   // without those
    uint32_t partner; // the column or row that it would be a pivot with
    bool is_done;

    // Of a column: the latest pivot whose row has an entry in it, that entry's factor, and the last
    // row that has had it applied.
    const struct pivot *pivot;
    double factor;
    uint32_t updated_row;
};

struct choice {
    uint64_t cost;
    uint32_t column;
};

struct matrix {
    struct line *rows, *columns;
    struct map entry_at;
    ARRAY(struct choice) heap; // outdated choices are dropped as they surface
    struct arcs factors;
    struct arena arena;
    bool failed;
};

static void add_to_entry(struct matrix *matrix, uint32_t row, uint32_t column, double value) {
    uint64_t key = (uint64_t)row << 32 | column;
    struct entry *entry = map_get(&matrix->entry_at, key);
    if (entry) {
        entry->value += value;
        return;
    }
    if (!(entry = ARENA_NEW(&matrix->arena, struct entry, 1)) ||
        !map_put(&matrix->entry_at, key, entry)) {
        matrix->failed = true;
        return;
    }
    struct line *across = &matrix->rows[row], *down = &matrix->columns[column];
    *entry = (struct entry){row, column, value, across->entries, down->entries};
    across->entries = down->entries = entry;
    across->count++;
    down->count++;
}

static uint64_t cost_of(const struct matrix *matrix, uint32_t column) {
    const struct line *down = &matrix->columns[column];
    return (uint64_t)down->count * matrix->rows[down->partner].count;
}

static bool is_better(struct choice left, struct choice right) {
    return left.cost != right.cost ? left.cost < right.cost : left.column < right.column;
}

static void offer(struct matrix *matrix, uint32_t column) {
    struct choice choice = {cost_of(matrix, column), column};
    if (!ARRAY_PUSH(&matrix->heap, choice)) {
        matrix->failed = true;
        return;
    }
    struct choice *heap = matrix->heap.items;
    size_t at = matrix->heap.count - 1;
    for (; at && is_better(choice, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = choice;
}

static uint32_t take_best_column(struct matrix *matrix) {
    for (;;) {
        struct choice *heap = matrix->heap.items, best = heap[0], last = heap[--matrix->heap.count];
        size_t at = 0, count = matrix->heap.count;
        for (size_t child; (child = 2 * at + 1) < count; at = child) {
            if (child + 1 < count && is_better(heap[child + 1], heap[child])) child++;
            if (!is_better(heap[child], last)) break;
            heap[at] = heap[child];
        }
        heap[at] = last;
        if (!matrix->columns[best.column].is_done && best.cost == cost_of(matrix, best.column))
            return best.column;
    }
}

// Of the entries that are large enough: the partner's, else the one with the shortest row. NULL if
// the column has become zero.
static const struct entry *choose_entry(const struct matrix *matrix, uint32_t column) {
    const struct line *down = &matrix->columns[column];
    double largest = 0;
    for (const struct entry *entry = down->entries; entry; entry = entry->next_in_column)
        if (!matrix->rows[entry->row].is_done) largest = fmax(largest, fabs(entry->value));
    if (largest < NUMERICAL_ZERO) return NULL;

    const struct entry *best = NULL;
    for (const struct entry *entry = down->entries; entry; entry = entry->next_in_column) {
        const struct line *across = &matrix->rows[entry->row];
        if (across->is_done || fabs(entry->value) < SMALLEST_PIVOT_SHARE * largest) continue;
        if (entry->row == down->partner) return entry;
        if (!best || across->count < matrix->rows[best->row].count) best = entry;
    }
    return best;
}

// Takes the entry's row and column out of the matrix, and lists them as factors.
static struct pivot take_pivot(struct matrix *matrix, const struct entry *chosen) {
    struct pivot pivot = {
        .row = chosen->row, .column = chosen->column, .inverse = 1 / chosen->value};
    struct line *across = &matrix->rows[pivot.row], *down = &matrix->columns[pivot.column];
    across->is_done = true;
    matrix->columns[across->partner].partner = down->partner;
    matrix->rows[down->partner].partner = across->partner;

    pivot.lower = (uint32_t)matrix->factors.edges.count;
    for (const struct entry *entry = down->entries; entry; entry = entry->next_in_column) {
        if (matrix->rows[entry->row].is_done) continue;
        matrix->rows[entry->row].count--;
        arcs_add(&matrix->factors, pivot.row, entry->row, -entry->value * pivot.inverse);
    }
    pivot.upper = (uint32_t)matrix->factors.edges.count;
    for (const struct entry *entry = across->entries; entry; entry = entry->next_in_row) {
        if (matrix->columns[entry->column].is_done) continue;
        matrix->columns[entry->column].count--;
        arcs_add(&matrix->factors, pivot.row, entry->column, -entry->value);
    }
    pivot.end = (uint32_t)matrix->factors.edges.count;
    if (across->partner != pivot.column) offer(matrix, across->partner);
    return pivot;
}

// A row that is not much longer than the pivot's is walked, which is far cheaper than looking each
// entry up. A long one is not, or a value that thousands use would be walked for each of them.
static void update_row(struct matrix *matrix, const struct pivot *pivot, const struct edge *lower) {
    uint32_t missing = pivot->end - pivot->upper;
    if (matrix->rows[lower->to].count < 4 * missing) {
        for (struct entry **link = &matrix->rows[lower->to].entries, *entry; (entry = *link);) {
            struct line *down = &matrix->columns[entry->column];
            if (down->is_done) {
                *link = entry->next_in_row;
                continue;
            }
            link = &entry->next_in_row;
            if (down->pivot != pivot) continue;
            entry->value -= lower->weight * down->factor;
            down->updated_row = lower->to;
            missing--;
        }
    }
    const struct edge *factors = matrix->factors.edges.items;
    for (const struct edge *upper = &factors[pivot->upper]; missing && upper < &factors[pivot->end];
         upper++)
        if (matrix->columns[upper->to].updated_row != lower->to)
            add_to_entry(matrix, lower->to, upper->to, -lower->weight * upper->weight);
}

static void update_rest(struct matrix *matrix, const struct pivot *pivot) {
    const struct edge *factors = matrix->factors.edges.items;
    for (uint32_t upper = pivot->upper; upper < pivot->end; upper++) {
        struct line *down = &matrix->columns[factors[upper].to];
        down->pivot = pivot;
        down->factor = factors[upper].weight;
        down->updated_row = NONE;
    }
    for (uint32_t lower = pivot->lower; lower < pivot->upper; lower++)
        update_row(matrix, pivot, &factors[lower]);
    for (uint32_t lower = pivot->lower; lower < pivot->upper; lower++)
        offer(matrix, matrix->rows[factors[lower].to].partner);
    for (uint32_t upper = pivot->upper; upper < pivot->end; upper++)
        offer(matrix, factors[upper].to);
}

static enum elimination_result eliminate(struct matrix *matrix, const struct graph *coefficients,
                                         uint64_t most_work, struct elimination *elimination) {
    uint32_t size = coefficients->node_count;
    for (uint32_t node = 0; node < size; node++) {
        matrix->rows[node].partner = matrix->columns[node].partner = node;
        add_to_entry(matrix, node, node, 1);
        EACH_EDGE (edge, coefficients, node) add_to_entry(matrix, node, edge->to, -edge->weight);
    }
    for (uint32_t node = 0; node < size; node++) offer(matrix, node);

    uint64_t work = 0;
    for (uint32_t left = size; left && !matrix->failed; left--) {
        uint32_t column = take_best_column(matrix);
        const struct entry *chosen = choose_entry(matrix, column);
        matrix->columns[column].is_done = true;
        if (!chosen) continue;
        struct pivot *pivot = &elimination->pivots[elimination->rank++];
        *pivot = take_pivot(matrix, chosen);
        uint64_t step = (uint64_t)(pivot->upper - pivot->lower) * (pivot->end - pivot->upper);
        work += step;
        // This was the cheapest pivot, and it leaves a dense block of about its own size.
        double foreseen = (double)step * sqrt((double)step) / 3;
        if ((double)work + foreseen > (double)most_work ||
            matrix->entry_at.count + step > MOST_ENTRIES)
            return TOO_MUCH_WORK;
        matrix->failed |= matrix->factors.failed;
        if (!matrix->failed) update_rest(matrix, pivot);
    }
    return matrix->failed ? ELIMINATION_OUT_OF_MEMORY : ELIMINATED;
}

enum elimination_result elimination_prepare(struct elimination *elimination,
                                            const struct graph *coefficients, uint64_t most_work,
                                            struct arena *arena) {
    struct matrix matrix = {0};
    *elimination = (struct elimination){.size = coefficients->node_count};
    elimination->pivots = ARENA_NEW(arena, struct pivot, elimination->size);
    matrix.rows = ARENA_NEW(&matrix.arena, struct line, elimination->size);
    matrix.columns = ARENA_NEW(&matrix.arena, struct line, elimination->size);

    enum elimination_result result = ELIMINATION_OUT_OF_MEMORY;
    if (elimination->pivots && matrix.rows && matrix.columns)
        result = eliminate(&matrix, coefficients, most_work, elimination);
    if (result == ELIMINATED &&
        !(elimination->factors = arena_copy(arena, matrix.factors.edges.items,
                                            matrix.factors.edges.count * sizeof(struct edge))))
        result = ELIMINATION_OUT_OF_MEMORY;
    ARRAY_FREE(&matrix.factors.edges);
    ARRAY_FREE(&matrix.heap);
    map_free(&matrix.entry_at);
    arena_release(&matrix.arena);
    return result;
}

WIDE_VECTORS static void substitute(const struct elimination *elimination, struct tile *right_side,
                                    struct tile *solution) {
    const struct edge *factors = elimination->factors;
    for (uint32_t step = 0; step < elimination->rank; step++) {
        const struct pivot *pivot = &elimination->pivots[step];
        for (uint32_t at = pivot->lower; at < pivot->upper; at++)
            tile_add(&right_side[factors[at].to], factors[at].weight, &right_side[pivot->row]);
    }
    if (elimination->rank < elimination->size)
        memset(solution, 0, elimination->size * sizeof *solution);
    for (uint32_t step = elimination->rank; step--;) {
        const struct pivot *pivot = &elimination->pivots[step];
        struct tile sum;
        tile_set(&sum, pivot->inverse, &right_side[pivot->row]);
        for (uint32_t at = pivot->upper; at < pivot->end; at++)
            tile_add(&sum, pivot->inverse * factors[at].weight, &solution[factors[at].to]);
        tile_set(&solution[pivot->column], 1, &sum);
    }
}

void elimination_find_conflict(const struct elimination *elimination, uint32_t which,
                               double *weights) {
    for (uint32_t row = 0; row < elimination->size; row++) weights[row] = 1;
    for (uint32_t step = 0; step < elimination->rank; step++)
        weights[elimination->pivots[step].row] = 0;
    // Of the rows that never became a pivot's, keep one; then undo what was added to it.
    for (uint32_t row = 0, seen = 0; row < elimination->size; row++)
        if (weights[row] != 0 && seen++ != which) weights[row] = 0;
    for (uint32_t step = elimination->rank; step--;) {
        const struct pivot *pivot = &elimination->pivots[step];
        for (const struct edge *factor = &elimination->factors[pivot->lower];
             factor < &elimination->factors[pivot->upper]; factor++)
            weights[pivot->row] += factor->weight * weights[factor->to];
    }
}

void elimination_solve(const struct elimination *elimination, struct tile *right_side,
                       struct tile *solution) {
    substitute(elimination, right_side, solution);
}
