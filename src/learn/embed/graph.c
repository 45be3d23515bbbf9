#include "learn/embed/graph.h"

#include <string.h>

uint32_t *none_array(struct arena *arena, size_t count) {
    uint32_t *array = ARENA_NEW(arena, uint32_t, count);
    if (array) memset(array, 0xff, count * sizeof *array);
    return array;
}

bool graph_build(struct graph *graph, uint32_t node_count, struct arcs *arcs, struct arena *arena) {
    graph->node_count = node_count;
    graph->first = ARENA_NEW(arena, uint32_t, (size_t)node_count + 2);
    graph->edges = ARENA_NEW(arena, struct edge, arcs->edges.count);
    bool built = !arcs->failed && graph->first && graph->edges;
    if (built) {
        // A counting sort. The counts start two places late, and placing moves them back by one.
        ARRAY_EACH (edge, &arcs->edges) graph->first[edge->from + 2]++;
        for (uint32_t node = 0; node < node_count; node++)
            graph->first[node + 2] += graph->first[node + 1];
        ARRAY_EACH (edge, &arcs->edges) graph->edges[graph->first[edge->from + 1]++] = *edge;
    }
    ARRAY_FREE(&arcs->edges);
    return built;
}

// A node in Tarjan's search.
struct visit {
    uint32_t number, lowest; // numbered from 1; 0 while unseen
    uint32_t next_edge, parent;
    uint32_t below; // on the stack of nodes that await their component
};

static void search_from(const struct graph *graph, uint32_t root, struct visit *visits,
                        struct components *components) {
    // Earlier searches have left nothing on the stack, so their numbers can be used again.
    uint32_t seen = 1, top = root;
    visits[root] = (struct visit){seen, seen, graph->first[root], NONE, NONE};
    for (uint32_t node = root; node != NONE;) {
        struct visit *visit = &visits[node];
        if (visit->next_edge < graph->first[node + 1]) {
            uint32_t to = graph->edges[visit->next_edge++].to;
            if (!visits[to].number) {
                seen++;
                visits[to] = (struct visit){seen, seen, graph->first[to], node, top};
                node = top = to;
            } else if (components->of[to] == NONE && visits[to].number < visit->lowest) {
                visit->lowest = visits[to].number;
            }
            continue;
        }
        if (visit->lowest == visit->number) {
            for (; top != visit->below; top = visits[top].below)
                components->of[top] = components->count;
            components->count++;
        } else if (visit->lowest < visits[visit->parent].lowest) {
            visits[visit->parent].lowest = visit->lowest;
        }
        node = visit->parent;
    }
}

bool graph_components(const struct graph *graph, struct components *components,
                      struct arena *arena) {
    uint32_t count = graph->node_count;
    struct visit *visits = ARENA_NEW(arena, struct visit, count);
    *components = (struct components){
        .first = ARENA_NEW(arena, uint32_t, (size_t)count + 2),
        .members = ARENA_NEW(arena, uint32_t, count),
        .of = none_array(arena, count),
    };
    if (!visits || !components->first || !components->members || !components->of) return false;
    for (uint32_t node = 0; node < count; node++)
        if (!visits[node].number) search_from(graph, node, visits, components);

    for (uint32_t node = 0; node < count; node++) components->first[components->of[node] + 2]++;
    for (uint32_t at = 0; at < components->count; at++)
        components->first[at + 2] += components->first[at + 1];
    for (uint32_t node = 0; node < count; node++)
        components->members[components->first[components->of[node] + 1]++] = node;
    return true;
}
