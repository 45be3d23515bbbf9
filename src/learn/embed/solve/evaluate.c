// There are two ways through the equations. Forwards, definitions first, each node gets its whole
// vector. Backwards, each node gets one number, its share in the function's sum; the shares of the
// entities follow, and the vocabulary is touched once, at the end. That is hundreds of times less
// arithmetic, so a sum goes backwards as far as it can. It must stop at a cycle that IR2Vec
// truncates, which is not linear; that cycle and all that it uses go forwards.
#include "learn/embed/solve/evaluate.h"

#include <math.h>
#include <string.h>

#include "learn/embed/solve/cycle.h"

struct evaluation {
    const struct equations *equations;
    const struct body *body;
    struct graph terms, uses;
    struct components components;
    struct arena *arena;

    struct cycle **cycles; // for each component; NULL if it is no cycle
    uint32_t *position;    // for each node, among its component's members
    uint32_t largest_cycle;

    double *shares; // for each node
    double entity_shares[ENTITY_COUNT];

    uint32_t *forward, forward_count; // components, definitions first
    uint32_t *slot;                   // for each of their nodes, in `values`; NONE for the rest
    struct tile *values, *right_side;
};

static uint32_t size_of(const struct evaluation *evaluation, uint32_t component) {
    return evaluation->components.first[component + 1] - evaluation->components.first[component];
}

static const uint32_t *members_of(const struct evaluation *evaluation, uint32_t component) {
    return &evaluation->components.members[evaluation->components.first[component]];
}

static bool stays_inside(const struct evaluation *evaluation, const struct edge *edge) {
    return evaluation->components.of[edge->from] == evaluation->components.of[edge->to];
}

static bool is_helper(const struct evaluation *evaluation, uint32_t node) {
    return node >= evaluation->equations->instruction_count;
}

static bool is_counted(const struct evaluation *evaluation, uint32_t instruction) {
    return !evaluation->equations->left_out || !evaluation->equations->left_out[instruction];
}

// IR2Vec's (int)(value * 10) / 10.0, with what x86 gives when that overflows.
static inline double truncate_to_tenths(double value) {
    double scaled = value * 10;
    return trunc(fabs(scaled) < 2147483648.0 ? scaled : -2147483648.0) / 10;
}

// IR2Vec drops the use that a lone instruction makes of itself.
static bool is_cycle(const struct evaluation *evaluation, uint32_t component) {
    if (size_of(evaluation, component) > 1) return true;
    if (evaluation->equations->truncates) return false;
    EACH_EDGE (edge, &evaluation->uses, members_of(evaluation, component)[0])
        if (edge->to == edge->from) return true;
    return false;
}

static double row_sum(const struct graph *coefficients, uint32_t row) {
    double sum = 0;
    EACH_EDGE (edge, coefficients, row) sum += fabs(edge->weight);
    return sum;
}

// It changes nothing unless the argument weight is above its default.
static void damp_row(struct graph *coefficients, uint32_t row) {
    double sum = row_sum(coefficients, row);
    if (sum <= DAMPING * (1 + 1e-9)) return;
    EACH_EDGE (edge, coefficients, row) edge->weight *= DAMPING / sum;
}

// IR2Vec counts a definition once, however often it is used, and truncates its matrix's entries.
static void truncate_row(struct graph *coefficients, uint32_t row, uint32_t *used_by) {
    EACH_EDGE (edge, coefficients, row) {
        double identity = edge->to == row;
        bool is_repeat = used_by[edge->to] == row;
        edge->weight = is_repeat ? 0 : identity - truncate_to_tenths(identity - edge->weight);
        used_by[edge->to] = row;
    }
}

