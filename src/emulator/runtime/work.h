// What a stream or a graph's node can be given to do.
#ifndef KERNHONE_EMULATOR_RUNTIME_WORK_H
#define KERNHONE_EMULATOR_RUNTIME_WORK_H

#include "emulator/runtime/launch.h"
#include "emulator/runtime/memory.h"

struct event;
struct graph;

enum work_kind {
    WORK_NOTHING,
    WORK_LAUNCH,
    WORK_COPY,
    WORK_FILL,
    WORK_HOST_CALL,
    WORK_GRAPH,
    WORK_RECORD_EVENT,
    WORK_AWAIT_EVENT,
    WORK_ALLOCATE,
    WORK_FREE,
};

struct host_call {
    void (*function)(void *data);
    void *data;
};

struct work {
    enum work_kind kind;
    union {
        struct kernel_launch launch;
        struct copy copy;
        struct fill fill;
        struct host_call call;
        struct graph *graph;
        struct event *event;
        void *memory;
    };
};

// Checks the work and does it, as the stream of this number. It may let the lock go meanwhile.
enum status work_run(const struct work *work, uint32_t stream);

// Work refers to the caller's arguments and graphs. This checks it, and gives a copy with its own.
enum status work_keep(struct work *kept, const struct work *work);
void work_release(struct work *kept);

#endif
