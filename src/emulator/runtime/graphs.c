#include "emulator/runtime/graphs.h"

#include <string.h>

#include "base/map.h"

static struct map graphs, nodes; // by address
static uint64_t last_node_id;

enum status graph_check(const struct graph *graph, enum graph_form form) {
    return VALID(map_get(&graphs, (uintptr_t)graph) && graph->form & form);
}

enum status graph_check_node(const struct node *node) {
    return VALID(map_get(&nodes, (uintptr_t)node));
}

static enum status check_member(const struct node *node, const struct graph *graph) {
    return THEN(graph_check_node(node), VALID(node->graph == graph));
}

enum status graph_create(struct graph **result) {
    TRY(VALID(result));
    struct graph *graph = calloc(1, sizeof *graph);
    if (!graph || !map_put(&graphs, (uintptr_t)graph, graph)) {
        free(graph);
        return STATUS_OUT_OF_MEMORY;
    }
    graph->form = GRAPH_EDITABLE;
    *result = graph;
    return STATUS_SUCCESS;
}

static void free_node(struct node *node) {
    map_remove(&nodes, (uintptr_t)node);
    work_release(&node->work);
    ARRAY_FREE(&node->dependencies);
    free(node);
}

enum status graph_destroy(struct graph *graph, enum graph_form form) {
    TRY(graph_check(graph, form));
    map_remove(&graphs, (uintptr_t)graph);
    ARRAY_EACH (node, &graph->nodes) free_node(*node);
    ARRAY_FREE(&graph->nodes);
    ARRAY_FREE(&graph->order);
    free(graph);
    return STATUS_SUCCESS;
}

bool graph_depends_on(const struct node *node, const struct node *dependency) {
    ARRAY_EACH (known, &node->dependencies)
        if (*known == dependency) return true;
    return false;
}

static enum status add_edge(struct node *from, struct node *to) {
    TRY(THEN(check_member(from, to->graph), VALID(from != to && !graph_depends_on(to, from))));
    return REQUIRE(ARRAY_PUSH(&to->dependencies, from), STATUS_OUT_OF_MEMORY);
}

static bool remove_from(node_list *list, const struct node *node) {
    size_t kept = 0, count = list->count;
    ARRAY_EACH (item, list)
        if (*item != node) list->items[kept++] = *item;
    list->count = kept;
    return kept < count;
}

enum status graph_add(struct node **result, struct graph *graph, struct node *const *dependencies,
                      size_t count, const struct work *work) {
    TRY(THEN(graph_check(graph, GRAPH_EDITABLE), VALID(result && (dependencies || !count))));
    struct node *node = malloc(sizeof *node);
    if (!node) return STATUS_OUT_OF_MEMORY;
    *node = (struct node){.graph = graph, .index = graph->nodes.count, .id = ++last_node_id};
    enum status status = work_keep(&node->work, work);
    for (size_t at = 0; at < count; at++) status = THEN(status, add_edge(dependencies[at], node));
    if (!status && !map_put(&nodes, (uintptr_t)node, node)) status = STATUS_OUT_OF_MEMORY;
    if (!status) status = REQUIRE(ARRAY_PUSH(&graph->nodes, node), STATUS_OUT_OF_MEMORY);
    if (status) free_node(node);
    return THEN(status, GIVE(result, node));
}

enum status graph_remove(struct node *node) {
    TRY(graph_check_node(node));
    struct graph *graph = node->graph;
    remove_from(&graph->nodes, node);
    ARRAY_EACH (other, &graph->nodes) {
        (*other)->index = (size_t)(other - graph->nodes.items);
        remove_from(&(*other)->dependencies, node);
    }
    free_node(node);
    return STATUS_SUCCESS;
}

enum status graph_connect(struct graph *graph, struct node *const *from, struct node *const *to,
                          size_t count, bool connected) {
    TRY(THEN(graph_check(graph, GRAPH_EDITABLE), VALID(!count || (from && to))));
    for (size_t at = 0; at < count; at++) {
        TRY(check_member(to[at], graph));
        TRY(connected ? add_edge(from[at], to[at])
                      : VALID(remove_from(&to[at]->dependencies, from[at])));
    }
    return STATUS_SUCCESS;
}

static enum status copy_nodes(struct graph *clone, const struct graph *graph) {
    ARRAY_EACH (node, &graph->nodes) {
        struct node *copy;
        TRY(graph_add(&copy, clone, NULL, 0, &(*node)->work));
        copy->origin = (*node)->id;
        copy->disabled = (*node)->disabled;
    }
    struct node **copies = clone->nodes.items;
    ARRAY_EACH (node, &graph->nodes)
        ARRAY_EACH (dependency, &(*node)->dependencies)
            if (!ARRAY_PUSH(&copies[(*node)->index]->dependencies, copies[(*dependency)->index]))
                return STATUS_OUT_OF_MEMORY;
    return STATUS_SUCCESS;
}