static bool build_cycle(struct evaluation *evaluation, uint32_t component) {
    uint32_t size = size_of(evaluation, component);
    const uint32_t *members = members_of(evaluation, component);
    struct cycle *cycle = ARENA_NEW(evaluation->arena, struct cycle, 1);
    uint32_t *used_by = none_array(evaluation->arena, size);
    if (!cycle || !used_by) return false;
    evaluation->cycles[component] = cycle;
    if (size > evaluation->largest_cycle) evaluation->largest_cycle = size;

    struct arcs arcs = {0};
    for (uint32_t row = 0; row < size; row++) evaluation->position[members[row]] = row;
    for (uint32_t row = 0; row < size; row++)
        EACH_EDGE (edge, &evaluation->uses, members[row])
            if (stays_inside(evaluation, edge))
                arcs_add(&arcs, row, evaluation->position[edge->to], edge->weight);
    if (!graph_build(&cycle->coefficients, size, &arcs, evaluation->arena)) return false;
    for (uint32_t row = 0; row < size && !is_helper(evaluation, members[row]); row++) {
        cycle->instruction_count++;
        if (evaluation->equations->truncates)
            truncate_row(&cycle->coefficients, row, used_by);
        else
            damp_row(&cycle->coefficients, row);
    }
    return true;
}

static bool is_damped(const struct cycle *cycle) {
    for (uint32_t row = 0; row < cycle->coefficients.node_count; row++) {
        double most = row < cycle->instruction_count ? DAMPING : 1;
        if (row_sum(&cycle->coefficients, row) > most * (1 + 1e-6)) return false;
    }
    return true;
}

static bool find_cycles(struct evaluation *evaluation) {
    if (!graph_components(&evaluation->uses, &evaluation->components, evaluation->arena))
        return false;
    evaluation->cycles = ARENA_NEW(evaluation->arena, struct cycle *, evaluation->components.count);
    evaluation->position = ARENA_NEW(evaluation->arena, uint32_t, evaluation->uses.node_count);
    if (!evaluation->cycles || !evaluation->position) return false;
    for (uint32_t component = 0; component < evaluation->components.count; component++)
        if (is_cycle(evaluation, component) && !build_cycle(evaluation, component)) return false;
    return true;
}

// Gives the component's members their whole shares, and hands those on to what they use.
static void pass_shares(struct evaluation *evaluation, uint32_t component, double *scratch) {
    uint32_t size = size_of(evaluation, component);
    const uint32_t *members = members_of(evaluation, component);
    double *shares = evaluation->shares;
    if (evaluation->cycles[component]) {
        for (uint32_t at = 0; at < size; at++) scratch[at] = shares[members[at]];
        cycle_solve_transposed(&evaluation->cycles[component]->coefficients, scratch,
                               scratch + size);
        for (uint32_t at = 0; at < size; at++) shares[members[at]] = scratch[at];
    }
    for (uint32_t at = 0; at < size; at++) {
        double share = shares[members[at]];
        EACH_EDGE (term, &evaluation->terms, members[at])
            evaluation->entity_shares[term->to] += share * term->weight;
        EACH_EDGE (edge, &evaluation->uses, members[at])
            if (!stays_inside(evaluation, edge)) shares[edge->to] += share * edge->weight;
    }
}

// Marks in `goes_forward` the components that it leaves to the other way.
static bool go_backwards(struct evaluation *evaluation, bool *goes_forward) {
    evaluation->shares = ARENA_NEW(evaluation->arena, double, evaluation->uses.node_count);
    double *scratch = ARENA_NEW(evaluation->arena, double, 2 * (size_t)evaluation->largest_cycle);
    if (!evaluation->shares || !scratch) return false;
    for (uint32_t at = 0; at < evaluation->equations->instruction_count; at++)
        evaluation->shares[at] =
            is_counted(evaluation, at) && body_is_reachable(evaluation->body, at);

    for (uint32_t component = evaluation->components.count; component--;) {
        goes_forward[component] |=
            evaluation->equations->truncates && evaluation->cycles[component];
        if (!goes_forward[component]) {
            pass_shares(evaluation, component, scratch);
            continue;
        }
        for (uint32_t at = 0; at < size_of(evaluation, component); at++)
            EACH_EDGE (edge, &evaluation->uses, members_of(evaluation, component)[at])
                goes_forward[evaluation->components.of[edge->to]] = true;
    }
    return true;
}

