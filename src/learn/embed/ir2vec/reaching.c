// IR2Vec's rule. A root has a source in each block that writes through it, and in its own block. A
// source is a candidate for a use if its block may reach the use. It reaches the use if it may do
// so without passing another candidate's block. "May" is a search that gives up, and says yes, once
// it has met 32 blocks.
//
// Asked afresh for each source and use, that is quadratic. But a search that gives up does so
// whatever it is looking for. So each source is searched from once, with all other sources as
// fences, and is one of three kinds:
//   - it gives up, and so reaches every use. The uses share sums of those sources;
//   - it does not, and reaches just the blocks that it met;
//   - it would give up if it could pass the sources that are near the function's end, which are not
//     candidates for every use. Only these are searched from again, for each use.
#include "learn/embed/ir2vec/reaching.h"

enum { SEARCH_LIMIT = 32, MOST_PAIRS = 1 << 23 /* of a use and a definition that reaches it */ };

// What a search cannot pass.
enum fences { NO_FENCES, ALL_SOURCES, SURE_CANDIDATES, CANDIDATES };

struct spot {
    uint32_t search; // the latest that met this block

    // A block is near the end if an unfenced search from it does not give up.
    bool is_measured, is_near;
    uint32_t *met, met_count; // by that search, if it is near

    uint32_t root;          // the members below are about this root
    uint32_t first, second; // its first two writes here, then the root itself; or NONE
    bool first_repeats, second_repeats;
    uint32_t place;   // among the sources that reach everything, or NONE
    uint32_t arrival; // the latest in the list of sources that reach just here, or NONE
};

struct arrival {
    uint32_t source, earlier;
};

struct solver {
    const struct body *body;
    struct equations *equations;
    double weight;
    struct arena *arena;
    size_t most_uses;
    bool failed;

    struct spot *spots; // for each block
    uint32_t search;
    uint32_t *met, met_count; // by the latest search, fences included

    // About the root in hand. The lists are of blocks.
    uint32_t root;
    uint32_t *sources, *everywhere, *doubtful;
    uint32_t source_count, everywhere_count, doubtful_count;
    ARRAY(struct arrival) arrivals;
    uint32_t first_prefix, first_suffix; // helpers; NONE if the sums are not shared
};

static struct spot *spot_of(struct solver *solver, uint32_t block) {
    struct spot *spot = &solver->spots[block];
    if (spot->root != solver->root) {
        spot->root = solver->root;
        spot->first = spot->second = spot->place = spot->arrival = NONE;
        spot->first_repeats = spot->second_repeats = false;
    }
    return spot;
}

// IR2Vec keeps a block's first definition by deleting all later ones, so one that is listed twice
// deletes itself.
static bool is_source(const struct solver *solver, const struct spot *spot) {
    return spot->root == solver->root && spot->first != NONE && !spot->first_repeats;
}

static bool is_fence(const struct solver *solver, uint32_t block, enum fences fences,
                     uint32_t target) {
    const struct spot *spot = &solver->spots[block];
    if (fences == NO_FENCES || !is_source(solver, spot)) return false;
    if (fences == ALL_SOURCES || !spot->is_near ||
        block == solver->body->instructions[solver->root].block)
        return true;
    for (uint32_t at = 0; fences == CANDIDATES && at < spot->met_count; at++)
        if (spot->met[at] == target) return true;
    return false;
}

// Whether a search from the end of `start` finds `target` (NONE for no block) or gives up.
static bool may_reach(struct solver *solver, uint32_t start, uint32_t target, enum fences fences) {
    uint32_t open[SEARCH_LIMIT], open_count = 1;
    uint32_t limit = start == target ? SEARCH_LIMIT + 1 : SEARCH_LIMIT;
    open[0] = start;
    solver->spots[start].search = ++solver->search;
    solver->met_count = 0;
    for (uint32_t at = 0; at < open_count; at++)
        EACH_EDGE (edge, &solver->body->successors, open[at]) {
            if (edge->to == target) return true;
            if (solver->spots[edge->to].search == solver->search) continue;
            solver->spots[edge->to].search = solver->search;
            solver->met[solver->met_count++] = edge->to;
            if (is_fence(solver, edge->to, fences, target)) continue;
            if (open_count + 1 == limit) return true;
            open[open_count++] = edge->to;
        }
    return false;
}

