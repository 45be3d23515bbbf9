// The pages into which a heatmap divides the allocations of a process.
#ifndef KERNHONE_COLLECT_HEAT_H
#define KERNHONE_COLLECT_HEAT_H

#include "collect/recorder.h"

enum { MOST_HEAT_PAGES = 1 << 20 };

// The allocations as they are at one launch. Launches share it while they do not change.
struct heat_plan {
    const struct heat_span *spans;
    uint32_t span_count, page_shift;
    uint64_t page_count; // so many heat_counters, page 0 included
};

// NULL, after abandoning the launch with the reason, if there are too many pages.
const struct heat_plan *heat_begin(struct recorder *recorder, struct launch *launch);
// Ends the launch with these counters, and releases the plan.
void heat_end(struct recorder *recorder, struct launch *launch, const struct heat_plan *plan,
              const struct heat_counters *counters);
// For a launch that is abandoned after heat_begin. NULL is ignored.
void heat_release(const struct heat_plan *plan);

#endif
