#include "emulator/runtime/work.h"

#include "collect/timeline.h"
#include "emulator/runtime/graphs.h"
#include "emulator/runtime/streams.h"

static enum status work_check(const struct work *work) {
    switch (work->kind) {
    case WORK_LAUNCH: return launch_check(&work->launch);
    case WORK_COPY: return memory_check_copy(&work->copy);
    case WORK_FILL: return memory_check_fill(&work->fill);
    case WORK_HOST_CALL: return VALID(work->call.function);
    case WORK_GRAPH: return graph_check(work->graph, GRAPH_ANY);
    case WORK_RECORD_EVENT:
    case WORK_AWAIT_EVENT: return event_check(work->event);
    case WORK_ALLOCATE:
    case WORK_FREE: return VALID(memory_block(work->memory));
    case WORK_NOTHING: break;
    }
    return STATUS_SUCCESS;
}

static bool is_on_device(const struct region *region) {
    struct allocation found;
    return memory_find(region->start, &found) && found.kind != ALLOCATION_PINNED &&
           found.kind != ALLOCATION_REGISTERED;
}

// A trace shows copies and fills in their order, and with no times: the host's would mislead.
static void trace(const struct work *work, uint32_t stream) {
    static const char *const kinds[2][2] = {{"host-to-host", "host-to-device"},
                                            {"device-to-host", "device-to-device"}};
    struct recorder *recorder = device_recorder();
    if (!recorder || recorder_order(recorder)->subject != SUBJECT_TRACE) return;
    bool is_fill = work->kind == WORK_FILL;
    struct extent extent = is_fill ? work->fill.extent : work->copy.extent;
    struct copy_record copy = {.bytes = extent.width * extent.height * extent.depth,
                               .stream = stream};
    const char *kind =
        is_fill ? "fill" : kinds[is_on_device(&work->copy.from)][is_on_device(&work->copy.to)];
    if (copy.bytes) timeline_copy(recorder, NULL, kind, &copy);
}

// Other threads need not wait for these, and a host function may call the runtime.
static void run_unlocked(const struct work *work) {
    device_leave();
    if (work->kind == WORK_COPY) memory_copy(&work->copy);
    if (work->kind == WORK_FILL) memory_fill(&work->fill);
    if (work->kind == WORK_HOST_CALL) work->call.function(work->call.data);
    device_lock();
}

enum status work_run(const struct work *work, uint32_t stream) {
    TRY(work_check(work));
    switch (work->kind) {
    case WORK_LAUNCH: return launch_run(&work->launch, stream);
    case WORK_COPY:
    case WORK_FILL:
        trace(work, stream);
        run_unlocked(work);
        break;
    case WORK_HOST_CALL: run_unlocked(work); break;
    case WORK_GRAPH: return graph_run(work->graph, stream);
    case WORK_RECORD_EVENT: event_stamp(work->event); break;
    case WORK_ALLOCATE: memory_block(work->memory)->unwanted = false; break;
    case WORK_FREE: return memory_free(work->memory, false);
    case WORK_AWAIT_EVENT:
    case WORK_NOTHING: break;
    }
    return STATUS_SUCCESS;
}

enum status work_keep(struct work *kept, const struct work *work) {
    TRY(work_check(work));
    struct work copy = *work;
    if (work->kind == WORK_LAUNCH) TRY(launch_keep_arguments(&copy.launch));
    if (work->kind == WORK_GRAPH) TRY(graph_clone(&copy.graph, work->graph));
    if (work->kind == WORK_ALLOCATE) TRY(memory_add_graph_user(work->memory));
    *kept = copy;
    return STATUS_SUCCESS;
}

void work_release(struct work *kept) {
    if (kept->kind == WORK_LAUNCH) free(kept->launch.parameters);
    if (kept->kind == WORK_GRAPH) graph_destroy(kept->graph, GRAPH_ANY);
    if (kept->kind == WORK_ALLOCATE) memory_drop_graph_user(kept->memory);
    kept->kind = WORK_NOTHING;
}