static bool plan_forwards(struct evaluation *evaluation, const bool *goes_forward,
                          struct error *error) {
    struct arena *arena = evaluation->arena;
    evaluation->forward = ARENA_NEW(arena, uint32_t, evaluation->components.count);
    evaluation->slot = none_array(arena, evaluation->uses.node_count);
    if (!evaluation->forward || !evaluation->slot) return FAIL_NO_MEMORY(error);
    uint32_t slot_count = 0;
    for (uint32_t component = 0; component < evaluation->components.count; component++) {
        if (!goes_forward[component]) continue;
        evaluation->forward[evaluation->forward_count++] = component;
        for (uint32_t at = 0; at < size_of(evaluation, component); at++)
            evaluation->slot[members_of(evaluation, component)[at]] = slot_count++;
        struct cycle *cycle = evaluation->cycles[component];
        if (cycle && !cycle_prepare(cycle, is_damped(cycle), arena, error)) return false;
    }
    evaluation->values = ARENA_NEW(arena, struct tile, slot_count);
    evaluation->right_side =
        ARENA_NEW(arena, struct tile, slot_count ? evaluation->largest_cycle : 0);
    return (evaluation->values && evaluation->right_side) || FAIL_NO_MEMORY(error);
}

TILE_INLINE void truncate_tile(struct tile *tile) {
    for (size_t column = 0; column < TILE_WIDTH; column++)
        tile->at[column] = truncate_to_tenths(tile->at[column]);
}

// All of a node's vector but what its own component gives it.
TILE_INLINE void add_known_parts(const struct evaluation *evaluation, uint32_t node,
                                 const struct tile *entities, bool truncates, struct tile *sum) {
    uint32_t count = 0;
    EACH_EDGE (term, &evaluation->terms, node) {
        tile_add(sum, term->weight, &entities[term->to]);
        if (truncates && ++count == 2) truncate_tile(sum); // after the opcode and the type
    }
    EACH_EDGE (edge, &evaluation->uses, node)
        if (!stays_inside(evaluation, edge))
            tile_add(sum, edge->weight, &evaluation->values[evaluation->slot[edge->to]]);
}

// IR2Vec truncates all that an instruction gets from outside the cycle, and a helper inside may
// carry some of that. Meanwhile each helper's slot holds that part of its sum.
WIDE_VECTORS static void set_truncated_right_side(struct evaluation *evaluation, uint32_t component,
                                                  const struct tile *entities) {
    uint32_t size = size_of(evaluation, component);
    uint32_t first_helper = evaluation->cycles[component]->instruction_count;
    const uint32_t *members = members_of(evaluation, component);
    for (uint32_t step = 0; step < size; step++) {
        uint32_t row = (first_helper + step) % size, node = members[row];
        struct tile sum = {0};
        add_known_parts(evaluation, node, entities, true, &sum);
        EACH_EDGE (edge, &evaluation->uses, node)
            if (is_helper(evaluation, edge->to) && stays_inside(evaluation, edge))
                tile_add(&sum, edge->weight, &evaluation->values[evaluation->slot[edge->to]]);
        if (row >= first_helper) {
            evaluation->values[evaluation->slot[node]] = sum;
            sum = (struct tile){0};
        }
        truncate_tile(&sum);
        evaluation->right_side[row] = sum;
    }
}

// The solution gave each helper only the part of its sum that is from inside the cycle.
WIDE_VECTORS static void sum_helpers(struct evaluation *evaluation, uint32_t component) {
    for (uint32_t row = 0; row < size_of(evaluation, component); row++) {
        uint32_t node = members_of(evaluation, component)[row];
        if (!is_helper(evaluation, node)) continue;
        struct tile sum = {0};
        EACH_EDGE (edge, &evaluation->uses, node)
            tile_add(&sum, edge->weight, &evaluation->values[evaluation->slot[edge->to]]);
        evaluation->values[evaluation->slot[node]] = sum;
    }
}

