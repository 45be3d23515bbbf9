#include <unistd.h>

#include "check.h"

#if defined(__HIP__) || CUDART_VERSION < 13000
#define NO_EDGE_DATA
#else
#define NO_EDGE_DATA nullptr,
#endif

static cudaStream_t new_stream() {
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    return stream;
}

static cudaEvent_t new_event() {
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    return event;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph) {
    cudaGraphExec_t executable = nullptr;
    OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
}

static void count_call(void *calls) {
    ++*(int *)calls;
}

CASE(streams_and_events) {
    cudaStream_t first = new_stream(), second;
    cudaEvent_t start = new_event(), end = new_event(), untimed;
    int *number = allocate<int>(1), least, greatest, priority, calls = 0;
    unsigned flags;
    float milliseconds;
    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    OK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -100));
    OK(cudaStreamGetPriority(second, &priority));
    OK(cudaStreamGetFlags(second, &flags));
    EQUAL(priority, greatest);
    EQUAL(greatest, BY_VENDOR(-5, -1));
    EQUAL(flags, cudaStreamNonBlocking);

    OK(cudaEventQuery(start));
    FAILS(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorInvalidResourceHandle);
    append<<<1, 1, 0, first>>>(number, 1);
    OK(cudaEventRecord(start, first));
    OK(cudaEventSynchronize(start));
    usleep(20000);
    OK(cudaStreamWaitEvent(second, start, 0));
    append<<<1, 1, 0, second>>>(number, 2);
    OK(cudaLaunchHostFunc(second, count_call, &calls));
    OK(cudaStreamAddCallback(
        second,
        [](cudaStream_t, cudaError_t error, void *calls) { *(int *)calls += error ? 0 : 10; },
        &calls, 0));
    OK(cudaEventRecord(end, second));
    EQUAL(fetch(number), 12);
    EQUAL(calls, 11);
    OK(cudaEventElapsedTime(&milliseconds, start, end));
    EQUAL(milliseconds >= 19, true);

    OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    OK(cudaEventRecord(untimed, first));
    OK(cudaStreamSynchronize(first));
    FAILS(cudaEventElapsedTime(&milliseconds, start, untimed), cudaErrorInvalidResourceHandle);
    FAILS(cudaStreamDestroy(nullptr), cudaErrorInvalidResourceHandle);
    OK(cudaStreamDestroy(first));
    OK(cudaEventDestroy(start));
}

CASE(capture) {
    cudaStream_t origin = new_stream(), side = new_stream();
    cudaEvent_t forked = new_event(), joined = new_event();
    int *numbers = allocate<int>(2), calls = 0;
    cudaGraph_t graph;
    cudaStreamCaptureStatus status;
    OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    append<<<1, 1, 0, origin>>>(numbers, 1);
    OK(cudaEventRecord(forked, origin));
    OK(cudaStreamWaitEvent(side, forked, 0));
    OK(cudaStreamIsCapturing(side, &status));
    EQUAL(status, cudaStreamCaptureStatusActive);
    append<<<1, 1, 0, side>>>(numbers + 1, 7);
    append<<<1, 1, 0, origin>>>(numbers, 2);
    OK(cudaEventRecord(joined, side));
    OK(cudaStreamWaitEvent(origin, joined, 0));
    OK(cudaLaunchHostFunc(origin, count_call, &calls));
    OK(cudaStreamEndCapture(origin, &graph));
    EQUAL(fetch(numbers), 0);

    size_t nodes, roots, edges;
    OK(cudaGraphGetNodes(graph, nullptr, &nodes));
    OK(cudaGraphGetRootNodes(graph, nullptr, &roots));
    OK(cudaGraphGetEdges(graph, nullptr, nullptr, NO_EDGE_DATA & edges));
    EQUAL(nodes * 100 + roots * 10 + edges, 414);
    cudaGraphExec_t executable = instantiate(graph);
    OK(cudaGraphDestroy(graph));
    for (int launch = 0; launch < 3; launch++) OK(cudaGraphLaunch(executable, side));
    EQUAL(fetch(numbers), 121212);
    EQUAL(fetch(numbers + 1), 777);
    EQUAL(calls, 3);
    OK(cudaGraphExecDestroy(executable));
}

template <class Mistake> static void spoil_capture(cudaError_t at_end, Mistake mistake) {
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    mistake(stream);
    FAILS(cudaStreamEndCapture(stream, &graph), at_end);
    EQUAL(graph, nullptr);
    OK(cudaStreamSynchronize(stream));
}

