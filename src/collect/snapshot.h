// Captures a launch: its code, its arguments, and all the memory that those lead to. Every
// collector does so through here, into a file of its process in the spool.
#ifndef KERNHONE_COLLECT_SNAPSHOT_H
#define KERNHONE_COLLECT_SNAPSHOT_H

#include "collect/recorder.h"
#include "run/capture.h"

enum { SNAPSHOT_WINDOW_BYTES = 4 * CHUNK_BYTES };

struct snapshot {
    // The collector fills these in. Of the launch, that is all but its number, code and memories,
    // and the texts that come from the process.
    struct captured_launch launch;
    const void *code;
    size_t code_size;
    ARRAY(struct captured_memory) variables; // of the kernel's module; snapshot_end frees the list
    // Copies at most a window of the device's memory, on which no work is under way.
    bool (*read)(void *to, uint64_t from, size_t size);

    struct recorder *recorder;
    struct launch numbered;
    struct arena arena;
    bool is_open;
};

// Numbers a launch, as recorder_begin_launch does. If it is to be captured, the result is true, no
// other is captured meanwhile, and snapshot_end must follow on the same thread.
bool snapshot_begin(struct snapshot *snapshot, struct recorder *recorder,
                    const struct launch_start *start);

// Lays out arguments that were given as a pointer to each, or else in the driver's `extra` list,
// which ends with `end_mark`. The launch's parameters must be set. False if they are not there.
bool snapshot_set_arguments(struct snapshot *snapshot, void **each, void **extra,
                            uintptr_t end_mark);

// Call this when the device is idle and the launch has not started.
void snapshot_take(struct snapshot *snapshot);
// Lists the kernel as not captured, with the reason. What follows then does nothing.
void snapshot_abandon(struct snapshot *snapshot, const char *reason);
// Call this when the kernel has ended. A failure, such as its fault, is NULL if there was none.
void snapshot_end(struct snapshot *snapshot, const char *failure);

#endif
