// Each place is put in SSA form on the side: where paths with different writes join there is a
// merge. Listing every write that reaches every read would be quadratic; merges keep it linear.
// Only the merges that a read needs are made, and the work for a place grows with its accesses and
// merges, not with the size of the function.
#include "learn/embed/default/memory.h"

#include "learn/embed/default/places.h"

// A block where the place in hand gets a new value.
struct site {
    uint32_t rank, parent; // the nearest site that dominates it, or NONE
    bool has_merge;
    uint32_t merge;      // NONE until something needs it
    uint32_t last_write; // or NONE
};

// From `start` up to the next span, the ranks have one nearest dominating site, or NONE.
struct span {
    uint32_t start, site;
};

struct tracer {
    const struct body *body;
    struct dominators dominators;
    struct places places;

    // Of the place in hand. A block has at most one site, and a site makes at most two spans.
    struct site *sites;
    struct span *spans;
    uint32_t *site_at; // for each rank; NONE between places
    uint32_t *pending; // sites whose merge has no inputs yet
    uint32_t site_count, span_count, pending_count;

    // Values are numbered as instructions, and merges come after those.
    uint32_t value_count;
    struct arcs merge_inputs;
    uint32_t *contents;
};

static uint32_t rank_of(const struct tracer *tracer, uint32_t instruction) {
    return tracer->dominators.rank_of[tracer->body->instructions[instruction].block];
}

static bool writes(const struct tracer *tracer, uint32_t instruction) {
    return opcode_writes(tracer->body->instructions[instruction].opcode);
}

static struct site *site_for(struct tracer *tracer, uint32_t rank) {
    if (tracer->site_at[rank] == NONE) {
        tracer->site_at[rank] = tracer->site_count;
        tracer->sites[tracer->site_count++] =
            (struct site){.rank = rank, .merge = NONE, .last_write = NONE};
    }
    return &tracer->sites[tracer->site_at[rank]];
}

static int compare_sites(const void *left, const void *right) {
    return COMPARE(((const struct site *)left)->rank, ((const struct site *)right)->rank);
}

// The blocks that write, and their iterated dominance frontier.
static void list_sites(struct tracer *tracer, uint32_t place) {
    tracer->site_count = 0;
    EACH_EDGE (access, &tracer->places.accesses, place)
        if (writes(tracer, access->to))
            site_for(tracer, rank_of(tracer, access->to))->last_write = access->to;
    for (uint32_t at = 0; at < tracer->site_count; at++)
        EACH_EDGE (edge, &tracer->dominators.frontiers, tracer->sites[at].rank)
            site_for(tracer, edge->to)->has_merge = true;
    for (uint32_t at = 0; at < tracer->site_count; at++)
        tracer->site_at[tracer->sites[at].rank] = NONE;
    qsort(tracer->sites, tracer->site_count, sizeof *tracer->sites, compare_sites);
}

static void list_spans(struct tracer *tracer) {
    tracer->span_count = 0;
    tracer->spans[tracer->span_count++] = (struct span){0, NONE};
    uint32_t open = NONE;
    for (uint32_t at = 0; at <= tracer->site_count; at++) {
        uint32_t rank = at < tracer->site_count ? tracer->sites[at].rank : NONE;
        while (open != NONE && tracer->dominators.end[tracer->sites[open].rank] <= rank) {
            uint32_t end = tracer->dominators.end[tracer->sites[open].rank];
            open = tracer->sites[open].parent;
            tracer->spans[tracer->span_count++] = (struct span){end, open};
        }
        if (at == tracer->site_count) break;
        tracer->sites[at].parent = open;
        tracer->spans[tracer->span_count++] = (struct span){rank, open = at};
    }
}

// The last span that starts at or before the rank.
static uint32_t find_span(const struct tracer *tracer, uint32_t rank) {
    uint32_t low = 0, high = tracer->span_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        *(tracer->spans[middle].start <= rank ? &low : &high) = middle;
    }
    return low;
}

static uint32_t merge_at(struct tracer *tracer, uint32_t site) {
    if (tracer->sites[site].merge == NONE) {
        tracer->sites[site].merge = tracer->value_count++;
        tracer->pending[tracer->pending_count++] = site;
    }
    return tracer->sites[site].merge;
}

static uint32_t value_leaving(struct tracer *tracer, uint32_t site) {
    if (site == NONE) return NONE;
    uint32_t write = tracer->sites[site].last_write;
    return write != NONE ? write : merge_at(tracer, site);
}

static uint32_t value_entering(struct tracer *tracer, uint32_t rank) {
    uint32_t site = tracer->spans[find_span(tracer, rank)].site;
    if (site == NONE || tracer->sites[site].rank != rank) return value_leaving(tracer, site);
    return tracer->sites[site].has_merge ? merge_at(tracer, site)
                                         : value_leaving(tracer, tracer->sites[site].parent);
}

