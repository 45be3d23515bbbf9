// One launch while it is counted: sizes its pages, sets them up, and records what came back in
// them.
#ifndef KERNHONE_COLLECT_NVIDIA_COUNTED_H
#define KERNHONE_COLLECT_NVIDIA_COUNTED_H

#include "collect/heat.h"
#include "collect/nvidia/module.h"
#include "collect/nvidia/table.h"
#include "collect/ring.h"

struct counted_launch {
    struct ring_owner owner;
    struct recorder *recorder;
    struct launch launch;
    struct module *module;
    const struct cubin_function *kernel;
    struct table_shape shape;
    const struct heat_plan *heat;
};

// Where the requests of a context are logged.
struct log_place {
    struct ring *ring;
    unsigned long long *tickets;
};

// Whether launches get a launch_plan, and so which callbacks are needed.
bool counted_needs_plans(const struct recorder *recorder);

// Takes over the launch, and gives the bytes that it needs; 0 after abandoning it. `thrifty` gives
// up speed for room. One of the last two functions must follow.
size_t counted_begin(struct counted_launch *counted, struct recorder *recorder,
                     struct launch *launch, const struct kernel_facts *facts, bool thrifty);

// `device` is zeroed, and `mirror` is pinned memory of the same size. Gives the word for the
// callbacks. `counted` must not move afterwards.
uint64_t counted_place(struct counted_launch *counted, char *device, char *mirror,
                       const struct log_place *log);

// Ends the launch with the counts that have been copied to `mirror`.
void counted_record(struct counted_launch *counted, const char *mirror);
void counted_abandon(struct counted_launch *counted, const char *reason);

#endif
