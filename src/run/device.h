// What the host shares with the code that counts, on every path. Valid as C, CUDA and HIP.
#ifndef KERNHONE_RUN_DEVICE_H
#define KERNHONE_RUN_DEVICE_H

#include "run/records.h"

// From --filter-x, -y and -z: the thread blocks from `first` up to `end`, on each axis.
struct block_filter {
    uint32_t first[3], end[3];
};

RULE bool block_filter_wants(const struct block_filter *filter, uint32_t x, uint32_t y,
                             uint32_t z) {
    return x >= filter->first[0] && x < filter->end[0] && y >= filter->first[1] &&
           y < filter->end[1] && z >= filter->first[2] && z < filter->end[2];
}

// Heatmaps ---------------------------------------------------------------------------------------

// One allocation. Its pages start at its base, so no page belongs to two.
struct heat_span {
    uint64_t base, size, first_page;
};

// Each active lane of a global request adds one, to the page of its first byte. An atomic adds to
// both.
struct heat_counters {
    unsigned long long reads, writes;
};

// Spans are sorted by base. NULL for an address outside them.
RULE const struct heat_span *heat_span_of(const struct heat_span *spans, uint32_t count,
                                          uint64_t address) {
    uint32_t low = 0, high = count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (spans[middle].base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address - spans[low - 1].base < spans[low - 1].size ? &spans[low - 1] : NULL;
}

// Page 0 stands for all that lies outside the spans.
RULE uint64_t heat_page_of(const struct heat_span *spans, uint32_t count, uint32_t page_shift,
                           uint64_t address) {
    const struct heat_span *span = heat_span_of(spans, count, address);
    return span ? span->first_page + ((address - span->base) >> page_shift) : 0;
}

// The log of addresses ---------------------------------------------------------------------------

// A ring in host memory that a GPU fills and the host drains. To log a request, a wave:
//   1. takes a ticket from a counter in device memory, which starts at 0 and lasts as long as the
//   ring;
//   2. gives up if the ticket is not below the order's most_requests;
//   3. waits until ticket - drained < RING_SLOTS;
//   4. fills slot ticket % RING_SLOTS, fences for the whole system, and sets `ticket_after` last.
enum { RING_SLOTS = 1 << 15 };

struct ring_slot {
    uint64_t ticket_after; // the ticket plus one
    uint64_t owner;        // the address of the launch's struct ring_owner
    struct logged_request request;
};

struct ring {
    uint64_t drained;
    uint64_t apart[15];
    struct ring_slot slots[RING_SLOTS];
};

#endif
