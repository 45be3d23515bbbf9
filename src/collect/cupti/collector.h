// What the parts of the CUPTI collector share. Each subject but `trace` is a `struct measure`,
// which is called around launches, one launch at a time.
#ifndef KERNHONE_COLLECT_CUPTI_COLLECTOR_H
#define KERNHONE_COLLECT_CUPTI_COLLECTOR_H

#include "base/array.h"
#include "collect/cupti/driver.h"
#include "collect/gpus.h"
#include "collect/timeline.h"

struct context {
    CUcontext handle;
    struct gpu gpu;
    enum { UNTRIED, MEASURING, REFUSED } state;
    struct error refusal;
    void *own; // the measure's
};

struct kernel_launch {
    const char *symbol;
    uint32_t grid[3], block[3];
    struct launch launch;
};

// One call that launches: a kernel, or a graph of them. Only the selected ones are listed.
struct call {
    ARRAY(struct kernel_launch) selected;
    bool is_graph;
};

struct measure {
    // When the context is made, or else at its first selected launch.
    bool opens_with_context;
    bool (*open)(struct context *context, struct error *error);
    // Around every call once open. `after` ends the launches, or keeps them for `close`.
    void (*before)(struct context *context, struct call *call);
    void (*after)(struct context *context, struct call *call, bool launched);
    void (*close)(struct context *context);
};

extern const struct measure counters_measure, sampling_measure, executions_measure;
extern struct recorder *recorder;

void call_abandon(struct call *call, const char *reason);
// The launch that ran this function's code: the only one, or in a graph the first of that name.
// NULL if there is none.
struct kernel_launch *call_launch_of(struct call *call, const char *function);

// The id of the saved cubin with this checksum, or 0.
uint64_t code_with_checksum(uint32_t checksum);
bool is_in_unwanted_library(const char *symbol);

// Tracing, in activity.c.
bool activity_start(struct error *error);
// Says that the calling thread is about to launch or copy, as call number `correlation`.
void activity_mark(uint32_t correlation);
void activity_finish(void);

// The kernels of each graph that can be launched, in graphs.c.
void graphs_add(CUgraphExec ready, CUgraph graph);
void graphs_remove(CUgraphExec ready);
// Valid until the graph is removed.
const struct kernel_launch *graphs_kernels(CUgraphExec ready, size_t *count);

#endif
