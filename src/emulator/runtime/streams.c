#include "emulator/runtime/streams.h"

#include <time.h>

#include "base/map.h"

struct event {
    unsigned flags;
    bool recorded;
    struct timespec time;
    uint64_t capture; // the id of the one in which it was last recorded, else 0
    node_list frontier;
};

static struct map streams, events; // by address
static struct map captures;        // by id
static struct map capturing;       // the streams that take part in one, by address
static struct stream legacy_stream = {.id = 1};
static uint64_t last_id = 1;

static _Thread_local struct {
    struct stream *stream; // on the heap, since a capture may outlive the thread
    bool default_is_own;
    enum capture_mode mode;
} thread;

int stream_top_priority(void) {
    return device_vendor == VENDOR_AMD ? -1 : -5;
}

static void *new_handle(struct map *known, size_t size) {
    void *object = calloc(1, size);
    if (object && map_put(known, (uintptr_t)object, object)) return object;
    free(object);
    return NULL;
}

enum status stream_create(struct stream **result, unsigned flags, int priority) {
    TRY(VALID(result && flags <= STREAM_NON_BLOCKING));
    struct stream *stream = *result = new_handle(&streams, sizeof *stream);
    if (!stream) return STATUS_OUT_OF_MEMORY;
    if (priority < stream_top_priority()) priority = stream_top_priority();
    *stream =
        (struct stream){.id = ++last_id, .flags = flags, .priority = priority < 0 ? priority : 0};
    return STATUS_SUCCESS;
}

enum status stream_find(struct stream *handle, struct stream **stream) {
    if (handle == STREAM_PER_THREAD || (!handle && thread.default_is_own)) {
        if (!thread.stream) TRY(stream_create(&thread.stream, 0, 0));
        handle = thread.stream;
    }
    *stream =
        !handle || handle == STREAM_LEGACY ? &legacy_stream : map_get(&streams, (uintptr_t)handle);
    return REQUIRE(*stream, STATUS_INVALID_HANDLE);
}

static enum status spoil(struct capture *capture, enum status status) {
    capture->invalidated = true;
    return status;
}

// The legacy stream waits for all the blocking ones, which cannot be while they are captured.
static enum status use(struct stream *handle, struct stream **stream) {
    TRY(stream_find(handle, stream));
    if ((*stream)->capture && (*stream)->capture->invalidated) return STATUS_CAPTURE_INVALIDATED;
    if (*stream != &legacy_stream) return STATUS_SUCCESS;
    MAP_EACH (entry, &capturing) {
        const struct stream *other = entry->value;
        if (!(other->flags & STREAM_NON_BLOCKING))
            return spoil(other->capture, STATUS_CAPTURE_IMPLICIT);
    }
    return STATUS_SUCCESS;
}

static void leave_capture(struct stream *stream) {
    map_remove(&capturing, (uintptr_t)stream);
    stream->capture = NULL;
    ARRAY_FREE(&stream->frontier);
}

static struct stream *any_member(const struct capture *capture) {
    MAP_EACH (entry, &capturing)
        if (((struct stream *)entry->value)->capture == capture) return entry->value;
    return NULL;
}

static void dissolve(struct capture *capture) {
    for (struct stream *member; (member = any_member(capture));) leave_capture(member);
    map_remove(&captures, capture->id);
    graph_destroy(capture->graph, GRAPH_ANY);
    free(capture);
}

enum status stream_destroy(struct stream *stream) {
    TRY(REQUIRE(map_remove(&streams, (uintptr_t)stream), STATUS_INVALID_HANDLE));
    if (stream->capture && stream->capture->origin == stream) dissolve(stream->capture);
    leave_capture(stream);
    free(stream);
    return STATUS_SUCCESS;
}

static bool contains(const node_list *list, const struct node *node) {
    ARRAY_EACH (item, list)
        if (*item == node) return true;
    return false;
}

static enum status merge(node_list *list, struct node *const *nodes, size_t count) {
    for (size_t at = 0; at < count; at++)
        if (!contains(list, nodes[at]))
            TRY(REQUIRE(ARRAY_PUSH(list, nodes[at]), STATUS_OUT_OF_MEMORY));
    return STATUS_SUCCESS;
}

