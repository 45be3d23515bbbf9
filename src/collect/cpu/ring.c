#include "collect/cpu/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool ring_map(struct ring *ring, int descriptor, size_t size) {
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED) return false;
    *ring = (struct ring){
        .descriptor = descriptor, .control = (void *)memory, .bytes = memory + page, .size = size};
    return true;
}

void ring_unmap(struct ring *ring) {
    if (ring->control) munmap(ring->control, (size_t)getpagesize() + ring->size);
    ring->control = NULL;
}

// Records are made of 8-byte words, so no word is split by the ring's end.
static const void *word_at(const struct ring *ring, size_t offset) {
    return ring->bytes + ((ring->tail + offset) & (ring->size - 1));
}

static void look_ahead(struct ring *ring) {
    ring->next_time = UINT64_MAX;
    if (ring->tail >= ring->head) return;
    const struct perf_event_header *header = word_at(ring, 0);
    size_t offset = header->type == PERF_RECORD_SAMPLE ? offsetof(struct sample_start, time)
                                                       : header->size - 2 * sizeof(uint64_t);
    ring->next_time = *(const uint64_t *)word_at(ring, offset);
}

static void take_record(struct ring *ring, record_visitor *visit, void *context) {
    uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
    const struct perf_event_header *record = word_at(ring, 0);
    size_t size = record->size, to_end = (size_t)(ring->bytes + ring->size - (const char *)record);
    if (size > to_end) {
        memcpy(joined, record, to_end);
        memcpy((char *)joined + to_end, ring->bytes, size - to_end);
        record = (const void *)joined;
    }
    visit(context, record, ring->next_time);
    ring->tail += size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    look_ahead(ring);
}

void rings_drain(struct ring *rings, size_t count, uint64_t horizon, record_visitor *visit,
                 void *context) {
    for (struct ring *ring = rings; ring < rings + count; ring++) {
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        look_ahead(ring);
    }
    while (count) {
        struct ring *oldest = rings;
        for (struct ring *ring = rings; ring < rings + count; ring++)
            if (ring->next_time < oldest->next_time) oldest = ring;
        if (oldest->next_time > horizon) return;
        take_record(oldest, visit, context);
    }
}
