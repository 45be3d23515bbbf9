// Drains a GPU's ring of requests into the recorder, on a thread of its own that never calls the
// GPU's driver. A kernel waits when the ring is full, so nothing is dropped.
#ifndef KERNHONE_COLLECT_RING_H
#define KERNHONE_COLLECT_RING_H

#include "collect/recorder.h"

// One launch that writes to the ring. It must stay where it is until ring_flush has followed its
// end.
struct ring_owner {
    const struct launch *launch;
    // Turns what the device wrote for a site into its id, or into 0 to leave the request out.
    uint64_t (*site_of)(struct ring_owner *owner, uint64_t written);
};

struct drain;

// `ring` is host memory that the device can write; it is zeroed here. NULL if no thread can be had.
struct drain *ring_start(struct recorder *recorder, struct ring *ring);
// Returns when every request that was whole at the call has been recorded.
void ring_flush(struct drain *drain);
void ring_stop(struct drain *drain);

#endif