enum status stream_submit(struct stream *handle, const struct work *work) {
    struct stream *stream;
    TRY(use(handle, &stream));
    if (!stream->capture) return work_run(work, (uint32_t)stream->id);
    struct node *node;
    enum status status = graph_add(&node, stream->capture->graph, stream->frontier.items,
                                   stream->frontier.count, work);
    if (status) return spoil(stream->capture, status);
    stream->frontier.count = 0;
    return merge(&stream->frontier, &node, 1);
}

enum status stream_synchronise(struct stream *handle) {
    struct stream *stream;
    TRY(use(handle, &stream));
    return stream->capture ? spoil(stream->capture, STATUS_CAPTURE_UNSUPPORTED) : STATUS_SUCCESS;
}

enum status stream_allocate(struct stream *handle, void **base, size_t size) {
    struct stream *stream;
    TRY(THEN(use(handle, &stream), memory_allocate(base, size, ALLOCATION_DEVICE, 0)));
    if (!stream->capture || !*base) return STATUS_SUCCESS;
    // Until the graph is launched, the program does not have this memory.
    enum status status = stream_submit(handle, &(struct work){WORK_ALLOCATE, .memory = *base});
    memory_free(*base, false);
    return status;
}

enum status event_create(struct event **event, unsigned flags) {
    TRY(GIVE(event, new_handle(&events, sizeof **event)));
    if (*event) (*event)->flags = flags;
    return REQUIRE(*event, STATUS_OUT_OF_MEMORY);
}

enum status event_check(const struct event *event) {
    return REQUIRE(map_get(&events, (uintptr_t)event), STATUS_INVALID_HANDLE);
}

enum status event_destroy(struct event *event) {
    TRY(event_check(event));
    map_remove(&events, (uintptr_t)event);
    ARRAY_FREE(&event->frontier);
    free(event);
    return STATUS_SUCCESS;
}

void event_stamp(struct event *event) {
    clock_gettime(CLOCK_MONOTONIC, &event->time);
    event->recorded = true;
    event->capture = 0;
}

enum status event_record(struct event *event, struct stream *handle, unsigned flags) {
    struct stream *stream;
    TRY(THEN(event_check(event), use(handle, &stream)));
    if (!stream->capture || flags & EVENT_EXTERNAL)
        return stream_submit(handle, &(struct work){WORK_RECORD_EVENT, .event = event});
    event->capture = stream->capture->id;
    event->frontier.count = 0;
    return merge(&event->frontier, stream->frontier.items, stream->frontier.count);
}

static enum status join(struct stream *stream, struct capture *capture) {
    TRY(REQUIRE(map_put(&capturing, (uintptr_t)stream, stream), STATUS_OUT_OF_MEMORY));
    stream->capture = capture;
    return STATUS_SUCCESS;
}

enum status event_await(struct event *event, struct stream *handle, unsigned flags) {
    struct stream *stream;
    TRY(THEN(event_check(event), use(handle, &stream)));
    if (flags & EVENT_EXTERNAL)
        return stream_submit(handle, &(struct work){WORK_AWAIT_EVENT, .event = event});
    struct capture *capture = map_get(&captures, event->capture);
    if (!capture)
        return stream->capture && event->recorded && !event->capture
                   ? spoil(stream->capture, STATUS_CAPTURE_ISOLATION)
                   : STATUS_SUCCESS;
    if (stream == &legacy_stream) return spoil(capture, STATUS_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != capture)
        return spoil(stream->capture, spoil(capture, STATUS_CAPTURE_MERGE));
    return THEN(join(stream, capture),
                merge(&stream->frontier, event->frontier.items, event->frontier.count));
}

enum status event_synchronise(struct event *event) {
    TRY(event_check(event));
    struct capture *capture = map_get(&captures, event->capture);
    return capture ? spoil(capture, STATUS_CAPTURED_EVENT) : STATUS_SUCCESS;
}

static enum status check_timed(const struct event *event) {
    TRY(event_check(event));
    return REQUIRE(event->recorded && !(event->flags & EVENT_WITHOUT_TIMING),
                   STATUS_INVALID_HANDLE);
}