// Predecessors in one span bring the same value, so all but the first are leapt over. Otherwise
// each of many variables would visit every jump to a function's common exit.
static void find_merge_inputs(struct tracer *tracer, const struct site *site) {
    const struct graph *predecessors = &tracer->dominators.predecessors;
    uint32_t end = predecessors->first[site->rank + 1];
    for (uint32_t at = predecessors->first[site->rank]; at < end;) {
        uint32_t span = find_span(tracer, predecessors->edges[at].to);
        uint32_t value = value_leaving(tracer, tracer->spans[span].site);
        if (value != NONE) arcs_add(&tracer->merge_inputs, site->merge, value, 0);
        if (span + 1 == tracer->span_count) return;
        for (uint32_t high = end; at < high;) {
            uint32_t middle = (at + high) / 2;
            if (predecessors->edges[middle].to < tracer->spans[span + 1].start)
                at = middle + 1;
            else
                high = middle;
        }
    }
}

static void trace_place(struct tracer *tracer, uint32_t place) {
    bool has_spans = false;
    uint32_t write = NONE;
    EACH_EDGE (access, &tracer->places.accesses, place) {
        uint32_t at = access->to, rank = rank_of(tracer, at);
        if (tracer->places.overwrites[at]) {
            // It reads nothing.
        } else if (write != NONE && rank_of(tracer, write) == rank) {
            tracer->contents[at] = write;
        } else {
            if (!has_spans) {
                list_sites(tracer, place);
                list_spans(tracer);
                has_spans = true;
            }
            tracer->contents[at] = value_entering(tracer, rank);
        }
        if (writes(tracer, at)) write = at;
    }
    while (tracer->pending_count)
        find_merge_inputs(tracer, &tracer->sites[tracer->pending[--tracer->pending_count]]);
}

// Merges that feed each other, round a loop, are reached by the same writes, so they become one
// node: the mean of the distinct values that enter them. Then every cycle that is left passes
// through an instruction, whose weight damps it.
static bool settle_merges(struct tracer *tracer, struct equations *equations, struct arena *arena) {
    struct graph inputs;
    struct components groups;
    if (!graph_build(&inputs, tracer->value_count, &tracer->merge_inputs, arena) ||
        !graph_components(&inputs, &groups, arena))
        return false;
    uint32_t *node_of = none_array(arena, groups.count);
    uint32_t *listed_by = none_array(arena, tracer->value_count);
    uint32_t *distinct = ARENA_NEW(arena, uint32_t, tracer->value_count);
    if (!node_of || !listed_by || !distinct) return false;

    for (uint32_t group = 0; group < groups.count; group++) {
        uint32_t count = 0, first = groups.members[groups.first[group]];
        if (first < equations->instruction_count) distinct[count++] = first;
        for (uint32_t member = groups.first[group]; member < groups.first[group + 1]; member++)
            EACH_EDGE (edge, &inputs, groups.members[member]) {
                uint32_t node = node_of[groups.of[edge->to]]; // still NONE for this group
                if (node == NONE || listed_by[node] == group) continue;
                listed_by[node] = group;
                distinct[count++] = node;
            }
        if (count) node_of[group] = count == 1 ? distinct[0] : equations->node_count++;
        for (uint32_t at = 0; count > 1 && at < count; at++)
            arcs_add(&equations->uses, node_of[group], distinct[at], 1.0 / count);
    }
    for (uint32_t at = 0; at < equations->instruction_count; at++)
        if (tracer->contents[at] != NONE)
            tracer->contents[at] = node_of[groups.of[tracer->contents[at]]];
    return true;
}

const uint32_t *memory_contents(struct equations *equations, const struct body *body,
                                struct arena *arena) {
    struct tracer tracer = {
        .body = body,
        .sites = ARENA_NEW(arena, struct site, body->block_count),
        .spans = ARENA_NEW(arena, struct span, 2 * (size_t)body->block_count + 1),
        .site_at = none_array(arena, body->block_count),
        .pending = ARENA_NEW(arena, uint32_t, body->block_count),
        .value_count = body->instruction_count,
        .contents = none_array(arena, body->instruction_count),
    };
    if (!tracer.sites || !tracer.spans || !tracer.site_at || !tracer.pending || !tracer.contents ||
        !dominators_find(&tracer.dominators, &body->successors, arena) ||
        !places_find(&tracer.places, body, &tracer.dominators, arena))
        return NULL;
    for (uint32_t place = 0; place < tracer.places.accesses.node_count; place++)
        trace_place(&tracer, place);
    bool has_merges = tracer.value_count > body->instruction_count;
    return !has_merges || settle_merges(&tracer, equations, arena) ? tracer.contents : NULL;
}
