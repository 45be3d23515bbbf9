// What is recorded of a launch, as the recorder's order and filters ask.
#ifndef KERNHONE_EMULATOR_ENGINE_RUN_RECORDING_H
#define KERNHONE_EMULATOR_ENGINE_RUN_RECORDING_H

#include "collect/heat.h"
#include "collect/snapshot.h"
#include "emulator/engine/run/warp.h"

struct grid;

// Zeroed, it records nothing.
struct recording {
    struct launch launch;
    bool is_open; // the recorder waits for the launch's end
    bool counts_sites, counts_blocks;
    const struct block_filter *block_filter;

    const struct heat_plan *heat_plan;
    struct heat_counters *heat;

    struct logged_request *log; // a batch; NULL unless requests are still being logged
    size_t logged;

    bool is_captured;
    struct snapshot snapshot;
};

// Whether a recorder's order needs the kernels to count their basic blocks.
bool order_counts_blocks(const struct recorder *recorder);

// Numbers the launch. False when memory runs out.
bool recording_begin(struct grid *grid);
// Records what the first workers have counted. False, with the launch still open, when memory runs
// out.
bool recording_end(struct grid *grid, unsigned worker_count);
// Lists the kernel as unprobed if the launch is still open, and frees everything.
void recording_close(struct grid *grid, const char *reason);

// Whether each request of a site in this space must be passed to recording_observe. A footprint
// also wants the accesses that are not requests.
bool recording_observes(const struct grid *grid, uint32_t site, enum space space);
// The addresses are as struct request has them.
void recording_observe(struct warp *warp, uint32_t site, enum space space, uint64_t lanes,
                       const uint64_t *addresses);

#endif