WIDE_VECTORS static void go_forwards(struct evaluation *evaluation, const struct tile *entities) {
    for (uint32_t at = 0; at < evaluation->forward_count; at++) {
        uint32_t component = evaluation->forward[at];
        const uint32_t *members = members_of(evaluation, component);
        const struct cycle *cycle = evaluation->cycles[component];
        struct tile *values = &evaluation->values[evaluation->slot[members[0]]];
        if (cycle && evaluation->equations->truncates) {
            set_truncated_right_side(evaluation, component, entities);
            cycle_solve(cycle, evaluation->right_side, values);
            sum_helpers(evaluation, component);
            continue;
        }
        for (uint32_t row = 0; row < size_of(evaluation, component); row++) {
            struct tile sum = {0};
            add_known_parts(evaluation, members[row], entities, false, &sum);
            tile_set(cycle ? &evaluation->right_side[row] : values, 1, &sum);
        }
        if (cycle) cycle_solve(cycle, evaluation->right_side, values);
    }
}

WIDE_VECTORS static struct tile sum_function(const struct evaluation *evaluation,
                                             const struct tile *entities) {
    struct tile sum = {0};
    for (size_t entity = 0; entity < ENTITY_COUNT; entity++)
        if (evaluation->entity_shares[entity] != 0)
            tile_add(&sum, evaluation->entity_shares[entity], &entities[entity]);
    for (uint32_t at = 0; at < evaluation->forward_count; at++)
        for (uint32_t row = 0; row < size_of(evaluation, evaluation->forward[at]); row++) {
            uint32_t node = members_of(evaluation, evaluation->forward[at])[row];
            if (evaluation->shares[node] != 0)
                tile_add(&sum, evaluation->shares[node],
                         &evaluation->values[evaluation->slot[node]]);
        }
    return sum;
}

WIDE_VECTORS static struct tile sum_block(const struct evaluation *evaluation,
                                          const struct block *block) {
    struct tile sum = {0};
    for (uint32_t at = block->first; at < block->end; at++)
        if (is_counted(evaluation, at))
            tile_add(&sum, 1, &evaluation->values[evaluation->slot[at]]);
    return sum;
}

static void write_tile(const struct evaluation *evaluation,
                       const struct kernhone_vocabulary *vocabulary, size_t tile,
                       enum kernhone_embed_level level, double *rows) {
    const struct body *body = evaluation->body;
    size_t dimension = vocabulary->dimension, bytes = tile_columns(dimension, tile) * sizeof *rows;
    double *row = rows + tile * TILE_WIDTH;
    if (level == KERNHONE_LEVEL_INSTRUCTION) {
        for (uint32_t at = 0; at < body->instruction_count; at++)
            memcpy(row + at * dimension, &evaluation->values[evaluation->slot[at]], bytes);
    } else if (level == KERNHONE_LEVEL_BLOCK) {
        for (uint32_t at = 0; at < body->block_count; at++) {
            struct tile sum = sum_block(evaluation, &body->blocks[at]);
            memcpy(row + at * dimension, &sum, bytes);
        }
    } else {
        struct tile sum = sum_function(evaluation, vocabulary->tiles[tile]);
        memcpy(row, &sum, bytes);
    }
}

bool evaluate(struct equations *equations, const struct body *body,
              const struct kernhone_vocabulary *vocabulary, enum kernhone_embed_level level,
              double *rows, struct arena *arena, struct error *error) {
    struct evaluation evaluation = {.equations = equations, .body = body, .arena = arena};
    bool built = graph_build(&evaluation.terms, equations->node_count, &equations->terms, arena);
    built &= graph_build(&evaluation.uses, equations->node_count, &equations->uses, arena);
    bool *goes_forward = ARENA_NEW(arena, bool, equations->node_count);
    if (!built || !goes_forward || !find_cycles(&evaluation)) return FAIL_NO_MEMORY(error);

    if (level == KERNHONE_LEVEL_INSTRUCTION || level == KERNHONE_LEVEL_BLOCK)
        memset(goes_forward, true, equations->node_count);
    else if (!go_backwards(&evaluation, goes_forward))
        return FAIL_NO_MEMORY(error);
    if (!plan_forwards(&evaluation, goes_forward, error)) return false;
    for (size_t tile = 0; tile < tile_count(vocabulary->dimension); tile++) {
        go_forwards(&evaluation, vocabulary->tiles[tile]);
        write_tile(&evaluation, vocabulary, tile, level, rows);
    }
    return true;
}