static void measure(struct solver *solver, uint32_t block) {
    struct spot *spot = &solver->spots[block];
    if (spot->is_measured) return;
    spot->is_measured = true;
    spot->is_near = !may_reach(solver, block, NONE, NO_FENCES);
    if (!spot->is_near) return;
    spot->met = arena_copy(solver->arena, solver->met, solver->met_count * sizeof *solver->met);
    spot->met_count = spot->met ? solver->met_count : 0;
    solver->failed |= !spot->met;
}

static void add_definition(struct solver *solver, uint32_t definition) {
    uint32_t block = solver->body->instructions[definition].block;
    struct spot *spot = spot_of(solver, block);
    if (spot->first == NONE) {
        spot->first = definition;
        solver->sources[solver->source_count++] = block;
        measure(solver, block);
    } else if (spot->first == definition) {
        spot->first_repeats = true;
    } else if (spot->second == NONE) {
        spot->second = definition;
    } else if (spot->second == definition) {
        spot->second_repeats = true;
    }
}

static bool met_near_source(const struct solver *solver) {
    for (uint32_t at = 0; at < solver->met_count; at++) {
        const struct spot *spot = &solver->spots[solver->met[at]];
        if (is_source(solver, spot) && spot->is_near) return true;
    }
    return false;
}

static void classify_source(struct solver *solver, uint32_t source) {
    struct spot *spot = &solver->spots[source];
    if (may_reach(solver, source, NONE, ALL_SOURCES)) {
        spot->place = solver->everywhere_count;
        solver->everywhere[solver->everywhere_count++] = source;
        return;
    }
    if (!spot->is_near && met_near_source(solver)) {
        if (may_reach(solver, source, NONE, SURE_CANDIDATES)) {
            solver->doubtful[solver->doubtful_count++] = source;
            return;
        }
        may_reach(solver, source, NONE, ALL_SOURCES);
    }
    for (uint32_t at = 0; at < solver->met_count; at++) {
        struct spot *reached = spot_of(solver, solver->met[at]);
        if (ARRAY_PUSH(&solver->arrivals, (struct arrival){source, reached->arrival}))
            reached->arrival = (uint32_t)solver->arrivals.count - 1;
        else
            solver->failed = true;
    }
}

// Helpers for the sums of the first, or last, 1, 2, 3... sources that reach everything. Gives the
// first of them.
static uint32_t add_running_sums(struct solver *solver, bool backwards) {
    struct equations *equations = solver->equations;
    uint32_t first = equations->node_count, count = solver->everywhere_count;
    for (uint32_t at = 0; at < count; at++) {
        uint32_t source = solver->everywhere[backwards ? count - 1 - at : at];
        arcs_add(&equations->uses, first + at, solver->spots[source].first, 1);
        if (at) arcs_add(&equations->uses, first + at, first + at - 1, 1);
    }
    equations->node_count += count;
    return first;
}

static bool has_too_many(const struct solver *solver) {
    return solver->equations->uses.edges.count + solver->arrivals.count > solver->most_uses;
}

static void prepare_root(struct solver *solver, const struct writers *writers, uint32_t root,
                         uint32_t question_count) {
    solver->root = root;
    solver->source_count = solver->everywhere_count = solver->doubtful_count = 0;
    solver->arrivals.count = 0;
    EACH_EDGE (edge, &writers->of_root, root) add_definition(solver, edge->to);
    add_definition(solver, root);
    for (uint32_t at = 0; at < solver->source_count && !has_too_many(solver); at++)
        if (is_source(solver, &solver->spots[solver->sources[at]]))
            classify_source(solver, solver->sources[at]);

    uint64_t count = solver->everywhere_count;
    bool sharing_pays = count * question_count > 8 * count + 2 * (uint64_t)question_count;
    solver->first_prefix = sharing_pays ? add_running_sums(solver, false) : NONE;
    solver->first_suffix = sharing_pays ? add_running_sums(solver, true) : NONE;
}

