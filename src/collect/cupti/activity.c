// Tracing. CUPTI times launches and copies by itself, and hands over its records in batches, so the
// launching thread does none of our work. Launches are numbered then, in the order of their calls.
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "collect/cupti/collector.h"

enum { BUFFER_BYTES = 1 << 20, MOST_MARKS = 1 << 16, FLUSH_MICROSECONDS = 500000 };

// From this call on, and until the next mark, work was asked for at this moment.
struct mark {
    uint32_t correlation;
    struct moment moment;
};

static struct {
    atomic_bool running;
    pthread_mutex_t flushing;
    pthread_mutex_t lock;
    struct moment at_start;
    struct mark *marks; // the latest MOST_MARKS, as a ring
    uint64_t mark_count, marked_epoch;
    pthread_t marked_thread;
    struct gpu gpus[MOST_GPUS];
} trace = {.flushing = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};

void activity_mark(uint32_t correlation) {
    uint64_t epoch = recorder_epoch(recorder);
    if (!epoch || !trace.running) return;
    pthread_mutex_lock(&trace.lock);
    if (epoch != trace.marked_epoch || !pthread_equal(trace.marked_thread, pthread_self())) {
        struct mark *mark = &trace.marks[trace.mark_count++ % MOST_MARKS];
        free(mark->moment.ranges);
        *mark = (struct mark){correlation, recorder_moment(recorder)};
        trace.marked_epoch = epoch;
        trace.marked_thread = pthread_self();
    }
    pthread_mutex_unlock(&trace.lock);
}

// The caller frees its ranges. Correlation ids wrap round, so they are compared by their
// difference.
static struct moment moment_of(uint32_t correlation) {
    pthread_mutex_lock(&trace.lock);
    uint64_t oldest = trace.mark_count > MOST_MARKS ? trace.mark_count - MOST_MARKS : 0;
    uint64_t low = oldest, high = trace.mark_count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if ((int32_t)(correlation - trace.marks[middle % MOST_MARKS].correlation) >= 0)
            low = middle + 1;
        else
            high = middle;
    }
    struct moment moment =
        low > oldest ? trace.marks[(low - 1) % MOST_MARKS].moment : trace.at_start;
    if (moment.ranges) moment.ranges = strdup(moment.ranges);
    pthread_mutex_unlock(&trace.lock);
    if (low == oldest && oldest)
        recorder_remark(
            recorder,
            "ranges changed faster than they could be kept, so some launches lack theirs");
    return moment;
}

// Later versions of each record begin as these do.
static void take_kernel(const CUpti_ActivityKernel9 *kernel) {
    struct gpu *gpu = &trace.gpus[kernel->deviceId % MOST_GPUS];
    if (!*gpu->arch) gpus_describe_nvidia((int)kernel->deviceId, gpu);
    struct moment moment = moment_of(kernel->correlationId);
    const char *symbol = kernel->name ? kernel->name : "(unnamed)";
    struct launch_start start = {
        .symbol = symbol,
        .arch = gpu->arch,
        .device = gpu->name,
        .grid = {(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
        .block = {(uint32_t)kernel->blockX, (uint32_t)kernel->blockY, (uint32_t)kernel->blockZ},
        .moment = &moment,
        .library_unwanted = is_in_unwanted_library(symbol),
    };
    struct launch launch;
    if (recorder_begin_launch(recorder, &start, &launch)) {
        bool is_timed = kernel->start && kernel->end >= kernel->start;
        timeline_launch(recorder, &launch,
                        (struct timing_record){
                            .start = is_timed ? kernel->start : 0,
                            .end = is_timed ? kernel->end : 0,
                            .device = kernel->deviceId,
                            .stream = kernel->streamId,
                            .graph = kernel->graphId,
                            .registers = kernel->registersPerThread,
                            .shared_bytes = (uint32_t)(kernel->staticSharedMemory +
                                                       kernel->dynamicSharedMemory),
                            .local_bytes = kernel->localMemoryPerThread,
                        });
        recorder_end_launch(recorder, &launch, NULL, 0);
    }
    free(moment.ranges);
}

static const char *copy_kind(uint8_t kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return "host-to-device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return "device-to-host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: return "host-to-host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return "peer-to-peer";
    default: return "device-to-device";
    }
}

static void take_copy(uint32_t correlation, const char *kind, struct copy_record copy) {
    struct moment moment = moment_of(correlation);
    timeline_copy(recorder, &moment, kind, &copy);
    free(moment.ranges);
}

#define TAKE_COPY(copy, kind)                                                                      \
    take_copy((copy)->correlationId, kind,                                                         \
              (struct copy_record){(copy)->start, (copy)->end, (copy)->bytes, (copy)->deviceId,    \
                                   (copy)->streamId})

static void take_record(const CUpti_Activity *record) {
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) take_kernel((const void *)record);
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) TAKE_COPY(copy, copy_kind(copy->copyKind));
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        TAKE_COPY((const CUpti_ActivityMemcpyPtoP4 *)record, "peer-to-peer");
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        TAKE_COPY((const CUpti_ActivityMemset4 *)record, "fill");
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
    // Until it comes back, a death of the process loses what is in it.
    if (*buffer) recorder_hold(recorder, true);
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used) {
    (void)size;
    for (CUpti_Activity *record = NULL;
         cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
        take_record(record);
    size_t dropped = 0;
    cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    if (dropped) recorder_fault(recorder, "CUPTI dropped %zu records of the trace", dropped);
    if (buffer) recorder_hold(recorder, false);
    free(buffer);
}

// Only buffers whose work has all ended are handed over, so this waits for nothing.
static void *keep_flushing(void *unused) {
    (void)unused;
    while (trace.running) {
        usleep(FLUSH_MICROSECONDS);
        pthread_mutex_lock(&trace.flushing);
        if (trace.running) cuptiActivityFlushAll(0);
        pthread_mutex_unlock(&trace.flushing);
    }
    return NULL;
}

bool activity_start(struct error *error) {
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
    trace.marks = calloc(MOST_MARKS, sizeof *trace.marks);
    if (!trace.marks) return FAIL_NO_MEMORY(error);
    trace.at_start = recorder_moment(recorder);
    // One buffer for all threads keeps the records in the order of their calls.
    uint8_t for_each_thread = 0;
    cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &(size_t){1},
                              &for_each_thread);
    CUptiResult result = cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
    for (size_t at = 0; at < COUNT_OF(kinds) && !result; at++)
        result = cuptiActivityEnable(kinds[at]);
    if (!cupti_check(result, "CUPTI would not trace", error)) return false;
    trace.running = true;
    pthread_t flusher;
    if (thread_start_quiet(&flusher, keep_flushing, NULL)) pthread_detach(flusher);
    return true;
}

void activity_finish(void) {
    pthread_mutex_lock(&trace.flushing);
    if (trace.running) cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    trace.running = false;
    pthread_mutex_unlock(&trace.flushing);
}
