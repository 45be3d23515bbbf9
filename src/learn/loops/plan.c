#include "learn/loops/plan.h"

bits plan_ready(const struct plan *plan, const struct graph *graph) {
    bits ready = 0;
    EACH_BIT (node, first_bits(graph->node_count) & ~plan->placed)
        if (!(graph->nodes[node].predecessors & ~plan->placed)) ready |= BIT(node);
    return ready;
}

void plan_place(struct plan *plan, int node, bool starts_part) {
    if (starts_part || !plan->part_count) plan->part_count++;
    plan->nodes[plan->node_count++] = node;
    plan->ends[plan->part_count - 1] = plan->node_count;
    plan->placed |= BIT(node);
}

void plan_complete(struct plan *plan, const struct graph *graph) {
    EACH_BIT (node, first_bits(graph->node_count) & ~plan->placed) plan_place(plan, node, true);
}

static int start_of(const struct plan *plan, int number) {
    return number ? plan->ends[number - 1] : 0;
}

bits plan_nodes_of_part(const struct plan *plan, int number) {
    bits nodes = 0;
    for (int at = start_of(plan, number); at < plan->ends[number]; at++)
        nodes |= BIT(plan->nodes[at]);
    return nodes;
}

static void add_step(struct part *part, const struct graph *graph, bits owned, int at) {
    if (has_bit(part->computed | part->fetched, at)) return;
    const struct operation *operation = &graph->body->operations[at];
    if (has_bit(owned | graph->recomputed, at)) {
        EACH_BIT (input, operation->inputs) add_step(part, graph, owned, input);
        // The vectoriser wants a carry's source before the carry's users.
        if (operation->previous != ABSENT && !has_bit(owned, operation->previous))
            add_step(part, graph, owned, operation->previous);
        part->computed |= BIT(at);
        if (has_bit(owned, at) && graph->dependences.users[at] & ~owned) part->saved |= BIT(at);
    } else {
        part->fetched |= BIT(at);
    }
    part->steps[part->step_count++] = at;
}

void plan_schedule(const struct plan *plan, const struct graph *graph, int number,
                   struct part *part) {
    *part = (struct part){0};
    bits owned = 0;
    EACH_BIT (node, plan_nodes_of_part(plan, number)) owned |= graph->nodes[node].operations;
    for (int at = start_of(plan, number); at < plan->ends[number]; at++)
        for (int rank = 0; rank < graph->body->operation_count; rank++)
            if (has_bit(graph->nodes[plan->nodes[at]].operations, graph->order[rank]))
                add_step(part, graph, owned, graph->order[rank]);
}

void part_as_written(const struct body *body, struct part *part) {
    *part = (struct part){.computed = first_bits(body->operation_count)};
    EACH_BIT (at, part->computed) part->steps[part->step_count++] = at;
}

void plan_describe(const struct plan *plan, struct text *text) {
    for (int at = 0, number = 0; at < plan->node_count; at++) {
        bool starts_part = at == plan->ends[number];
        number += starts_part;
        text_format(text, "%sS%d", starts_part ? "|" : at ? "," : "", plan->nodes[at] + 1);
    }
}
