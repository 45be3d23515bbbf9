// The nodes of graphs. Each way to describe a node's work gives three entries: one adds a node, one
// changes it, and one changes its copy in an executable graph.
#include "emulator/runtime/api/api.h"

typedef struct GPU(KernelNodeParams) kernel_parameters;
typedef struct GPU(MemsetParams) fill_parameters;
typedef struct GPU(HostNodeParams) call_parameters;
typedef struct GPU(Memcpy3DParms) copy_parameters;

static enum status find_executable_node(struct node **copy, api_executable executable,
                                        api_node node) {
    return THEN(graph_check(OWN(executable), GRAPH_EXECUTABLE),
                graph_find_copy(copy, OWN(node), OWN(executable)));
}

static enum status replace_in_executable(api_executable executable, api_node node,
                                         const struct work *work) {
    struct node *copy;
    return THEN(find_executable_node(&copy, executable, node), graph_replace(copy, work));
}

// `describe` fills `work` from the parameters that follow it.
#define ADD_ENTRY(name, describe, ...)                                                             \
    ENTRY(name, api_node *node, api_graph graph, const api_node *dependencies, size_t count,       \
          __VA_ARGS__) {                                                                           \
        struct work work;                                                                          \
        return CALL(                                                                               \
            THEN(describe, graph_add(OWN(node), OWN(graph), OWN(dependencies), count, &work)));    \
    }
#define SET_ENTRY(name, describe, ...)                                                             \
    ENTRY(name, api_node node, __VA_ARGS__) {                                                      \
        struct work work;                                                                          \
        return CALL(THEN(describe, graph_replace(OWN(node), &work)));                              \
    }
#define EXECUTABLE_ENTRY(name, describe, ...)                                                      \
    ENTRY(name, api_executable executable, api_node node, __VA_ARGS__) {                           \
        struct work work;                                                                          \
        return CALL(THEN(describe, replace_in_executable(executable, node, &work)));               \
    }
