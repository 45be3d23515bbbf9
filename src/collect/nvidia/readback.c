#include "collect/nvidia/readback.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/nvidia/counted.h"
#include "collect/nvidia/pool.h"

enum { PAGE_BYTES = TABLE_ALIGNMENT, FIRST_DIRECTORY_SHIFT = 7 };
// A wait for another thread must end, since that thread may in turn be waiting for this one.
enum { PATIENCE_SECONDS = 10, PAUSE_MICROSECONDS = 100 };

// Pages that the device may still write to: a launch's table, or a graph's directory.
struct pending {
    struct pending *next;
    Sanitizer_StreamHandle stream;
    uint64_t turn; // of its launch or graph, among all that were queued
    uint32_t first_page, page_count;
    struct counted_launch counted; // a directory has no kernel, and the shape of its entries
    const struct pending *directory;
};

struct queue {
    struct pending *first, *last;
};

// A stream that one thread is waiting for, and that another may want to destroy.
struct loan {
    struct loan *next;
    Sanitizer_StreamHandle stream;
};

struct readback {
    struct recorder *recorder;
    CUcontext context;
    pthread_mutex_t setting_up; // only the context's first launches can wait for it
    const char *obstacle;
    bool has_tried_again;

    char *device; // zero where no launch holds it
    char *mirror; // pinned host memory of the same size
    struct log_place log;
    struct drain *drain;

    pthread_mutex_t lock;
    struct pool pool;
    struct queue queued;
    struct queue finished; // their streams may be gone
    struct loan *loans;
    _Atomic uint64_t unread; // in either queue, or taken out by a thread that is not done with them
};

// Between the driver's callbacks before and after queueing a launch or a graph.
static _Thread_local struct {
    struct queue queue;
    struct pending *latest_launch, *directory;
} unqueued;

static _Atomic uint64_t turn_count;
// All up to this turn were in their streams when this thread's present call began.
static _Thread_local uint64_t turn_seen;

static void append(struct queue *queue, struct pending *pending) {
    pending->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = pending;
    queue->last = pending;
}

static struct pending *take_first(struct queue *queue) {
    struct pending *pending = queue->first;
    if (pending && !(queue->first = pending->next)) queue->last = NULL;
    return pending;
}

static void move_all(struct readback *readback, struct queue *from, struct queue *to) {
    pthread_mutex_lock(&readback->lock);
    for (struct pending *pending; (pending = take_first(from));) append(to, pending);
    pthread_mutex_unlock(&readback->lock);
}

static bool pause_before(double deadline) {
    usleep(PAUSE_MICROSECONDS);
    return now_seconds() < deadline;
}

static char *pages_in(char *memory, const struct pending *pending) {
    return memory + (size_t)pending->first_page * PAGE_BYTES;
}

// Does what is not done yet, so it may be tried again.
static const char *set_up(struct readback *readback) {
    size_t bytes = (size_t)POOL_PAGES * PAGE_BYTES;
    CUcontext context = readback->context;
    SanitizerResult result = SANITIZER_SUCCESS;
    // One page more holds the log's tickets.
    if (!readback->device)
        result = sanitizerAlloc(context, (void **)&readback->device, bytes + 2 * PAGE_BYTES);
    if (result) return sanitizer_describe(result);
    readback->device += -(uintptr_t)readback->device % PAGE_BYTES;
    readback->log.tickets = (unsigned long long *)(readback->device + bytes);
    result = sanitizerMemset(readback->device, 0, bytes + PAGE_BYTES, NULL);
    if (!result) result = sanitizerStreamSynchronize(NULL);
    if (!result && !readback->mirror)
        result = sanitizerAllocHost(context, (void **)&readback->mirror, bytes);
    if (!result && recorder_order(readback->recorder)->subject == SUBJECT_ADDRESSES &&
        !readback->log.ring)
        result = sanitizerAllocHost(context, (void **)&readback->log.ring, sizeof(struct ring));
    if (result) return sanitizer_describe(result);
    if (readback->log.ring) readback->drain = ring_start(readback->recorder, readback->log.ring);
    return readback->log.ring && !readback->drain ? "out of memory" : NULL;
}

