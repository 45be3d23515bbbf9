#include "learn/loops/graph.h"

#include <string.h>

enum { MOST_RECOMPUTED = 4 };

// Operations on their way to being nodes. No merge closes a cycle of groups.
struct groups {
    int count;
    bits successors[MOST_OPERATIONS];
    bits of[MOST_OPERATIONS];
};

static bits union_of(const bits *sets, bits members) {
    bits all = 0;
    EACH_BIT (member, members) all |= sets[member];
    return all;
}

static bits successors_of(const struct groups *groups, bits group) {
    return union_of(groups->successors, group) & ~group;
}

static void merge(struct groups *groups, bits both) {
    EACH_BIT (member, both) groups->of[member] = both;
}

static void merge_unless_cyclic(struct groups *groups, bits from, bits to) {
    bits reached = 0, next = successors_of(groups, from) & ~to;
    while (next) {
        reached |= union_of(groups->of, next);
        next = successors_of(groups, reached);
    }
    if (!(reached & to)) merge(groups, from | to);
}

// Lists the groups that make up `left`, in topological order and otherwise as written.
static int sort_groups(const struct groups *groups, bits left, bits *sorted) {
    int count = 0;
    while (left) {
        bits waiting = 0;
        EACH_BIT (at, left) waiting |= groups->successors[at] & ~groups->of[at];
        sorted[count] = groups->of[first_bit(left & ~union_of(groups->of, waiting))];
        left &= ~sorted[count++];
    }
    return count;
}

static void find_cycles(struct graph *graph, struct groups *groups) {
    bits by_value[MOST_OPERATIONS], reached[MOST_OPERATIONS];
    for (int at = 0; at < groups->count; at++) {
        by_value[at] = graph->dependences.users[at];
        reached[at] = groups->successors[at] = by_value[at] | graph->dependences.conflicts[at];
    }
    close_transitively(by_value, groups->count);
    close_transitively(reached, groups->count);
    for (int at = 0; at < groups->count; at++) {
        groups->of[at] = graph->cycles[at] = cycle_of(reached, at);
        graph->value_cycles[at] = has_bit(by_value[at], at) ? cycle_of(by_value, at) : 0;
    }
}

static bool is_cheap(const struct operation *operation) {
    switch (operation->kind) {
    case OPERATION_LOAD: return operation->stream != ABSENT;
    case OPERATION_CARRY:
    case OPERATION_STORE:
    case OPERATION_FLOAT_DIVIDE:
    case OPERATION_DIVIDE:
    case OPERATION_CALL: return false;
    default: return true;
    }
}

static void find_recomputed(struct graph *graph) {
    const struct body *body = graph->body;
    const bits *conflicts = graph->dependences.conflicts;
    bits slices[MOST_OPERATIONS], in_conflict = union_of(conflicts, first_bits(MOST_OPERATIONS));
    for (int at = 0; at < body->operation_count; at++) {
        const struct operation *operation = &body->operations[at];
        slices[at] = BIT(at) | union_of(slices, operation->inputs);
        if (is_cheap(operation) && !conflicts[at] && !has_bit(in_conflict, at) &&
            !(operation->inputs & ~graph->recomputed) && count_bits(slices[at]) <= MOST_RECOMPUTED)
            graph->recomputed |= BIT(at);
    }
}

// It may well keep a loop from being vectorised, so what feeds it is worth a node.
static bool is_serial(const struct graph *graph, int at) {
    return graph->cycles[at] != BIT(at) || graph->body->operations[at].kind == OPERATION_CALL;
}

static void merge_with_users(const struct graph *graph, struct groups *groups, int at) {
    bits users = graph->dependences.users[at];
    if (!users || is_serial(graph, at)) return;
    bits group = groups->of[first_bit(users)];
    if (users & ~group) return;
    enum operation_kind kind = graph->body->operations[at].kind;
    bool is_work = kind != OPERATION_LOAD && kind != OPERATION_CARRY;
    EACH_BIT (user, users)
        if (is_work && is_serial(graph, user)) return;
    merge_unless_cyclic(groups, groups->of[at], group);
}

static void merge_lone_store(const struct graph *graph, struct groups *groups, int at) {
    const struct operation *store = &graph->body->operations[at];
    if (store->kind != OPERATION_STORE || groups->of[at] != BIT(at)) return;
    bits inputs = store->inputs & ~graph->recomputed;
    if (store->guard != ABSENT) inputs &= ~BIT(store->guard);
    if (count_bits(inputs) == 1)
        merge_unless_cyclic(groups, groups->of[first_bit(inputs)], BIT(at));
}

// Neighbours in a topological order can always be merged.
static void merge_smallest_neighbours(bits *sorted, int count) {
    int best = 0;
    for (int at = 1; at + 1 < count; at++)
        if (count_bits(sorted[at] | sorted[at + 1]) < count_bits(sorted[best] | sorted[best + 1]))
            best = at;
    sorted[best + 1] |= sorted[best];
    memmove(sorted + best, sorted + best + 1, (size_t)(count - best - 1) * sizeof *sorted);
}

void loop_graph_build(struct graph *graph, const struct body *body) {
    *graph = (struct graph){.body = body};
    struct groups groups = {.count = body->operation_count};
    dependences_find(&graph->dependences, body);
    find_cycles(graph, &groups);
    find_recomputed(graph);

    bits sorted[MOST_OPERATIONS], all = first_bits(groups.count);
    int count = sort_groups(&groups, all, sorted), ranked = 0;
    for (int cycle = 0; cycle < count; cycle++)
        EACH_BIT (at, sorted[cycle]) graph->order[ranked++] = at;

    while (ranked--)
        if (!has_bit(graph->recomputed, graph->order[ranked]))
            merge_with_users(graph, &groups, graph->order[ranked]);
    EACH_BIT (at, all) merge_lone_store(graph, &groups, at);

    count = sort_groups(&groups, all & ~graph->recomputed, sorted);
    for (; count > MOST_NODES; count--) merge_smallest_neighbours(sorted, count);
    graph->node_count = count;
    for (int node = 0; node < count; node++) {
        graph->nodes[node].operations = sorted[node];
        for (int other = 0; other < node; other++)
            if (successors_of(&groups, sorted[other]) & sorted[node])
                graph->nodes[node].predecessors |= BIT(other);
    }
}
