// The buffers through which the kernel hands over its records, one set for each CPU.
#ifndef KERNHONE_COLLECT_CPU_RING_H
#define KERNHONE_COLLECT_CPU_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Every event's records start, or end, with these. The times are CLOCK_MONOTONIC's.
#define RING_SAMPLE_TYPE                                                                           \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_PERIOD)

struct sample_start {
    struct perf_event_header header;
    uint64_t event, address;
    uint32_t process, thread;
    uint64_t time, period;
};

struct ring {
    int descriptor;
    struct perf_event_mmap_page *control;
    const char *bytes;
    size_t size;
    uint64_t head, tail;
    uint64_t next_time; // of the record at the tail; UINT64_MAX if there is none
};

// `size` is a power of two, of at least a page. False, with errno, if the kernel refuses.
bool ring_map(struct ring *ring, int descriptor, size_t size);
void ring_unmap(struct ring *ring);

// Visits the records of all rings that are no later than `horizon`, oldest first. If the horizon is
// already past, a sample thus never comes before the mapping or the fork that it depends on.
typedef void record_visitor(void *context, const struct perf_event_header *record, uint64_t time);
void rings_drain(struct ring *rings, size_t count, uint64_t horizon, record_visitor *visit,
                 void *context);

#endif