struct readback *readback_open(struct recorder *recorder, CUcontext context) {
    struct readback *readback = calloc(1, sizeof *readback);
    if (!readback) return NULL;
    readback->recorder = recorder;
    readback->context = context;
    pthread_mutex_init(&readback->lock, NULL);
    pthread_mutex_init(&readback->setting_up, NULL);
    readback->obstacle = set_up(readback);
    return readback;
}

const char *readback_obstacle(struct readback *readback) {
    pthread_mutex_lock(&readback->setting_up);
    if (readback->obstacle && !readback->has_tried_again) readback->obstacle = set_up(readback);
    readback->has_tried_again = true;
    const char *obstacle = readback->obstacle;
    pthread_mutex_unlock(&readback->setting_up);
    return obstacle;
}

void readback_close(struct readback *readback) {
    if (!readback) return;
    readback_all(readback);
    ring_stop(readback->drain);
    free(readback);
}

// Copies the tables to the mirror and zeroes them, with one call for each run of neighbours.
static SanitizerResult fetch(struct readback *readback, const struct pending *first,
                             Sanitizer_StreamHandle stream) {
    SanitizerResult result = sanitizerStreamSynchronize(stream);
    while (first && !result) {
        if (!first->counted.kernel) {
            first = first->next;
            continue;
        }
        const struct pending *end = first;
        uint32_t pages = 0;
        for (; end && end->counted.kernel && end->first_page == first->first_page + pages;
             end = end->next)
            pages += end->page_count;
        char *device = pages_in(readback->device, first);
        size_t bytes = (size_t)pages * PAGE_BYTES;
        result =
            sanitizerMemcpyDeviceToHost(pages_in(readback->mirror, first), device, bytes, stream);
        if (!result) result = sanitizerMemset(device, 0, bytes, stream);
        first = end;
    }
    // Another stream may get these pages next, so the zeros must be there first.
    return result ? result : sanitizerStreamSynchronize(stream);
}

static void record(struct readback *readback, struct pending *pending, SanitizerResult result) {
    struct launch *launch = &pending->counted.launch;
    if (result) {
        char reason[200];
        snprintf(reason, sizeof reason,
                 "its counts could not be read back (%s); a kernel may have faulted",
                 sanitizer_describe(result));
        counted_abandon(&pending->counted, reason);
        return;
    }
    const struct pending *directory = pending->directory;
    if (directory &&
        ((struct table_header *)pages_in(readback->mirror, directory))->events & TABLE_STRANGER)
        recorder_uncounted(readback->recorder, launch,
                           "kernels that its graph started without the driver announcing them");
    counted_record(&pending->counted, pages_in(readback->mirror, pending));
}

// Takes those of any stream up to a turn, or with a turn of 0 all of one stream.
static struct queue take_queued(struct readback *readback, Sanitizer_StreamHandle stream,
                                uint64_t turn) {
    struct queue mine = {0}, others = {0};
    pthread_mutex_lock(&readback->lock);
    for (struct pending *pending; (pending = take_first(&readback->queued));)
        append((turn ? pending->turn <= turn : pending->stream == stream) ? &mine : &others,
               pending);
    readback->queued = others;
    pthread_mutex_unlock(&readback->lock);
    return mine;
}

// Reads these, and the finished ones, through `stream`.
static void read_tables(struct readback *readback, struct queue mine,
                        Sanitizer_StreamHandle stream) {
    move_all(readback, &readback->finished, &mine);
    if (!mine.first) return;

    SanitizerResult result = fetch(readback, mine.first, stream);
    ring_flush(readback->drain);
    for (struct pending *pending = mine.first; pending; pending = pending->next)
        if (pending->counted.module) record(readback, pending, result);
    pthread_mutex_lock(&readback->lock);
    for (struct pending *pending; (pending = take_first(&mine));) {
        pool_give_back(&readback->pool, pending->first_page, pending->page_count);
        free(pending);
        readback->unread--;
    }
    pthread_mutex_unlock(&readback->lock);
}

