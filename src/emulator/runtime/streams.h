// Streams and events. Work is done the moment that it is submitted, which is one of the orders that
// streams allow, so there is never anything to wait for. A stream that is being captured adds the
// work to a graph instead.
//
// Streams and events are the program's handles, so every function checks those that it is given.
#ifndef KERNHONE_EMULATOR_RUNTIME_STREAMS_H
#define KERNHONE_EMULATOR_RUNTIME_STREAMS_H

#include "emulator/runtime/graphs.h"

// The numbers of these handles, flags and modes are the same in CUDA and HIP.
#define STREAM_LEGACY ((struct stream *)1)
#define STREAM_PER_THREAD ((struct stream *)2)
enum { STREAM_NON_BLOCKING = 1, EVENT_WITHOUT_TIMING = 2, EVENT_EXTERNAL = 1 };
enum capture_mode { CAPTURE_GLOBAL, CAPTURE_THREAD_LOCAL, CAPTURE_RELAXED };

struct capture {
    uint64_t id;
    struct graph *graph;
    struct stream *origin;
    enum capture_mode mode;
    const void *thread;
    bool invalidated;
};

struct stream {
    uint64_t id;
    unsigned flags;
    int priority;
    struct capture *capture;
    node_list frontier; // what the next captured node will depend on
};

// The most urgent priority; 0 is the least.
int stream_top_priority(void);

enum status stream_create(struct stream **stream, unsigned flags, int priority);
enum status stream_destroy(struct stream *handle);
// Turns a handle, which may be one of the default streams, into its stream.
enum status stream_find(struct stream *handle, struct stream **stream);
enum status stream_submit(struct stream *handle, const struct work *work);
enum status stream_synchronise(struct stream *handle);
enum status stream_allocate(struct stream *handle, void **base, size_t size);

enum status event_create(struct event **event, unsigned flags);
enum status event_destroy(struct event *event);
enum status event_check(const struct event *event);
enum status event_record(struct event *event, struct stream *handle, unsigned flags);
enum status event_await(struct event *event, struct stream *handle, unsigned flags);
enum status event_synchronise(struct event *event);
// The time between them is the host's.
enum status event_elapsed(float *milliseconds, const struct event *start, const struct event *end);
// Notes the time in an event that has been checked.
void event_stamp(struct event *event);

enum status capture_begin(struct stream *handle, unsigned mode);
// For code built with per-thread default streams: from now on, NULL names this thread's.
void capture_use_per_thread_stream(void);
enum status capture_end(struct stream *handle, struct graph **graph);
enum status capture_set_frontier(struct stream *handle, struct node *const *nodes, size_t count,
                                 bool replace);
enum status capture_exchange_mode(unsigned *mode);
// For calls that would wait for the device. If a capture forbids that, it is spoilt.
enum status capture_allow_waiting(void);

#endif
