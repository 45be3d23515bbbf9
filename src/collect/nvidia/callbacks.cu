// What the Sanitizer API calls before each patched instruction, in every active lane. The lanes
// work out the request's cost together, and one of them adds it to the launch's table.
#include <sanitizer_patching.h>

#include "collect/nvidia/table.h"
#include "model/warp_cost.h"

#define CALLBACK extern "C" __device__ __noinline__ SanitizerPatchResult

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

// The word of this launch's table, or 0 if it is not counted.
WARP_FUNCTION uint64_t own_table(void *given) {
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

// Counts one request of the lanes in `lanes`, all of which call.
template <space Space, operation Operation>
WARP_FUNCTION void count(void *given, uint64_t pc, uint32_t lanes, uint64_t address, uint32_t bytes,
                         uint32_t access) {
    uint64_t word = own_table(given);
    if (!word) return;
    cost paid = Space == SPACE_GLOBAL ? warp_global_cost(lanes, address, bytes)
                : Space == SPACE_LOCAL
                    ? warp_local_cost(lanes, (uint32_t)address, bytes)
                    : warp_shared_cost(lanes, (uint32_t)address, bytes, access, Operation);
    record(word, table_key(pc, Space, access, Operation, bytes), table_nominal(Space, bytes), lanes,
           (uint32_t)address, paid);
}

WARP_FUNCTION uint32_t access_of(uint32_t flags) {
    if (!(flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE)) return ACCESS_LOAD;
    return flags & SANITIZER_MEMORY_DEVICE_FLAG_READ ? ACCESS_ATOMIC : ACCESS_STORE;
}

template <space Space>
WARP_FUNCTION SanitizerPatchResult count_plain(void *table, uint64_t pc, void *pointer,
                                               uint32_t bytes, uint32_t flags) {
    if (!(flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH))
        count<Space, OPERATION_PLAIN>(table, pc, __activemask(), (uint64_t)pointer, bytes,
                                      access_of(flags));
    return SANITIZER_PATCH_SUCCESS;
}

CALLBACK kernhone_global(void *table, uint64_t pc, void *pointer, uint32_t bytes, uint32_t flags,
                         const void *) {
    return count_plain<SPACE_GLOBAL>(table, pc, pointer, bytes, flags);
}

CALLBACK kernhone_shared(void *table, uint64_t pc, void *pointer, uint32_t bytes, uint32_t flags,
                         const void *) {
#if __CUDA_ARCH__ >= 800
    // An increment cannot be told from another atomic here, so it is counted as both, and the host
    // keeps the one that the instruction is.
    if (access_of(flags) == ACCESS_ATOMIC && bytes == 4)
        count<SPACE_SHARED, OPERATION_INCREMENT>(table, pc, __activemask(), (uint64_t)pointer, 4,
                                                 ACCESS_ATOMIC);
#endif
    return count_plain<SPACE_SHARED>(table, pc, pointer, bytes, flags);
}

CALLBACK kernhone_local(void *table, uint64_t pc, void *pointer, uint32_t bytes, uint32_t flags,
                        const void *) {
    return count_plain<SPACE_LOCAL>(table, pc, pointer, bytes, flags);
}

// A lane with no source fills its shared bytes with zeros.
CALLBACK kernhone_async_copy(void *table, uint64_t pc, void *source, uint32_t target,
                             uint32_t bytes) {
    uint32_t lanes = __activemask(), reading = __ballot_sync(lanes, source != nullptr);
    count<SPACE_SHARED, OPERATION_ASYNC_COPY>(table, pc, lanes, target, bytes, ACCESS_STORE);
    if (source)
        count<SPACE_GLOBAL, OPERATION_ASYNC_COPY>(table, pc, reading, (uint64_t)source, bytes,
                                                  ACCESS_LOAD);
    return SANITIZER_PATCH_SUCCESS;
}

// Each matrix takes its rows from eight lanes.
CALLBACK kernhone_matrix(void *table, uint64_t pc, uint32_t row, uint32_t bytes, uint32_t flags,
                         uint32_t matrices, const void *) {
    uint32_t lanes = __activemask() & 0xffffffffu >> (32 - 8 * matrices);
    if (lanes >> warp_lane() & 1)
        count<SPACE_SHARED, OPERATION_MATRIX>(table, pc, lanes, row, bytes, access_of(flags));
    return SANITIZER_PATCH_SUCCESS;
}

// Each lane starts a copy of its own, so each is a request. Only the global side is known.
WARP_FUNCTION SanitizerPatchResult count_bulk(void *table, uint64_t pc, uint64_t address,
                                              uint32_t blocks, access kind) {
    uint32_t bytes = 16 * blocks;
    uint64_t word = own_table(table);
    if (word && bytes)
        add_request(word, table_key(pc, SPACE_GLOBAL, kind, OPERATION_BULK_COPY, 0), 0,
                    {warp_sectors_for((uint32_t)address % 32 + bytes), warp_sectors_for(bytes)});
    return SANITIZER_PATCH_SUCCESS;
}

CALLBACK kernhone_bulk_load(void *table, uint64_t pc, uint64_t source, uint32_t, uint32_t,
                            uint32_t blocks_and_mask, uint32_t) {
    return count_bulk(table, pc, source, blocks_and_mask & 0xffff, ACCESS_LOAD);
}

CALLBACK kernhone_bulk_store(void *table, uint64_t pc, uint64_t target, uint32_t, uint32_t blocks) {
    return count_bulk(table, pc, target, blocks, ACCESS_STORE);
}

CALLBACK kernhone_bulk_reduce(void *table, uint64_t pc, uint64_t target, uint32_t,
                              uint32_t blocks) {
    return count_bulk(table, pc, target, blocks, ACCESS_ATOMIC);
}
