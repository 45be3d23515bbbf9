// Adds requests to a launch's table, on the device.
#ifndef KERNHONE_COLLECT_NVIDIA_COUNTING_CUH
#define KERNHONE_COLLECT_NVIDIA_COUNTING_CUH

#include "collect/nvidia/table.h"
#include "model/warp_cost.h"

enum : uint32_t { NO_SLOT = ~0u };

template <typename Part> WARP_FUNCTION Part *part_of(uint64_t word, uint32_t offset) {
    return reinterpret_cast<Part *>((word & ~(uint64_t)(TABLE_ALIGNMENT - 1)) + offset);
}

// atomicAdd cannot know here that the address is global, and would wait for an answer.
WARP_FUNCTION void add(unsigned long long *counter, uint64_t amount) {
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(counter), "l"(amount));
}

WARP_FUNCTION void note(uint64_t word, table_event event) {
    uint32_t *events = &part_of<table_header>(word, 0)->events;
    if (!(__ldca(events) & event)) atomicOr(events, event);
}

// This launch's own word, or 0 if it is not counted.
WARP_FUNCTION uint64_t own_word(void *given) {
    uint64_t word = (uint64_t)given, grid_id;
    if (!(word & WORD_IS_DIRECTORY)) return word;
    asm("mov.u64 %0, %%gridid;" : "=l"(grid_id));
    ulonglong2 entry =
        __ldca(part_of<ulonglong2>(word, directory_entry_at(table_word_shape(word), grid_id)));
    if (entry.x == grid_id + 1) return entry.y;
    part_of<table_header>(word, 0)->events = TABLE_STRANGER;
    return 0;
}

// A key never changes once set, so a cached read is safe: at worst it is still empty.
WARP_FUNCTION uint32_t find_slot(uint64_t word, uint64_t key) {
    uint32_t shift = table_word_shape(word).slot_shift, last = (1u << shift) - 1;
    uint32_t hash = (uint32_t)(key >> 16) * 0x9e3779b9u + ((uint32_t)key & 0xf000) * 0x85ebca6bu;
    uint32_t home = hash >> (32 - shift), slot = home;
#pragma unroll 1
    do {
        auto *place = part_of<unsigned long long>(word, table_key_at(slot));
        uint64_t found = __ldca(place);
        if (found == key) return slot;
        if (!found) found = __ldcg(place);
        if (!found) found = atomicCAS(place, 0, key);
        if (!found || found == key) return slot;
        slot = (slot + 1) & last;
    } while (slot != home);
    note(word, TABLE_OVERFLOWED);
    return NO_SLOT;
}

WARP_FUNCTION uint32_t multiprocessor() {
    uint32_t id;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
    return id;
}

WARP_FUNCTION table_counters *counters_of(uint64_t word, uint32_t slot) {
    table_shape shape = table_word_shape(word);
    uint32_t copy = multiprocessor() & ((1u << shape.copy_shift) - 1);
    return part_of<table_counters>(word, table_counters_at(shape, copy, slot));
}

// Takes the pattern's lock if this request is the worst so far.
WARP_FUNCTION bool claim_pattern(table_pattern *pattern, uint32_t waste) {
    for (uint32_t state = __ldca(&pattern->state); waste > state / 2;) {
        uint32_t unlocked = state & ~1u;
        state = atomicCAS(&pattern->state, unlocked, 2 * waste + 1);
        if (state == unlocked) return true;
        if (state & 1) __nanosleep(100);
    }
    return false;
}

WARP_FUNCTION uint32_t add_request(uint64_t word, uint64_t key, uint32_t nominal, cost paid) {
    uint32_t slot = find_slot(word, key);
    if (slot == NO_SLOT) return slot;
    table_counters *counters = counters_of(word, slot);
    add(&counters->requests, 1);
    if (paid.ideal != nominal) add(&counters->shortfall, (uint64_t)nominal - paid.ideal);
    if (paid.transactions != paid.ideal) add(&counters->waste, paid.transactions - paid.ideal);
    return slot;
}

WARP_FUNCTION void record(uint64_t word, uint64_t key, uint32_t nominal, uint32_t lanes,
                          uint32_t address, cost paid) {
    bool leads = !warp_lanes_below(lanes);
    uint32_t slot = leads ? add_request(word, key, nominal, paid) : NO_SLOT;
    uint32_t waste = paid.transactions - paid.ideal;
    if (!waste) return;

    table_shape shape = table_word_shape(word);
    if (slot != NO_SLOT &&
        !claim_pattern(part_of<table_pattern>(word, table_pattern_at(shape, slot)), waste))
        slot = NO_SLOT;
    slot = __shfl_sync(lanes, slot, __ffs(lanes) - 1);
    if (slot == NO_SLOT) return;
    auto *pattern = part_of<table_pattern>(word, table_pattern_at(shape, slot));
    pattern->addresses[warp_lane()] = address;
    pattern->lane_mask = lanes;
    __threadfence();
    __syncwarp(lanes);
    if (leads) atomicExch(&pattern->state, 2 * waste);
}

#endif