void readback_stream(struct readback *readback, Sanitizer_StreamHandle stream) {
    struct queue mine = take_queued(readback, stream, 0);
    if (mine.first) read_tables(readback, mine, stream);
}

// If the wait fails, the context is broken, and so the later copy fails too and says why.
static void finish(struct readback *readback, Sanitizer_StreamHandle stream) {
    struct queue mine = take_queued(readback, stream, 0);
    if (mine.first) sanitizerStreamSynchronize(stream);
    move_all(readback, &mine, &readback->finished);
}

static bool is_lent(struct readback *readback, Sanitizer_StreamHandle stream) {
    pthread_mutex_lock(&readback->lock);
    const struct loan *loan = readback->loans;
    while (loan && loan->stream != stream) loan = loan->next;
    pthread_mutex_unlock(&readback->lock);
    return loan != NULL;
}

void readback_stream_ending(struct readback *readback, Sanitizer_StreamHandle stream) {
    finish(readback, stream);
    if (!is_lent(readback, stream)) return;
    // However long its kernels take, the borrower is about to return once they are done.
    sanitizerStreamSynchronize(stream);
    double deadline = now_seconds() + PATIENCE_SECONDS;
    while (is_lent(readback, stream) && pause_before(deadline)) continue;
}

// Borrows the stream of a launch that was queued no later than `turn`, if there is one.
static bool borrow(struct readback *readback, struct loan *loan, uint64_t turn) {
    pthread_mutex_lock(&readback->lock);
    const struct pending *pending = readback->queued.first;
    while (pending && pending->turn > turn) pending = pending->next;
    if (pending) {
        *loan = (struct loan){readback->loans, pending->stream};
        readback->loans = loan;
    }
    pthread_mutex_unlock(&readback->lock);
    return pending != NULL;
}

static void end_loan(struct readback *readback, const struct loan *loan) {
    pthread_mutex_lock(&readback->lock);
    struct loan **link = &readback->loans;
    while (*link != loan) link = &(*link)->next;
    *link = loan->next;
    pthread_mutex_unlock(&readback->lock);
}

static Sanitizer_StreamHandle default_stream(const struct readback *readback) {
    Sanitizer_StreamHandle stream = NULL;
    sanitizerGetStreamHandle(readback->context, NULL, &stream);
    return stream;
}

void readback_context_waiting(void) {
    turn_seen = turn_count;
}

void readback_context_waited(struct readback *readback) {
    if (turn_seen)
        read_tables(readback, take_queued(readback, NULL, turn_seen), default_stream(readback));
}

static void finish_all(struct readback *readback) {
    // Other threads may go on launching; the streams that were in use are enough.
    uint64_t turn = turn_count;
    for (struct loan loan; borrow(readback, &loan, turn); end_loan(readback, &loan))
        finish(readback, loan.stream);
}

void readback_all(struct readback *readback) {
    finish_all(readback);
    read_tables(readback, (struct queue){0}, default_stream(readback));
}

static bool take_pages(struct readback *readback, struct pending *pending) {
    pthread_mutex_lock(&readback->lock);
    bool taken = pool_take(&readback->pool, pending->page_count, &pending->first_page);
    pthread_mutex_unlock(&readback->lock);
    return taken;
}

static bool find_room(struct readback *readback, struct pending *pending) {
    if (take_pages(readback, pending)) return true;
    read_tables(readback, take_queued(readback, pending->stream, 0), pending->stream);
    if (take_pages(readback, pending)) return true;
    double deadline = now_seconds() + PATIENCE_SECONDS;
    do {
        finish_all(readback);
        read_tables(readback, (struct queue){0}, pending->stream);
        if (take_pages(readback, pending)) return true;
    } while (readback->unread && pause_before(deadline));
    return take_pages(readback, pending);
}

