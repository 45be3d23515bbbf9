// What the collector keeps in each device or context: tables, and the launches that are under way.
//
// Nothing is put into the program's streams but the kernel and an event. Tables are zeroed and read
// on a stream of the collector's own, once that event has passed, so kernels that depend on each
// other still overlap. No lock is held while a kernel is waited for.
#ifndef KERNHONE_COLLECT_PROBES_PLACES_H
#define KERNHONE_COLLECT_PROBES_PLACES_H

#include "collect/probes/tables.h"
#include "collect/probes/vendor.h"

enum { SIZE_CLASSES = 40 };

struct place {
    uint64_t key;
    struct gpu_facts gpu;
    void *stream;
    struct slot *spare[SIZE_CLASSES];
    struct ring *ring;
    struct drain *drain;
    uint64_t tickets;
    struct place *next;
};

// A table and its event.
struct slot {
    struct counted_launch counted;
    struct place *place;
    uint64_t table;
    void *event;
    unsigned size_class;
    struct slot *next;
};

// All of these are called between runtime_enter and runtime_leave.

// For the place that is this thread's. NULL if it cannot be set up.
struct place *places_find(struct recorder *recorder, uint64_t key);

// Takes a launch over, and gives it a table and the arguments that lead there. NULL after
// abandoning the launch, with the reason.
struct slot *places_begin(struct place *place, struct launch *launch,
                          const struct probed_kernel *kernel, struct probe_arguments *arguments);
// One of these two follows.
void places_queued(struct slot *slot, void *programs_stream);
void places_abandon(struct slot *slot, const char *reason);

bool places_have_launches(void);
// Records the launches that have ended, or waits and records all.
void places_collect(bool waits);
// After places_collect(true): drops a place that is about to be reset, which frees its memory.
void places_forget(uint64_t key);

#endif
