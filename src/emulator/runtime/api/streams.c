// Streams, events, and the capture of streams.
#include "emulator/runtime/api/api.h"

typedef enum GPU(StreamCaptureMode) api_capture_mode;
typedef enum GPU(StreamCaptureStatus) api_capture_status;

// Reads a field of the stream.
#define TELL(result, field)                                                                        \
    CALL(THEN(stream_find(OWN(handle), &stream), GIVE(result, stream->field)))

ENTRY(StreamCreateWithPriority, api_stream *stream, unsigned flags, int priority) {
    return CALL(stream_create(OWN(stream), flags, priority));
}

ENTRY(StreamCreateWithFlags, api_stream *stream, unsigned flags) {
    return GPU(StreamCreateWithPriority)(stream, flags, 0);
}

ENTRY(StreamCreate, api_stream *stream) {
    return GPU(StreamCreateWithPriority)(stream, 0, 0);
}

ENTRY(StreamDestroy, api_stream stream) {
    return CALL(stream_destroy(OWN(stream)));
}

ENTRY(StreamSynchronize, api_stream stream) {
    return CALL(stream_synchronise(OWN(stream)));
}

ENTRY(StreamQuery, api_stream stream) {
    return GPU(StreamSynchronize)(stream);
}

ENTRY(StreamGetFlags, api_stream handle, unsigned *flags) {
    struct stream *stream;
    return TELL(flags, flags);
}

ENTRY(StreamGetPriority, api_stream handle, int *priority) {
    struct stream *stream;
    return TELL(priority, priority);
}

ENTRY(StreamGetId, api_stream handle, unsigned long long *id) {
    struct stream *stream;
    return TELL(id, id);
}

ENTRY(StreamGetDevice, api_stream handle, int *device) {
    struct stream *stream;
    return CALL(THEN(stream_find(OWN(handle), &stream), GIVE(device, 0)));
}

ENTRY(DeviceGetStreamPriorityRange, int *least, int *greatest) {
    return QUERY(THEN(OFFER(least, 0), OFFER(greatest, stream_top_priority())));
}

enum status api_submit_call(void (*function)(void *), void *data, api_stream stream) {
    return stream_submit(OWN(stream), &(struct work){WORK_HOST_CALL, .call = {function, data}});
}

ENTRY(LaunchHostFunc, api_stream stream, GPU(HostFn_t) function, void *data) {
    return CALL(api_submit_call(function, data, stream));
}

// It cannot be captured, and it is called even after a fault, to be told of it.
ENTRY(StreamAddCallback, api_stream stream, GPU(StreamCallback_t) callback, void *data,
      unsigned flags) {
    api_error error = QUERY(THEN(VALID(callback && !flags), stream_synchronise(OWN(stream))));
    if (!error && callback) callback(stream, CALL(STATUS_SUCCESS), data);
    return error;
}

ENTRY(EventCreateWithFlags, api_event *event, unsigned flags) {
    return CALL(event_create(OWN(event), flags));
}

ENTRY(EventCreate, api_event *event) {
    return GPU(EventCreateWithFlags)(event, 0);
}

ENTRY(EventDestroy, api_event event) {
    return CALL(event_destroy(OWN(event)));
}

ENTRY(EventRecordWithFlags, api_event event, api_stream stream, unsigned flags) {
    return CALL(event_record(OWN(event), OWN(stream), flags));
}

ENTRY(EventRecord, api_event event, api_stream stream) {
    return GPU(EventRecordWithFlags)(event, stream, 0);
}

ENTRY(EventSynchronize, api_event event) {
    return CALL(event_synchronise(OWN(event)));
}

ENTRY(EventQuery, api_event event) {
    return GPU(EventSynchronize)(event);
}

ENTRY(EventElapsedTime, float *milliseconds, api_event start, api_event end) {
    return CALL(event_elapsed(milliseconds, OWN(start), OWN(end)));
}

ENTRY(StreamWaitEvent, api_stream stream, api_event event, unsigned flags) {
    return CALL(event_await(OWN(event), OWN(stream), flags));
}

ENTRY(StreamBeginCapture, api_stream stream, api_capture_mode mode) {
    return CALL(capture_begin(OWN(stream), mode));
}

// The other per-thread forms are aliases, since work is done at once on whichever stream.
EXPORTED api_error BY_VENDOR(cudaStreamBeginCapture_ptsz,
                             hipStreamBeginCapture_spt)(api_stream stream, api_capture_mode mode) {
    capture_use_per_thread_stream();
    return GPU(StreamBeginCapture)(stream, mode);
}

ENTRY(StreamEndCapture, api_stream stream, api_graph *graph) {
    return CALL(capture_end(OWN(stream), OWN(graph)));
}

ENTRY(ThreadExchangeStreamCaptureMode, api_capture_mode *mode) {
    return CALL(capture_exchange_mode(OWN(mode)));
}

static enum status describe_capture(api_stream handle, api_capture_status *status,
                                    unsigned long long *id, api_graph *graph,
                                    const api_node **frontier, size_t *count) {
    struct stream *stream;
    TRY(THEN(stream_find(OWN(handle), &stream), GIVE(status, GPU(StreamCaptureStatusNone))));
    const struct capture *capture = stream->capture;
    if (!capture) return STATUS_SUCCESS;
    *status =
        capture->invalidated ? GPU(StreamCaptureStatusInvalidated) : GPU(StreamCaptureStatusActive);
    if (id) *id = capture->id;
    if (graph) *graph = OWN(capture->graph);
    if (frontier) *frontier = OWN(stream->frontier.items);
    return OFFER(count, stream->frontier.count);
}

ENTRY(StreamIsCapturing, api_stream stream, api_capture_status *status) {
    return CALL(describe_capture(stream, status, NULL, NULL, NULL, NULL));
}

#if CUDA_RELEASE >= 13
ENTRY(StreamGetCaptureInfo, api_stream stream, api_capture_status *status, unsigned long long *id,
      api_graph *graph, const api_node **frontier, const cudaGraphEdgeData **edges, size_t *count) {
    if (edges) *edges = NULL;
    return CALL(describe_capture(stream, status, id, graph, frontier, count));
}

ENTRY(StreamUpdateCaptureDependencies, api_stream stream, api_node *nodes,
      const cudaGraphEdgeData *edges, size_t count, unsigned flags) {
    return CALL(capture_set_frontier(OWN(stream), OWN(nodes), count, flags));
}
#else
ENTRY(StreamGetCaptureInfo_v2, api_stream stream, api_capture_status *status,
      unsigned long long *id, api_graph *graph, const api_node **frontier, size_t *count) {
    return CALL(describe_capture(stream, status, id, graph, frontier, count));
}

ENTRY(StreamUpdateCaptureDependencies, api_stream stream, api_node *nodes, size_t count,
      unsigned flags) {
    return CALL(capture_set_frontier(OWN(stream), OWN(nodes), count, flags));
}
#endif

#if FOR_HIP
ENTRY(StreamGetCaptureInfo, api_stream stream, api_capture_status *status, unsigned long long *id) {
    return CALL(describe_capture(stream, status, id, NULL, NULL, NULL));
}
#endif
