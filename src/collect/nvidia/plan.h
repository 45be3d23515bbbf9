// What the callbacks need to know of a launch when there is more to do than count every request.
// Then its word leads here, to pinned host memory, and not straight to its table.
#ifndef KERNHONE_COLLECT_NVIDIA_PLAN_H
#define KERNHONE_COLLECT_NVIDIA_PLAN_H

#include "run/device.h"

struct launch_plan {
    uint64_t table; // the table's word; 0 for a heatmap
    struct block_filter blocks;

    // The machine code that is in --scope, as spans that all have page 1.
    const struct heat_span *scope;
    uint32_t scope_count;

    uint32_t allocation_count, page_shift;
    const struct heat_span *allocations;
    struct heat_counters *heat; // NULL unless this is a heatmap

    struct ring *ring; // NULL unless requests are logged
    unsigned long long *tickets;
    uint64_t most_requests, owner;
};

#endif
