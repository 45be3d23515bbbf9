// A graph runs the program's own kernels. Its launches are numbered all the same, and listed.
#include <pthread.h>

#include "base/array.h"
#include "base/map.h"
#include "collect/probes/collector.h"

enum { NODE_KERNEL = 0, NODE_GRAPH = 4 };

struct kernel_node {
#if FOR_HIP
    struct dim3 block;
    void **extra;
    const void *kernel;
    struct dim3 grid;
    void **parameters;
    unsigned shared_bytes;
#else
    const void *kernel;
    struct dim3 grid, block;
    unsigned shared_bytes;
    void **parameters, **extra;
#endif
};

typedef ARRAY(struct kernel_node) node_list;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map executables;

// HIP 5.2 numbers them from 1.
static int type_of(void *node) {
    enum { HIP_5_3 = 50300000 };
    int type = -1, version = HIP_5_3;
    if (FOR_HIP) RUNTIME(hipRuntimeGetVersion, int *)(&version);
    RUNTIME(GPU(GraphNodeGetType), void *, int *)(node, &type);
    return type - (version < HIP_5_3);
}

static void list_kernels(void *graph, node_list *kernels) {
    int (*get_nodes)(void *, void **, size_t *) =
        RUNTIME(GPU(GraphGetNodes), void *, void **, size_t *);
    size_t count = 0;
    void **nodes = get_nodes(graph, NULL, &count) || !count ? NULL : calloc(count, sizeof *nodes);
    if (!nodes || get_nodes(graph, nodes, &count)) count = 0;
    for (size_t at = 0; at < count; at++) {
        int type = type_of(nodes[at]);
        void *child;
        struct kernel_node node = {0};
        if (type == NODE_GRAPH &&
            !RUNTIME(GPU(GraphChildGraphNodeGetGraph), void *, void **)(nodes[at], &child))
            list_kernels(child, kernels);
        if (type != NODE_KERNEL) continue;
        RUNTIME(GPU(GraphKernelNodeGetParams), void *, struct kernel_node *)(nodes[at], &node);
        if (!ARRAY_PUSH(kernels, node)) break;
    }
    free((void *)nodes);
}

static void forget(void *executable) {
    node_list *kernels = map_remove(&executables, (uintptr_t)executable);
    if (kernels) ARRAY_FREE(kernels);
    free(kernels);
}

static int remember(int status, void **executable, void *graph) {
    node_list *kernels = !status && collector_recorder() ? calloc(1, sizeof *kernels) : NULL;
    if (!kernels) return status;
    struct visit visit = runtime_enter();
    list_kernels(graph, kernels);
    runtime_leave(visit);
    pthread_mutex_lock(&lock);
    forget(*executable);
    if (!map_put(&executables, (uintptr_t)*executable, kernels)) ARRAY_FREE(kernels), free(kernels);
    pthread_mutex_unlock(&lock);
    return status;
}

static int number_kernels(int status, void *executable, void *stream) {
    pthread_mutex_lock(&lock);
    const node_list *kernels = status ? NULL : map_get(&executables, (uintptr_t)executable);
    for (size_t at = 0; kernels && at < kernels->count; at++) {
        const struct kernel_node *node = &kernels->items[at];
        collector_pass_over(
            &(struct attempt){
                .kernel = node->kernel, .grid = node->grid, .block = node->block, .stream = stream},
            order_captures(recorder_order(collector_recorder()))
                ? "it ran in a graph, where no launch can be captured"
                : "it ran in a graph, where the probes do not count");
    }
    pthread_mutex_unlock(&lock);
    return status;
}

// The forms differ, by release too, only in what follows the graph.
#define INSTANTIATES(name)                                                                         \
    EXPORTED int name(void **executable, void *graph, uintptr_t a, uintptr_t b, uintptr_t c) {     \
        return remember(NEXT(name)(executable, graph, a, b, c), executable, graph);                \
    }
INSTANTIATES(GPU(GraphInstantiate))
INSTANTIATES(GPU(GraphInstantiateWithFlags))
INSTANTIATES(GPU(GraphInstantiateWithParams))

#define LAUNCHES(name, meant)                                                                      \
    EXPORTED int name(void *executable, void *stream) {                                            \
        return number_kernels(NEXT(name)(executable, stream), executable, meant);                  \
    }
LAUNCHES(GPU(GraphLaunch), stream)
LAUNCHES(BY_VENDOR(cudaGraphLaunch_ptsz, hipGraphLaunch_spt), PER_THREAD(stream))

EXPORTED int GPU(GraphExecDestroy)(void *executable) {
    pthread_mutex_lock(&lock);
    forget(executable);
    pthread_mutex_unlock(&lock);
    return NEXT(GPU(GraphExecDestroy))(executable);
}