#define NODE_ENTRIES(kind, suffix, setter, ...)                                                    \
    ADD_ENTRY(GraphAdd##kind##Node##suffix, __VA_ARGS__)                                           \
    SET_ENTRY(Graph##kind##Node##setter##suffix, __VA_ARGS__)                                      \
    EXECUTABLE_ENTRY(GraphExec##kind##Node##setter##suffix, __VA_ARGS__)

static enum status plainly(struct work *work, struct work described) {
    return GIVE(work, described);
}

static enum status describe_kernel(struct work *work, const kernel_parameters *it) {
    return THEN(VALID(it), api_launch(work, it->func, it->gridDim, it->blockDim, it->sharedMemBytes,
                                      it->kernelParams, it->extra));
}

static enum status describe_fill(struct work *work, const fill_parameters *it) {
    return THEN(VALID(it), plainly(work, api_fill(it->dst, it->pitch, it->value, it->elementSize,
                                                  it->width, it->height)));
}

static enum status describe_call(struct work *work, const call_parameters *it) {
    TRY(VALID(it));
    return plainly(work, (struct work){WORK_HOST_CALL, .call = {it->fn, it->userData}});
}

static enum status describe_event(struct work *work, enum work_kind kind, api_event event) {
    return plainly(work, (struct work){kind, .event = OWN(event)});
}

static enum status describe_child(struct work *work, api_graph child) {
    return plainly(work, (struct work){WORK_GRAPH, .graph = OWN(child)});
}

// clang-format off
NODE_ENTRIES(Kernel, , SetParams, describe_kernel(&work, it), const kernel_parameters *it)
NODE_ENTRIES(Memset, , SetParams, describe_fill(&work, it), const fill_parameters *it)
NODE_ENTRIES(Host, , SetParams, describe_call(&work, it), const call_parameters *it)
NODE_ENTRIES(EventRecord, , SetEvent, describe_event(&work, WORK_RECORD_EVENT, it), api_event it)
NODE_ENTRIES(EventWait, , SetEvent, describe_event(&work, WORK_AWAIT_EVENT, it), api_event it)
NODE_ENTRIES(Memcpy, 1D, SetParams, api_copy(&work, to, from, size, direction),
             void *to, const void *from, size_t size, api_direction direction)
NODE_ENTRIES(Memcpy, ToSymbol, SetParams,
             api_copy_symbol(&work, true, symbol, from, size, offset, direction),
             const void *symbol, const void *from, size_t size, size_t offset, api_direction direction)
NODE_ENTRIES(Memcpy, FromSymbol, SetParams,
             api_copy_symbol(&work, false, symbol, to, size, offset, direction),
             void *to, const void *symbol, size_t size, size_t offset, api_direction direction)

ADD_ENTRY(GraphAddMemcpyNode, api_copy_3d(&work, it), const copy_parameters *it)
SET_ENTRY(GraphMemcpyNodeSetParams, api_copy_3d(&work, it), const copy_parameters *it)
EXECUTABLE_ENTRY(GraphExecMemcpyNodeSetParams, api_copy_3d(&work, it),
                 BY_VENDOR(const, ) copy_parameters *it)
ADD_ENTRY(GraphAddChildGraphNode, describe_child(&work, child), api_graph child)
EXECUTABLE_ENTRY(GraphExecChildGraphNodeSetParams, describe_child(&work, child), api_graph child)
// clang-format on

ENTRY(GraphAddEmptyNode, api_node *node, api_graph graph, const api_node *dependencies,
      size_t count) {
    const struct work nothing = {.kind = WORK_NOTHING};
    return CALL(graph_add(OWN(node), OWN(graph), OWN(dependencies), count, &nothing));
}

ENTRY(GraphNodeSetEnabled, api_executable executable, api_node node, unsigned enabled) {
    struct node *copy;
    return CALL(THEN(find_executable_node(&copy, executable, node),
                     (copy->disabled = !enabled, STATUS_SUCCESS)));
}

ENTRY(GraphNodeGetEnabled, api_executable executable, api_node node, unsigned *enabled) {
    struct node *copy;
    return CALL(
        THEN(find_executable_node(&copy, executable, node), GIVE(enabled, !copy->disabled)));
}

static const struct work *work_of(api_node node) {
    return &((const struct node *)node)->work;
}

ENTRY(GraphNodeGetType, api_node node, enum GPU(GraphNodeType) * type) {
    static const enum GPU(GraphNodeType) types[] = {
        [WORK_NOTHING] = GPU(GraphNodeTypeEmpty),
        [WORK_LAUNCH] = GPU(GraphNodeTypeKernel),
        [WORK_COPY] = GPU(GraphNodeTypeMemcpy),
        [WORK_FILL] = GPU(GraphNodeTypeMemset),
        [WORK_HOST_CALL] = GPU(GraphNodeTypeHost),
        [WORK_GRAPH] = GPU(GraphNodeTypeGraph),
        [WORK_RECORD_EVENT] = GPU(GraphNodeTypeEventRecord),
        [WORK_AWAIT_EVENT] = GPU(GraphNodeTypeWaitEvent),
#if HIP_RELEASE == 5
        [WORK_ALLOCATE] = hipGraphNodeTypeEmpty,
        [WORK_FREE] = hipGraphNodeTypeEmpty,
#else
        [WORK_ALLOCATE] = GPU(GraphNodeTypeMemAlloc),
        [WORK_FREE] = GPU(GraphNodeTypeMemFree),
#endif
    };
    return CALL(THEN(graph_check_node(OWN(node)), GIVE(type, types[work_of(node)->kind])));
}

static kernel_parameters tell_kernel(const struct kernel_launch *it) {
    const uint32_t *grid = it->shape.grid, *block = it->shape.block;
    return (kernel_parameters){.func = (void *)it->kernel,
                               .gridDim = {grid[0], grid[1], grid[2]},
                               .blockDim = {block[0], block[1], block[2]},
                               .sharedMemBytes = (unsigned)it->shape.dynamic_shared_bytes,
                               .kernelParams = it->parameters};
}

static fill_parameters tell_fill(const struct fill *it) {
    return (fill_parameters){.dst = it->to.start,
                             .pitch = it->to.row_pitch,
                             .value = it->value,
                             .elementSize = it->element_size,
                             .width = it->extent.width / it->element_size,
                             .height = it->extent.height};
}

static struct GPU(PitchedPtr) tell_region(const struct region *it, struct extent extent) {
    size_t rows = it->slice_pitch ? it->slice_pitch / it->row_pitch : extent.height;
    return (struct GPU(PitchedPtr)){it->start, it->row_pitch, extent.width, rows};
}

static copy_parameters tell_copy(const struct copy *it) {
    return (copy_parameters){.dstPtr = tell_region(&it->to, it->extent),
                             .srcPtr = tell_region(&it->from, it->extent),
                             .extent = {it->extent.width, it->extent.height, it->extent.depth},
                             .kind = GPU(MemcpyDefault)};
}

static call_parameters tell_call(const struct host_call *it) {
    return (call_parameters){it->function, it->data};
}

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type
#define GET_ENTRY(name, wanted_kind, type, value)                                                  \
    ENTRY(name, api_node node, type *result) {                                                     \
        return CALL(THEN(graph_check_node(OWN(node)),                                              \
                         THEN(VALID(work_of(node)->kind == (wanted_kind)), GIVE(result, value)))); \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
GET_ENTRY(GraphKernelNodeGetParams, WORK_LAUNCH, kernel_parameters, tell_kernel(&work_of(node)->launch))
GET_ENTRY(GraphMemsetNodeGetParams, WORK_FILL, fill_parameters, tell_fill(&work_of(node)->fill))
GET_ENTRY(GraphMemcpyNodeGetParams, WORK_COPY, copy_parameters, tell_copy(&work_of(node)->copy))
GET_ENTRY(GraphHostNodeGetParams, WORK_HOST_CALL, call_parameters, tell_call(&work_of(node)->call))
GET_ENTRY(GraphChildGraphNodeGetGraph, WORK_GRAPH, api_graph, OWN(work_of(node)->graph))
GET_ENTRY(GraphEventRecordNodeGetEvent, WORK_RECORD_EVENT, api_event, OWN(work_of(node)->event))
GET_ENTRY(GraphEventWaitNodeGetEvent, WORK_AWAIT_EVENT, api_event, OWN(work_of(node)->event))
// clang-format on
