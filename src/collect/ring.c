#include "collect/ring.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"

enum { BATCH = 1024, NAP_MICROSECONDS = 100 };

struct drain {
    struct recorder *recorder;
    struct ring *ring;
    pthread_t thread;
    atomic_bool stopping;
    struct logged_request batch[BATCH];
};

static uint64_t ticket_after(const struct ring_slot *slot) {
    return __atomic_load_n(&slot->ticket_after, __ATOMIC_ACQUIRE);
}

// Records the next requests, as long as they are of one launch. False if there are none.
static bool drain_batch(struct drain *drain) {
    struct ring *ring = drain->ring;
    struct ring_owner *owner = NULL;
    uint64_t ticket = ring->drained;
    size_t count = 0;
    struct {
        uint64_t written, id;
    } known[64] = {0}, *site;
    for (; count < BATCH; ticket++) {
        const struct ring_slot *slot = &ring->slots[ticket % RING_SLOTS];
        if (ticket_after(slot) != ticket + 1 || (owner && (uintptr_t)owner != slot->owner)) break;
        owner = (struct ring_owner *)(uintptr_t)slot->owner;
        struct logged_request *request = &drain->batch[count];
        memcpy(request, &slot->request,
               offsetof(struct logged_request, addresses) +
                   (slot->request.lane_mask >> 32 ? 64 : 32) * sizeof(uint64_t));
        site = &known[request->site * 0x9e3779b97f4a7c15u >> 58];
        if (!site->id || site->written != request->site)
            site->id = owner->site_of(owner, request->site);
        site->written = request->site;
        request->site = site->id;
        count += request->site != 0;
    }
    if (!owner) return false;
    recorder_log_requests(drain->recorder, owner->launch, drain->batch, count);
    __atomic_store_n(&ring->drained, ticket, __ATOMIC_RELEASE);
    return true;
}

static void *keep_draining(void *argument) {
    struct drain *drain = argument;
    while (!drain->stopping)
        if (!drain_batch(drain)) usleep(NAP_MICROSECONDS);
    return NULL;
}

struct drain *ring_start(struct recorder *recorder, struct ring *ring) {
    struct drain *drain = calloc(1, sizeof *drain);
    if (!drain) return NULL;
    drain->recorder = recorder;
    drain->ring = memset(ring, 0, sizeof *ring);
    if (thread_start_quiet(&drain->thread, keep_draining, drain)) return drain;
    free(drain);
    return NULL;
}

void ring_flush(struct drain *drain) {
    if (!drain) return;
    struct ring *ring = drain->ring;
    uint64_t latest = 0;
    for (const struct ring_slot *slot = ring->slots; slot < ring->slots + RING_SLOTS; slot++)
        if (ticket_after(slot) > latest) latest = ticket_after(slot);
    // A kernel that faulted may have left a ticket unfilled, so the wait ends once nothing moves.
    uint64_t seen = 0;
    for (int still = 0; seen < latest && still < 50000; usleep(NAP_MICROSECONDS)) {
        uint64_t drained = __atomic_load_n(&ring->drained, __ATOMIC_ACQUIRE);
        still = drained == seen ? still + 1 : 0;
        seen = drained;
    }
}

void ring_stop(struct drain *drain) {
    if (!drain) return;
    drain->stopping = true;
    pthread_join(drain->thread, NULL);
    free(drain);
}