enum status graph_clone(struct graph **result, const struct graph *graph) {
    struct graph *clone;
    TRY(THEN(graph_check(graph, GRAPH_ANY), THEN(VALID(result), graph_create(&clone))));
    enum status status = copy_nodes(clone, graph);
    if (status) graph_destroy(clone, GRAPH_ANY);
    return THEN(status, GIVE(result, clone));
}

enum visit { UNVISITED, ON_PATH, PLACED };

struct mark {
    enum visit visit;
    size_t next_dependency;
};

// Depth first, with a stack of its own, since a captured stream is one chain of any length.
static enum status place(struct graph *graph, struct node *start, struct mark *marks,
                         struct node **path) {
    size_t depth = 0;
    for (path[depth++] = start; depth > 0;) {
        struct node *node = path[depth - 1];
        struct mark *mark = &marks[node->index];
        mark->visit = ON_PATH;
        if (mark->next_dependency < node->dependencies.count) {
            struct node *dependency = node->dependencies.items[mark->next_dependency++];
            TRY(VALID(marks[dependency->index].visit != ON_PATH)); // a cycle
            if (marks[dependency->index].visit == UNVISITED) path[depth++] = dependency;
        } else {
            mark->visit = PLACED;
            depth--;
            TRY(REQUIRE(ARRAY_PUSH(&graph->order, node), STATUS_OUT_OF_MEMORY));
        }
    }
    return STATUS_SUCCESS;
}

static enum status put_in_order(struct graph *graph) {
    struct mark *marks = calloc(graph->nodes.count + 1, sizeof *marks);
    struct node **path = calloc(graph->nodes.count + 1, sizeof *path);
    enum status status = REQUIRE(marks && path, STATUS_OUT_OF_MEMORY);
    graph->form = GRAPH_EXECUTABLE;
    ARRAY_EACH (node, &graph->nodes) {
        if (!status && marks[(*node)->index].visit == UNVISITED)
            status = place(graph, *node, marks, path);
        if (!status && (*node)->work.kind == WORK_GRAPH) status = put_in_order((*node)->work.graph);
    }
    free(marks);
    free(path);
    return status;
}

enum status graph_instantiate(struct graph **result, const struct graph *graph) {
    struct graph *executable;
    TRY(THEN(graph_check(graph, GRAPH_EDITABLE), VALID(result)));
    TRY(graph_clone(&executable, graph));
    enum status status = put_in_order(executable);
    if (status) graph_destroy(executable, GRAPH_ANY);
    return THEN(status, GIVE(result, executable));
}

enum status graph_replace(struct node *node, const struct work *work) {
    struct work kept;
    TRY(THEN(graph_check_node(node), VALID(node->work.kind == work->kind)));
    TRY(work_keep(&kept, work));
    work_release(&node->work);
    node->work = kept;
    bool needs_order = kept.kind == WORK_GRAPH && node->graph->form == GRAPH_EXECUTABLE;
    return needs_order ? put_in_order(kept.graph) : STATUS_SUCCESS;
}

enum status graph_find_copy(struct node **copy, const struct node *original,
                            const struct graph *clone) {
    TRY(THEN(graph_check(clone, GRAPH_ANY), graph_check_node(original)));
    // Unless a node has been removed since, it is in the same place.
    for (size_t step = 0; step < clone->nodes.count; step++) {
        struct node *node = clone->nodes.items[(original->index + step) % clone->nodes.count];
        if (node->origin == original->id) return GIVE(copy, node);
    }
    return STATUS_INVALID_VALUE;
}

enum status graph_run(const struct graph *graph, uint32_t stream) {
    ARRAY_EACH (node, &graph->order)
        if (!(*node)->disabled && !device_health()) TRY(work_run(&(*node)->work, stream));
    return STATUS_SUCCESS;
}

static enum graph_mismatch compare(const struct node *left, const struct node *right) {
    if (left->dependencies.count != right->dependencies.count) return GRAPH_OTHER_SHAPE;
    for (size_t at = 0; at < left->dependencies.count; at++)
        if (left->dependencies.items[at]->index != right->dependencies.items[at]->index)
            return GRAPH_OTHER_SHAPE;
    return left->work.kind == right->work.kind ? GRAPH_MATCHES : GRAPH_OTHER_KIND;
}

enum status graph_update(struct graph *executable, const struct graph *graph,
                         enum graph_mismatch *mismatch, struct node **where) {
    *mismatch = GRAPH_MATCHES;
    *where = NULL;
    TRY(THEN(graph_check(executable, GRAPH_EXECUTABLE), graph_check(graph, GRAPH_EDITABLE)));
    if (executable->nodes.count != graph->nodes.count) *mismatch = GRAPH_OTHER_SHAPE;
    ARRAY_EACH (node, &graph->nodes)
        if (!*mismatch && (*mismatch = compare(*node, executable->nodes.items[(*node)->index])))
            *where = *node;
    TRY(REQUIRE(!*mismatch, STATUS_GRAPH_UPDATE_FAILURE));
    ARRAY_EACH (node, &graph->nodes)
        TRY(graph_replace(executable->nodes.items[(*node)->index], &(*node)->work));
    return STATUS_SUCCESS;
}
