// Whole graphs: their shape, and making and launching executable ones.
#include "emulator/runtime/api/api.h"

#include <string.h>

// CUDA 13 gave each edge some data. Here every edge is a full dependency, whose data is all zero.
#if CUDA_RELEASE >= 13
#define EDGE_DATA(qualifier) qualifier cudaGraphEdgeData *edge_data,
#define WITH_PLAIN_EDGES(status, count) THEN(status, clear_edge_data(edge_data, *(count)))

static enum status clear_edge_data(cudaGraphEdgeData *edge_data, size_t count) {
    if (edge_data) memset(edge_data, 0, count * sizeof *edge_data);
    return STATUS_SUCCESS;
}
#else
#define EDGE_DATA(qualifier)
#define WITH_PLAIN_EDGES(status, count) (status)
#endif

// The program's array for some nodes. With no array, it only asks how many there are.
struct listing {
    api_node *items;
    size_t room, count;
};

static struct listing start_listing(api_node *items, const size_t *room) {
    struct listing listing = {items, items && room ? *room : 0, 0};
    if (listing.room) memset(items, 0, listing.room * sizeof *items);
    return listing;
}

static void list(struct listing *listing, struct node *node) {
    if (listing->count < listing->room) listing->items[listing->count] = OWN(node);
    listing->count += !listing->items || listing->count < listing->room;
}

static enum status list_nodes(const struct graph *graph, api_node *items, size_t *count,
                              bool only_roots) {
    TRY(graph_check(graph, GRAPH_EDITABLE));
    struct listing listing = start_listing(items, count);
    ARRAY_EACH (node, &graph->nodes)
        if (!only_roots || !(*node)->dependencies.count) list(&listing, *node);
    return GIVE(count, listing.count);
}

static enum status list_edges(const struct graph *graph, api_node *from, api_node *to,
                              size_t *count) {
    TRY(THEN(graph_check(graph, GRAPH_EDITABLE), VALID(!from == !to)));
    struct listing starts = start_listing(from, count), ends = start_listing(to, count);
    ARRAY_EACH (node, &graph->nodes)
        ARRAY_EACH (dependency, &(*node)->dependencies) {
            list(&starts, *dependency);
            list(&ends, *node);
        }
    return GIVE(count, ends.count);
}

static enum status list_neighbours(const struct node *node, api_node *items, size_t *count,
                                   bool dependents) {
    TRY(graph_check_node(node));
    struct listing listing = start_listing(items, count);
    ARRAY_EACH (other, &node->graph->nodes)
        if (dependents ? graph_depends_on(*other, node) : graph_depends_on(node, *other))
            list(&listing, *other);
    return GIVE(count, listing.count);
}

ENTRY(GraphCreate, api_graph *graph, unsigned flags) {
    return CALL(THEN(VALID(flags == 0), graph_create(OWN(graph))));
}

ENTRY(GraphDestroy, api_graph graph) {
    return CALL(graph_destroy(OWN(graph), GRAPH_EDITABLE));
}

ENTRY(GraphClone, api_graph *clone, api_graph graph) {
    return CALL(graph_clone(OWN(clone), OWN(graph)));
}

ENTRY(GraphNodeFindInClone, api_node *copy, api_node original, api_graph clone) {
    return CALL(graph_find_copy(OWN(copy), OWN(original), OWN(clone)));
}

ENTRY(GraphDestroyNode, api_node node) {
    return CALL(graph_remove(OWN(node)));
}

ENTRY(GraphAddDependencies, api_graph graph, const api_node *from, const api_node *to,
      EDGE_DATA(const) size_t count) {
    return CALL(graph_connect(OWN(graph), OWN(from), OWN(to), count, true));
}

ENTRY(GraphRemoveDependencies, api_graph graph, const api_node *from, const api_node *to,
      EDGE_DATA(const) size_t count) {
    return CALL(graph_connect(OWN(graph), OWN(from), OWN(to), count, false));
}

ENTRY(GraphGetNodes, api_graph graph, api_node *nodes, size_t *count) {
    return CALL(list_nodes(OWN(graph), nodes, count, false));
}

ENTRY(GraphGetRootNodes, api_graph graph, api_node *nodes, size_t *count) {
    return CALL(list_nodes(OWN(graph), nodes, count, true));
}

ENTRY(GraphGetEdges, api_graph graph, api_node *from, api_node *to, EDGE_DATA() size_t *count) {
    return CALL(WITH_PLAIN_EDGES(list_edges(OWN(graph), from, to, count), count));
}

ENTRY(GraphNodeGetDependencies, api_node node, api_node *nodes, EDGE_DATA() size_t *count) {
    return CALL(WITH_PLAIN_EDGES(list_neighbours(OWN(node), nodes, count, false), count));
}

ENTRY(GraphNodeGetDependentNodes, api_node node, api_node *nodes, EDGE_DATA() size_t *count) {
    return CALL(WITH_PLAIN_EDGES(list_neighbours(OWN(node), nodes, count, true), count));
}

ENTRY(GraphInstantiateWithFlags, api_executable *executable, api_graph graph,
      unsigned long long flags) {
    return CALL(graph_instantiate(OWN(executable), OWN(graph)));
}

ENTRY(GraphExecDestroy, api_executable executable) {
    return CALL(graph_destroy(OWN(executable), GRAPH_EXECUTABLE));
}

enum status api_submit_graph(api_executable executable, api_stream stream) {
    return THEN(graph_check(OWN(executable), GRAPH_EXECUTABLE),
                stream_submit(OWN(stream), &(struct work){WORK_GRAPH, .graph = OWN(executable)}));
}

ENTRY(GraphLaunch, api_executable executable, api_stream stream) {
    return CALL(api_submit_graph(executable, stream));
}

ENTRY(GraphUpload, api_executable executable, api_stream stream) {
    return CALL(graph_check(OWN(executable), GRAPH_EXECUTABLE));
}

static enum status update(api_executable executable, api_graph graph, api_node *where,
                          enum GPU(GraphExecUpdateResult) * result) {
    enum graph_mismatch mismatch;
    struct node *node;
    enum status status = graph_update(OWN(executable), OWN(graph), &mismatch, &node);
    if (where) *where = OWN(node);
    TRY(GIVE(result, mismatch == GRAPH_OTHER_SHAPE  ? GPU(GraphExecUpdateErrorTopologyChanged)
                     : mismatch == GRAPH_OTHER_KIND ? GPU(GraphExecUpdateErrorNodeTypeChanged)
                     : status                       ? GPU(GraphExecUpdateError)
                                                    : GPU(GraphExecUpdateSuccess)));
    return status;
}

#if FOR_HIP
ENTRY(GraphInstantiate, api_executable *executable, api_graph graph, api_node *where, char *log,
      size_t log_size) {
    if (log && log_size) *log = '\0';
    return hipGraphInstantiateWithFlags(executable, graph, 0);
}

ENTRY(GraphExecUpdate, api_executable executable, api_graph graph, api_node *where,
      hipGraphExecUpdateResult *result) {
    return CALL(update(executable, graph, where, result));
}
#else
ENTRY(GraphInstantiate, api_executable *executable, api_graph graph, unsigned long long flags) {
    return cudaGraphInstantiateWithFlags(executable, graph, flags);
}

ENTRY(GraphExecUpdate, api_executable executable, api_graph graph,
      cudaGraphExecUpdateResultInfo *it) {
    return CALL(THEN(GIVE(it, (cudaGraphExecUpdateResultInfo){0}),
                     update(executable, graph, &it->errorNode, &it->result)));
}
#endif