CASE(capture_mistakes) {
    const cudaError_t spoilt = cudaErrorStreamCaptureInvalidated;
    const cudaError_t unsupported = cudaErrorStreamCaptureUnsupported;
    int *number = allocate<int>(1);
    void *memory;
    cudaGraph_t graph;
    cudaStream_t side = new_stream();
    cudaEvent_t event = new_event();
    append<<<1, 1>>>(number, 0);
    FAILS(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal), unsupported);
    FAILS(cudaStreamEndCapture(side, &graph), cudaErrorIllegalState);
    spoil_capture(spoilt, [&](cudaStream_t it) { FAILS(cudaStreamSynchronize(it), unsupported); });
    spoil_capture(spoilt, [&](cudaStream_t) { FAILS(cudaDeviceSynchronize(), unsupported); });
    spoil_capture(spoilt, [&](cudaStream_t it) {
        FAILS(cudaMalloc(&memory, 4), unsupported);
        LAUNCH_FAILS(spoilt, append<<<1, 1, 0, it>>>(number, 1));
    });
    spoil_capture(spoilt, [&](cudaStream_t) {
        FAILS(cudaMemcpy(&memory, number, 4, cudaMemcpyDeviceToHost),
              cudaErrorStreamCaptureImplicit);
    });
    spoil_capture(cudaErrorStreamCaptureUnjoined, [&](cudaStream_t it) {
        OK(cudaEventRecord(event, it));
        OK(cudaStreamWaitEvent(side, event, 0));
        append<<<1, 1, 0, side>>>(number, 1);
    });
    EQUAL(fetch(number), 0);
}

CASE(captured_allocation) {
    cudaStream_t stream = new_stream();
    int *result = allocate<int>(1), *scratch;
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync((void **)&scratch, 4, stream));
    OK(cudaMemcpyAsync(scratch, result, 4, cudaMemcpyDeviceToDevice, stream));
    append<<<1, 1, 0, stream>>>(scratch, 3);
    OK(cudaMemcpyAsync(result, scratch, 4, cudaMemcpyDeviceToDevice, stream));
    OK(cudaFreeAsync(scratch, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    cudaGraphExec_t executable = instantiate(graph);
    for (int launch = 0; launch < 2; launch++) OK(cudaGraphLaunch(executable, stream));
    EQUAL(fetch(result), 33);
}

static cudaKernelNodeParams appending(void **parameters) {
    cudaKernelNodeParams it = {};
    it.func = (void *)append;
    it.gridDim = it.blockDim = 1;
    it.kernelParams = parameters;
    return it;
}

CASE(built_graph) {
    int *number = allocate<int>(1), digit = 1;
    void *parameters[] = {&number, &digit};
    cudaKernelNodeParams kernel = appending(parameters), seen;
    cudaMemsetParams fill = {};
    fill.dst = number, fill.value = 9, fill.elementSize = 4, fill.width = fill.height = 1;
    cudaGraph_t graph, child;
    cudaGraphNode_t last, middle, first, inner;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphCreate(&child, 0));
    // They are added in the reverse of the order in which they must run.
    OK(cudaGraphAddKernelNode(&last, graph, nullptr, 0, &kernel));
    digit = 2;
    OK(cudaGraphAddKernelNode(&inner, child, nullptr, 0, &kernel));
    OK(cudaGraphAddChildGraphNode(&middle, graph, nullptr, 0, child));
    OK(cudaGraphAddMemsetNode(&first, graph, nullptr, 0, &fill));
    cudaGraphNode_t from[] = {middle, first, last}, to[] = {last, middle, first};
    OK(cudaGraphAddDependencies(graph, from, to, NO_EDGE_DATA 2));
    FAILS(cudaGraphAddDependencies(graph, from, to, NO_EDGE_DATA 1), cudaErrorInvalidValue);
    OK(cudaGraphKernelNodeGetParams(last, &seen));
    EQUAL(*(int *)seen.kernelParams[1], 1);
    cudaGraphNodeType type;
    OK(cudaGraphNodeGetType(first, &type));
    EQUAL(type, cudaGraphNodeTypeMemset);

    cudaGraphExec_t executable = instantiate(graph), never;
    OK(cudaGraphLaunch(executable, nullptr));
    EQUAL(fetch(number), 921);
    digit = 5;
    OK(cudaGraphExecKernelNodeSetParams(executable, last, &kernel));
    OK(cudaGraphLaunch(executable, nullptr));
    EQUAL(fetch(number), 925);

    OK(cudaGraphAddDependencies(graph, from + 2, to + 2, NO_EDGE_DATA 1));
    FAILS(cudaGraphInstantiateWithFlags(&never, graph, 0), cudaErrorInvalidValue);
}

static cudaGraph_t capture_digits(int *number, const std::vector<int> &digits) {
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int digit : digits) append<<<1, 1, 0, stream>>>(number, digit);
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraphExecUpdateResult update(cudaGraphExec_t executable, cudaGraph_t graph) {
#ifdef __HIP__
    cudaGraphNode_t where;
    cudaGraphExecUpdateResult result;
    cudaError_t error = cudaGraphExecUpdate(executable, graph, &where, &result);
#else
    cudaGraphExecUpdateResultInfo info;
    cudaError_t error = cudaGraphExecUpdate(executable, graph, &info);
    cudaGraphExecUpdateResult result = info.result;
#endif
    FAILS(error, result ? cudaErrorGraphExecUpdateFailure : cudaSuccess);
    return result;
}

CASE(updated_graph) {
    int *number = allocate<int>(1);
    cudaGraphExec_t executable = instantiate(capture_digits(number, {1, 2}));
    OK(cudaGraphLaunch(executable, nullptr));
    EQUAL(update(executable, capture_digits(number, {3, 4})), cudaGraphExecUpdateSuccess);
    EQUAL(update(executable, capture_digits(number, {5})), cudaGraphExecUpdateErrorTopologyChanged);
    OK(cudaGraphLaunch(executable, nullptr));
    EQUAL(fetch(number), 1234);
}