static struct pending *add_pending(struct readback *readback, Sanitizer_StreamHandle stream,
                                   size_t bytes) {
    struct pending *pending = malloc(sizeof *pending);
    if (!pending) return NULL;
    *pending = (struct pending){.stream = stream,
                                .page_count = (uint32_t)((bytes + PAGE_BYTES - 1) / PAGE_BYTES)};
    if (!find_room(readback, pending)) {
        free(pending);
        return NULL;
    }
    append(&unqueued.queue, pending);
    return pending;
}

// A graph's tables are all needed at once, so those of a large one are kept small.
static bool is_in_large_graph(void) {
    return unqueued.directory &&
           unqueued.directory->counted.shape.slot_shift > FIRST_DIRECTORY_SHIFT;
}

uint64_t readback_add(struct readback *readback, struct launch *launch,
                      const struct kernel_facts *facts, Sanitizer_StreamHandle stream) {
    struct counted_launch counted;
    size_t bytes = counted_begin(&counted, readback->recorder, launch, facts, is_in_large_graph());
    struct pending *pending = unqueued.latest_launch =
        bytes ? add_pending(readback, stream, bytes) : NULL;
    if (bytes && !pending)
        counted_abandon(&counted,
                        "no room was left for its counters; pick fewer kernels with --kernel");
    if (!pending) return 0;
    pending->counted = counted;
    return counted_place(&pending->counted, pages_in(readback->device, pending),
                         pages_in(readback->mirror, pending), &readback->log);
}

static struct directory_entry *entry_for(struct readback *readback, const struct pending *directory,
                                         uint64_t grid_id) {
    return (void *)(pages_in(readback->mirror, directory) +
                    directory_entry_at(directory->counted.shape, grid_id));
}

// Nodes that were given the old directory may keep it, so it stays until the graph has run.
static struct pending *grow_directory(struct readback *readback, Sanitizer_StreamHandle stream) {
    const struct pending *old = unqueued.directory;
    struct table_shape shape = {old ? old->counted.shape.slot_shift + 1 : FIRST_DIRECTORY_SHIFT, 0};
    struct pending *directory = add_pending(readback, stream, directory_size(shape));
    if (!directory) return NULL;
    directory->counted.shape = shape;
    memset(pages_in(readback->mirror, directory), 0, directory_size(shape));
    for (uint64_t at = 0; old && at < 1u << old->counted.shape.slot_shift; at++) {
        const struct directory_entry *entry = entry_for(readback, old, at);
        if (entry->mark) *entry_for(readback, directory, entry->mark - 1) = *entry;
    }
    return unqueued.directory = directory;
}

uint64_t readback_enter_node(struct readback *readback, uint64_t grid_id, uint64_t word,
                             Sanitizer_StreamHandle stream) {
    struct pending *directory = unqueued.directory;
    while (!directory || entry_for(readback, directory, grid_id)->mark)
        if (!(directory = grow_directory(readback, stream))) return 0;
    *entry_for(readback, directory, grid_id) = (struct directory_entry){grid_id + 1, word};
    if (word) unqueued.latest_launch->directory = directory;
    return table_word((uintptr_t)pages_in(readback->mirror, directory), directory->counted.shape) |
           WORD_IS_DIRECTORY;
}

// Its pages wait with the others, in case the device has been told of them.
void readback_withdraw(const char *reason) {
    counted_abandon(&unqueued.latest_launch->counted, reason);
}

void readback_queued(struct readback *readback) {
    turn_seen = ++turn_count;
    for (struct pending *pending = unqueued.queue.first; pending; pending = pending->next) {
        pending->turn = turn_seen;
        readback->unread++;
    }
    move_all(readback, &unqueued.queue, &readback->queued);
    unqueued.latest_launch = unqueued.directory = NULL;
}
