// The perf events of a run. They are opened on the calling thread, switched off; a child inherits
// them, and its exec switches its own on.
#ifndef KERNHONE_COLLECT_CPU_EVENTS_H
#define KERNHONE_COLLECT_CPU_EVENTS_H

#include "base/array.h"
#include "base/map.h"
#include "collect/cpu/refusal.h"
#include "collect/cpu/ring.h"
#include "collect/cpu/sampler.h"
#include "run/samples.h"

// After the hardware counters, whose samples hold only an address.
enum {
    EVENT_TIMER = COUNTER_COUNT, // its samples hold the kernel's calls, registers and stack too
    EVENT_CHANGES,               // no samples: forks, exits, names and mappings
    EVENT_COUNT
};

struct cpu_events {
    int cpu;
    int descriptors[EVENT_COUNT]; // -1 for one that is not open
};

struct events {
    struct sampling sampling;
    struct kernel_settings settings;
    bool sees_kernel, reads_losses;
    int refusals[COUNTER_COUNT]; // an errno for each counter that is not there
    ARRAY(struct cpu_events) cpus;
    ARRAY(struct ring) rings;
    struct map counters; // the id in a counter's samples to its item in `refusals`
};

// To be closed even if it fails.
bool events_open(struct events *events, const struct sampling *sampling, struct error *error);
void events_close(struct events *events);

// Which event took a sample: a counter, or EVENT_TIMER.
int events_identify(const struct events *events, uint64_t id);

struct event_total {
    uint64_t count;   // nanoseconds, for the timer
    uint64_t running; // the nanoseconds for which it counted
    uint64_t lost;    // records; 0 before Linux 6.0
};

struct event_total events_total(const struct events *events, int event);

// Stops them in all processes, also those that outlive the program.
void events_stop(const struct events *events);

#endif