enum status event_elapsed(float *milliseconds, const struct event *start, const struct event *end) {
    TRY(THEN(check_timed(start), check_timed(end)));
    return GIVE(milliseconds, (float)((double)(end->time.tv_sec - start->time.tv_sec) * 1e3 +
                                      (double)(end->time.tv_nsec - start->time.tv_nsec) / 1e6));
}

void capture_use_per_thread_stream(void) {
    thread.default_is_own = true;
}

enum status capture_begin(struct stream *handle, unsigned mode) {
    struct stream *stream;
    TRY(THEN(stream_find(handle, &stream), VALID(mode <= CAPTURE_RELAXED)));
    TRY(REQUIRE(stream != &legacy_stream, STATUS_CAPTURE_UNSUPPORTED));
    TRY(REQUIRE(!stream->capture, STATUS_ILLEGAL_STATE));
    struct capture *capture = malloc(sizeof *capture);
    if (!capture) return STATUS_OUT_OF_MEMORY;
    *capture = (struct capture){.id = ++last_id, .origin = stream, .mode = mode, .thread = &thread};
    enum status status = REQUIRE(map_put(&captures, capture->id, capture), STATUS_OUT_OF_MEMORY);
    status = THEN(status, THEN(graph_create(&capture->graph), join(stream, capture)));
    if (status) dissolve(capture);
    return status;
}

static bool has_dependents(const struct graph *graph, const struct node *node) {
    ARRAY_EACH (other, &graph->nodes)
        if (graph_depends_on(*other, node)) return true;
    return false;
}

static bool all_joined(const struct capture *capture) {
    MAP_EACH (entry, &capturing) {
        const struct stream *stream = entry->value;
        ARRAY_EACH (node, &stream->frontier)
            if (stream->capture == capture && !contains(&capture->origin->frontier, *node) &&
                !has_dependents(capture->graph, *node))
                return false;
    }
    return true;
}

enum status capture_end(struct stream *handle, struct graph **graph) {
    struct stream *stream;
    TRY(THEN(stream_find(handle, &stream), GIVE(graph, NULL)));
    struct capture *capture = stream->capture;
    if (!capture) return STATUS_ILLEGAL_STATE;
    if (capture->origin != stream) return spoil(capture, STATUS_CAPTURE_UNMATCHED);
    if (capture->mode != CAPTURE_RELAXED && capture->thread != &thread)
        return spoil(capture, STATUS_CAPTURE_WRONG_THREAD);
    enum status status = THEN(REQUIRE(!capture->invalidated, STATUS_CAPTURE_INVALIDATED),
                              REQUIRE(all_joined(capture), STATUS_CAPTURE_UNJOINED));
    if (!status) {
        *graph = capture->graph;
        capture->graph = NULL;
    }
    dissolve(capture);
    return status;
}

enum status capture_set_frontier(struct stream *handle, struct node *const *nodes, size_t count,
                                 bool replace) {
    struct stream *stream;
    TRY(THEN(use(handle, &stream), REQUIRE(stream->capture, STATUS_ILLEGAL_STATE)));
    for (size_t at = 0; at < count; at++) TRY(THEN(VALID(nodes), graph_check_node(nodes[at])));
    // The program may pass the very list that it was shown.
    node_list frontier = {0};
    enum status status =
        merge(&frontier, stream->frontier.items, replace ? 0 : stream->frontier.count);
    status = THEN(status, merge(&frontier, nodes, count));
    ARRAY_FREE(&stream->frontier);
    stream->frontier = frontier;
    return status;
}

enum status capture_exchange_mode(unsigned *mode) {
    TRY(VALID(mode && *mode <= CAPTURE_RELAXED));
    enum capture_mode old = thread.mode;
    thread.mode = *mode;
    *mode = old;
    return STATUS_SUCCESS;
}

enum status capture_allow_waiting(void) {
    if (thread.mode == CAPTURE_RELAXED) return STATUS_SUCCESS;
    MAP_EACH (entry, &captures) {
        struct capture *capture = entry->value;
        bool forbids = capture->thread == &thread
                           ? capture->mode != CAPTURE_RELAXED
                           : capture->mode == CAPTURE_GLOBAL && thread.mode == CAPTURE_GLOBAL;
        if (forbids) return spoil(capture, STATUS_CAPTURE_UNSUPPORTED);
    }
    return STATUS_SUCCESS;
}
