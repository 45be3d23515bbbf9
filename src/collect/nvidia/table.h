// The table in device memory in which one launch is counted; shared by the callbacks and the host.
//
// It is a hash table of sites, filled on first touch, so it needs no map from instructions to
// slots. Zeroed memory is an empty table. The counters come in several copies, picked by
// multiprocessor, since atomics on one address queue up. The callbacks get the table's address and
// shape in one word, so that starting a launch copies nothing to the device.
#ifndef KERNHONE_COLLECT_NVIDIA_TABLE_H
#define KERNHONE_COLLECT_NVIDIA_TABLE_H

#include "run/records.h"

enum { TABLE_ALIGNMENT = 4096, WORD_IS_DIRECTORY = 1024 };

enum table_event {
    TABLE_OVERFLOWED = 1, // a site found no slot
    TABLE_STRANGER = 2,   // in a directory: a kernel ran that it does not list
};

struct table_header {
    uint32_t events; // enum table_event
    uint32_t unused[31];
};

// Most requests are ideal and of full width. They add to `requests` alone: one atomic.
struct table_counters {
    unsigned long long requests;
    unsigned long long shortfall; // table_nominal less the ideal, summed modulo 2^64
    unsigned long long waste;     // transactions less the ideal, summed
    unsigned long long unused;
};

struct table_pattern {
    uint32_t state; // twice the waste of this request, plus one while it is being written
    uint32_t lane_mask;
    uint32_t addresses[32];
};

struct table_shape {
    uint32_t slot_shift, copy_shift; // at least 16 slots
};

// A key is the program counter, which has 48 bits above its alignment, then the site's kind.
RULE uint64_t table_key(uint64_t pc, uint32_t space, uint32_t access, uint32_t operation,
                        uint32_t bytes) {
    return pc >> 4 << 16 | space << 14 | access << 12 | operation << 8 | bytes;
}

RULE uint64_t table_key_pc(uint64_t key) {
    return key >> 16 << 4;
}

RULE struct site_kind table_key_kind(uint64_t key) {
    struct site_kind kind = {(uint8_t)(key >> 14 & 3), (uint8_t)(key >> 12 & 3),
                             (uint8_t)(key >> 8 & 15), (uint8_t)key};
    return kind;
}

// The ideal of a whole warp that reads distinct addresses.
RULE uint32_t table_nominal(uint32_t space, uint32_t bytes) {
    return space == SPACE_SHARED ? (bytes + 3) / 4 : bytes;
}

RULE uint64_t table_word(uint64_t address, struct table_shape shape) {
    return address | shape.copy_shift << 5 | shape.slot_shift;
}

RULE struct table_shape table_word_shape(uint64_t word) {
    struct table_shape shape = {(uint32_t)word & 31, (uint32_t)word >> 5 & 31};
    return shape;
}

// The header comes first; these give the offsets of what follows.
RULE uint32_t table_key_at(uint32_t slot) {
    return (uint32_t)(sizeof(struct table_header) + slot * sizeof(uint64_t));
}

RULE uint32_t table_pattern_at(struct table_shape shape, uint32_t slot) {
    return table_key_at(1u << shape.slot_shift) + slot * (uint32_t)sizeof(struct table_pattern);
}

RULE uint32_t table_counters_at(struct table_shape shape, uint32_t copy, uint32_t slot) {
    return table_pattern_at(shape, 1u << shape.slot_shift) +
           ((copy << shape.slot_shift) + slot) * (uint32_t)sizeof(struct table_counters);
}

RULE uint32_t table_size(struct table_shape shape) {
    return table_counters_at(shape, 1u << shape.copy_shift, 0);
}

// The nodes of a graph share one word, so that leads to a directory: a header, then entries that
// are found by the low bits of a node's grid id. A shape's `slot_shift` says how many. It lies in
// pinned host memory, since a copy to the device cannot be ordered against a graph's own streams.
struct directory_entry {
    uint64_t mark; // the grid id plus one
    uint64_t word; // 0 for a node that is not counted
};

RULE uint32_t directory_entry_at(struct table_shape shape, uint64_t grid_id) {
    uint32_t index = (uint32_t)grid_id & ((1u << shape.slot_shift) - 1);
    return (uint32_t)(sizeof(struct table_header) + index * sizeof(struct directory_entry));
}

RULE uint32_t directory_size(struct table_shape shape) {
    return directory_entry_at(shape, UINT64_MAX) + (uint32_t)sizeof(struct directory_entry);
}

#endif