static void use(struct solver *solver, uint32_t user, uint32_t node) {
    arcs_add(&solver->equations->uses, user, node, solver->weight);
}

// All but the source at `skipped`, which may be NONE.
static void use_everywhere_sources(struct solver *solver, uint32_t user, uint32_t skipped) {
    uint32_t count = solver->everywhere_count;
    if (solver->first_prefix == NONE) {
        for (uint32_t at = 0; at < count; at++)
            if (at != skipped) use(solver, user, solver->spots[solver->everywhere[at]].first);
        return;
    }
    uint32_t before = skipped == NONE ? count : skipped;
    uint32_t after = skipped == NONE ? 0 : count - 1 - skipped;
    if (before) use(solver, user, solver->first_prefix + before - 1);
    if (after) use(solver, user, solver->first_suffix + after - 1);
}

// A definition at or after the user in its own block can come round a loop. A write is no
// candidate for its own operands, but a phi that is the root is.
static void use_own_block(struct solver *solver, uint32_t user, uint32_t block) {
    const struct spot *spot = &solver->spots[block];
    bool skips_first = spot->first == user && user != solver->root;
    uint32_t definition = skips_first ? spot->second : spot->first;
    if (definition == NONE || (skips_first ? spot->second_repeats : spot->first_repeats)) return;
    if (definition == user || (block != 0 && may_reach(solver, block, block, CANDIDATES)))
        use(solver, user, definition);
}

static void answer(struct solver *solver, uint32_t user) {
    uint32_t block = solver->body->instructions[user].block;
    const struct spot *spot = spot_of(solver, block);
    use_everywhere_sources(solver, user, spot->place);
    for (uint32_t at = spot->arrival; at < solver->arrivals.count;
         at = solver->arrivals.items[at].earlier)
        use(solver, user, solver->spots[solver->arrivals.items[at].source].first);
    for (uint32_t at = 0; at < solver->doubtful_count; at++) {
        uint32_t source = solver->doubtful[at];
        if (source != block && may_reach(solver, source, block, CANDIDATES))
            use(solver, user, solver->spots[source].first);
    }
    use_own_block(solver, user, block);
}

bool reaching_answer(struct equations *equations, const struct body *body,
                     const struct writers *writers, const struct graph *questions, double weight,
                     struct arena *arena, struct error *error) {
    uint32_t count = body->block_count;
    struct solver solver = {
        .body = body,
        .equations = equations,
        .weight = weight,
        .arena = arena,
        .most_uses = MOST_PAIRS + 8 * body->operands.count,
        .spots = ARENA_NEW(arena, struct spot, count),
        .met = ARENA_NEW(arena, uint32_t, count),
        .sources = ARENA_NEW(arena, uint32_t, count),
        .everywhere = ARENA_NEW(arena, uint32_t, count),
        .doubtful = ARENA_NEW(arena, uint32_t, count),
    };
    if (!solver.spots || !solver.met || !solver.sources || !solver.everywhere || !solver.doubtful)
        return FAIL_NO_MEMORY(error);
    for (uint32_t block = 0; block < count; block++) solver.spots[block].root = NONE;
    for (uint32_t root = 0;
         root < questions->node_count && !solver.failed && !has_too_many(&solver); root++) {
        if (!graph_degree(questions, root)) continue;
        prepare_root(&solver, writers, root, graph_degree(questions, root));
        EACH_EDGE (question, questions, root)
            if (!has_too_many(&solver)) answer(&solver, question->to);
    }
    bool too_many = has_too_many(&solver);
    ARRAY_FREE(&solver.arrivals);
    if (too_many)
        return FAIL(error,
                    "by IR2Vec's rules, over %d pairs of a write and a use reach each other. The "
                    "default dialect has no such limit",
                    MOST_PAIRS);
    return !solver.failed || FAIL_NO_MEMORY(error);
}
