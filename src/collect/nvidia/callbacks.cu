// What the Sanitizer API calls before each patched instruction, in every active lane. The lanes
// work out the request's cost together, and one of them adds it to the launch's table.
#include <sanitizer_patching.h>

#include "collect/nvidia/planned.cuh"

#define CALLBACK extern "C" __device__ __noinline__ SanitizerPatchResult

// The word of the table that is to count this request, or 0. Plans cost registers, so the common
// order has a build without them.
WARP_FUNCTION uint64_t table_for(void *given, uint64_t key, uint32_t lanes, uint64_t address) {
#ifdef PLANNED
    return follow_plan(own_word(given), key, lanes, address);
#else
    (void)key, (void)lanes, (void)address;
    return own_word(given);
#endif
}

// Counts one request of the lanes in `lanes`, all of which call.
template <space Space, operation Operation>
WARP_FUNCTION void count(void *given, uint64_t pc, uint32_t lanes, uint64_t address, uint32_t bytes,
                         uint32_t access) {
    uint64_t key = table_key(pc, Space, access, Operation, bytes),
             word = table_for(given, key, lanes, address);
    if (!word) return;
    cost paid = Space == SPACE_GLOBAL ? warp_global_cost(lanes, address, bytes)
                : Space == SPACE_LOCAL
                    ? warp_local_cost(lanes, (uint32_t)address, bytes)
                    : warp_shared_cost(lanes, (uint32_t)address, bytes, access, Operation);
    record(word, key, table_nominal(Space, bytes), lanes, (uint32_t)address, paid);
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
    uint64_t key = table_key(pc, SPACE_GLOBAL, kind, OPERATION_BULK_COPY, 0);
    if (uint64_t word = bytes ? table_for(table, key, 1u << warp_lane(), address) : 0)
        add_request(word, key, 0,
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
