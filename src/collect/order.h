// What a collector is to record. Kernhone passes it in one environment variable.
#ifndef KERNHONE_COLLECT_ORDER_H
#define KERNHONE_COLLECT_ORDER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

#define ORDER_VARIABLE "KERNHONE_ORDER"

enum subject {
    SUBJECT_MEMORY,    // each site's counts
    SUBJECT_HEATMAP,   // accesses to each page
    SUBJECT_BLOCKS,    // executions of each basic block, and where thread blocks ran
    SUBJECT_ADDRESSES, // each site's counts, and every request
    SUBJECT_TRACE,     // launches and copies, with their times
    SUBJECT_METRICS,   // hardware counters; without them, each site's counts
    SUBJECT_LINES,     // samples of the program counter
    SUBJECT_SOURCE,    // the code of each kernel
    SUBJECT_CAPTURE,   // each launch with its memory, before it and after
    SUBJECT_INPUTS,    // the same, but only before it
};

struct order {
    enum subject subject;
    bool probes;            // count with compiled-in probes, and in no other way
    uint32_t page_shift;    // for a heatmap
    uint64_t most_requests; // that one process logs, for `addresses`; or launches that it captures
    const char *counters;   // for `metrics`: their names, with commas; never NULL
    bool replay;            // run a kernel again and again to read them all
    bool cold_caches;       // empty the L2 cache before each launch that is measured
    const char *lacking;    // if set, only the first launch of these: likeness_ids in 16 hex digits
};

// Launches are alike if they are of one kernel and shape.
uint64_t likeness_id(uint64_t kernel, const uint32_t grid[3], const uint32_t block[3]);

// Whether its subject is counted by code that runs with the kernel, as probes can do.
static inline bool order_counts(const struct order *order) {
    return order->subject <= SUBJECT_ADDRESSES;
}

static inline bool order_captures(const struct order *order) {
    return order->subject == SUBJECT_CAPTURE || order->subject == SUBJECT_INPUTS;
}

// Whether the probes' collector can serve it. On an AMD GPU nothing else can.
static inline bool order_suits_probes(const struct order *order) {
    return order_counts(order) || order->subject == SUBJECT_SOURCE || order_captures(order);
}

// NULL when memory runs out.
char *order_write(struct arena *arena, const struct order *order);
// `order` then points into `words`. Words that are absent give the order for `memory`.
void order_read(struct order *order, const char *words);

#endif
