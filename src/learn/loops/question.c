#include "learn/loops/question.h"

#include <math.h>

#include "base/array.h"

enum fact {
    FACT_PRESENT,
    FACT_PLACED,
    FACT_IN_CURRENT_PART,
    FACT_READY,
    FACT_LANES, // this and the next two: of its part, which is its own until it is placed
    FACT_CYCLES,
    FACT_LATENCY,
    FACT_LOADS,
    FACT_STORES,
    FACT_OTHERS,
    FACT_COUNT,
};

enum edge { EDGE_DEPENDENCE, EDGE_VALUE, EDGE_STREAM, EDGE_COUNT };

static void put_embeddings(struct kernhone_bridge *bridge, const struct graph *graph) {
    float rows[MOST_NODES][EMBEDDING_WIDTH] = {{0}};
    for (int node = 0; node < graph->node_count; node++) {
        float *row = rows[node], squares = 0;
        EACH_BIT (at, graph->nodes[node].operations)
            for (int axis = 0; axis < EMBEDDING_WIDTH; axis++)
                row[axis] += graph->body->operations[at].embedding[axis];
        for (int axis = 0; axis < EMBEDDING_WIDTH; axis++) squares += row[axis] * row[axis];
        for (int axis = 0; axis < EMBEDDING_WIDTH && squares > 0; axis++)
            row[axis] /= sqrtf(squares);
    }
    kernhone_bridge__put_tensor(bridge, "embeddings", KERNHONE_FLOAT32, rows, 2,
                                (size_t[]){MOST_NODES, EMBEDDING_WIDTH});
}

static void put_nodes(struct kernhone_bridge *bridge, const struct walk *walk) {
    const struct graph *graph = walk->estimator.graph;
    float rows[MOST_NODES][FACT_COUNT] = {{0}}, plain = walk->estimator.plain.cycles;
    bits ready = plan_ready(&walk->plan, graph);
    struct plan completed = walk->plan;
    plan_complete(&completed, graph);
    for (int number = 0; number < completed.part_count; number++)
        EACH_BIT (node, plan_nodes_of_part(&completed, number)) {
            const struct part_cost *cost = &walk->estimate.parts[number];
            float *row = rows[node];
            row[FACT_PRESENT] = 1;
            row[FACT_PLACED] = has_bit(walk->plan.placed, node);
            row[FACT_IN_CURRENT_PART] = number + 1 == walk->plan.part_count ? 1 : 0;
            row[FACT_READY] = has_bit(ready, node);
            row[FACT_LANES] = log2f((float)cost->lanes);
            row[FACT_CYCLES] = cost->cycles / plain;
            row[FACT_LATENCY] = cost->latency / plain;
            EACH_BIT (at, graph->nodes[node].operations) {
                enum operation_kind kind = graph->body->operations[at].kind;
                row[kind == OPERATION_LOAD    ? FACT_LOADS
                    : kind == OPERATION_STORE ? FACT_STORES
                                              : FACT_OTHERS]++;
            }
        }
    kernhone_bridge__put_tensor(bridge, "nodes", KERNHONE_FLOAT32, rows, 2,
                                (size_t[]){MOST_NODES, FACT_COUNT});
}

static void put_edges(struct kernhone_bridge *bridge, const struct graph *graph) {
    bits users[MOST_NODES] = {0}, streams[MOST_NODES] = {0};
    for (int node = 0; node < graph->node_count; node++)
        EACH_BIT (at, graph->nodes[node].operations) {
            const struct operation *operations = graph->body->operations;
            users[node] |= graph->dependences.users[at];
            EACH_BIT (near, BIT(at) | (operations[at].inputs & graph->recomputed))
                if (operations[near].stream != ABSENT)
                    streams[node] |= BIT(operations[near].stream);
        }
    bool edges[EDGE_COUNT][MOST_NODES][MOST_NODES] = {{{0}}};
    for (int to = 0; to < graph->node_count; to++)
        for (int from = 0; from < to; from++) {
            edges[EDGE_DEPENDENCE][from][to] = has_bit(graph->nodes[to].predecessors, from);
            edges[EDGE_VALUE][from][to] = users[from] & graph->nodes[to].operations;
            edges[EDGE_STREAM][from][to] = streams[from] & streams[to];
        }
    kernhone_bridge__put_tensor(bridge, "edges", KERNHONE_BOOL, edges, 3,
                                (size_t[]){EDGE_COUNT, MOST_NODES, MOST_NODES});
}

static void put_outlook(struct kernhone_bridge *bridge, const struct walk *walk,
                        const bool *allowed) {
    float gains[ACTION_COUNT] = {0};
    for (int action = 0; action < ACTION_COUNT; action++) {
        if (!allowed[action]) continue;
        struct walk next = *walk;
        walk_step(&next, action);
        gains[action] = walk_gain(&next);
    }
    kernhone_bridge__put(bridge, "outlook", KERNHONE_FLOAT32, gains, ACTION_COUNT);
}

void question_put(struct kernhone_bridge *bridge, const struct walk *walk,
                  const bool allowed[ACTION_COUNT]) {
    const struct graph *graph = walk->estimator.graph;
    const struct part_cost *plain = &walk->estimator.plain;
    float context[] = {
        walk_gain(walk),
        log2f(plain->cycles),
        log2f((float)plain->lanes),
        plain->latency / plain->cycles,
        log2f((float)graph->body->vector_bytes),
        log2f((float)graph->body->strip),
    };
    put_embeddings(bridge, graph);
    put_nodes(bridge, walk);
    put_edges(bridge, graph);
    put_outlook(bridge, walk, allowed);
    kernhone_bridge__put(bridge, "context", KERNHONE_FLOAT32, context, COUNT_OF(context));
    kernhone_bridge__put(bridge, "allowed", KERNHONE_BOOL, allowed, ACTION_COUNT);
    kernhone_bridge__put(bridge, "reward", KERNHONE_FLOAT32, &walk->reward, 1);
}
