// The collector's lock is held around all of these.
#include "base/arena.h"
#include "base/map.h"
#include "collect/cupti/collector.h"

struct graph {
    struct arena arena;
    ARRAY(struct kernel_launch) kernels;
};

static struct map graphs; // by CUgraphExec

static void add_kernel(struct graph *graph, CUgraphNode node) {
    CUDA_KERNEL_NODE_PARAMS given = {0};
    const char *name = NULL;
    if (driver.cuGraphKernelNodeGetParams_v2(node, &given) != CUDA_SUCCESS) return;
    if (!given.func || driver.cuFuncGetName(&name, given.func) != CUDA_SUCCESS)
        driver.cuKernelGetName(&name, given.kern ? given.kern : (CUkernel)given.func);
    struct kernel_launch kernel = {
        .symbol = arena_string(&graph->arena, name ? name : "(unnamed)"),
        .grid = {given.gridDimX, given.gridDimY, given.gridDimZ},
        .block = {given.blockDimX, given.blockDimY, given.blockDimZ},
    };
    if (!kernel.symbol || !ARRAY_PUSH(&graph->kernels, kernel))
        recorder_fault(recorder, "out of memory");
}

static void add_nodes(struct graph *graph, CUgraph source) {
    size_t count = 0;
    driver.cuGraphGetNodes(source, NULL, &count);
    CUgraphNode *nodes = ARENA_NEW(&graph->arena, CUgraphNode, count);
    if (!count || !nodes || driver.cuGraphGetNodes(source, nodes, &count) != CUDA_SUCCESS) return;
    for (size_t at = 0; at < count; at++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUgraph child;
        driver.cuGraphNodeGetType(nodes[at], &type);
        if (type == CU_GRAPH_NODE_TYPE_KERNEL) add_kernel(graph, nodes[at]);
        if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
            driver.cuGraphChildGraphNodeGetGraph(nodes[at], &child) == CUDA_SUCCESS)
            add_nodes(graph, child);
    }
}

void graphs_add(CUgraphExec ready, CUgraph source) {
    graphs_remove(ready);
    struct graph *graph = calloc(1, sizeof *graph);
    if (graph && map_put(&graphs, (uintptr_t)ready, graph)) {
        add_nodes(graph, source);
    } else {
        free(graph);
        recorder_fault(recorder, "out of memory");
    }
}

void graphs_remove(CUgraphExec ready) {
    struct graph *graph = map_remove(&graphs, (uintptr_t)ready);
    if (!graph) return;
    ARRAY_FREE(&graph->kernels);
    arena_release(&graph->arena);
    free(graph);
}

const struct kernel_launch *graphs_kernels(CUgraphExec ready, size_t *count) {
    const struct graph *graph = map_get(&graphs, (uintptr_t)ready);
    *count = graph ? graph->kernels.count : 0;
    return graph ? graph->kernels.items : NULL;
}
