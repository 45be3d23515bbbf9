// What a probed kernel is given, and the table in device memory that it counts in. Shared by the
// device code, the instrumenter and the collector. Programs keep these layouts, so a change here
// needs a new CATALOG_VERSION.
//
// A table is a head, then the patterns or the placements, then several copies of the counters,
// since atomics on one address queue up. Zeroed memory is an empty table.
#ifndef KERNHONE_PROBE_TABLE_H
#define KERNHONE_PROBE_TABLE_H

#include "run/device.h"

// A probed kernel takes these after its own parameters, as PROBE_WORDS 64-bit integers.
struct probe_arguments {
    uint64_t table, first_copy;
    uint32_t copy_bytes;
    uint16_t copy_mask, picks_blocks;
    struct block_filter blocks;
};
enum { PROBE_WORDS = sizeof(struct probe_arguments) / sizeof(uint64_t) };

// Only a kernel that watches single requests reads this. It has `pages` or else a `ring`.
struct probe_head {
    uint64_t wanted; // a byte for each site
    uint64_t pages, spans;
    uint32_t span_count, page_shift;
    uint64_t ring, tickets, owner, most_requests;
    uint64_t tick_nanoseconds; // of the device's steady clock; 0 if unknown
    uint64_t has_units;        // 0 in the emulator
};

// Most requests are ideal and of full width, and add to `requests` alone.
struct meter_counters {
    uint64_t requests;
    uint64_t shortfall; // probe_nominal less the ideal, summed modulo 2^64
    uint64_t waste;     // transactions less the ideal, summed
    uint64_t unused;
};

struct block_counters {
    uint64_t executions, lanes, cycles, unused;
};

struct meter_pattern {
    uint32_t state; // twice the waste of this request, plus one while it is being written
    uint32_t unused;
    uint64_t lane_mask;
    uint32_t addresses[MAX_LANES];
};

enum { PLACEMENT_SLOTS = 4096, TABLE_LINE = 128 };

// All that a probe knows when it is compiled, in one word.
enum recipe_flag {
    RECIPE_COUNTS_REQUESTS = 1, // else another meter, which runs with the same lanes, does
    RECIPE_IS_GUARDED = 2,      // not all the active lanes take part
    RECIPE_IS_UNIFORM = 4,      // the lanes have one address
};

struct probe_recipe {
    struct site_kind kind;
    struct cost_rules rules;
    uint8_t flags; // enum recipe_flag
};

// The ideal of a whole wave at distinct addresses.
RULE uint32_t probe_nominal(struct cost_rules rules, struct site_kind kind) {
    bool is_shared = kind.space == SPACE_SHARED;
    uint32_t unit =
        is_shared ? rules_bank_count(rules, kind.access) * BANK_BYTES : 1u << rules.line_shift;
    uint32_t width = is_shared && kind.bytes < BANK_BYTES ? (uint32_t)BANK_BYTES : kind.bytes;
    return (rules.wave_size * width + unit - 1) / unit;
}

RULE uint64_t table_whole_lines(uint64_t bytes) {
    return (bytes + TABLE_LINE - 1) / TABLE_LINE * TABLE_LINE;
}

// A copy of the meters' counters is followed by the worst waste that each has seen there. That is
// mostly read, so it has cache lines of its own.
RULE uint64_t table_worst_at(uint32_t meter_count, uint32_t meter) {
    return table_whole_lines(meter_count * sizeof(struct meter_counters)) +
           meter * sizeof(uint32_t);
}

#endif
