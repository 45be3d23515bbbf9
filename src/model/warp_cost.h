// What one request costs, summed across its lanes by those lanes, on an NVIDIA GPU. It equals
// request_cost for the aligned accesses that the hardware accepts.
//
// All the lanes in `lanes` call together, and all get the result. Each exchange between lanes is
// slow, so the common requests are settled with as few as can be.
#ifndef KERNHONE_MODEL_WARP_COST_H
#define KERNHONE_MODEL_WARP_COST_H

#include "model/rules.h"

#define WARP_FUNCTION static __device__ __forceinline__
#define WARP_RULES (cost_rules{32, 5, BANKS_NVIDIA})

WARP_FUNCTION uint32_t warp_lane() {
    uint32_t lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

WARP_FUNCTION uint32_t warp_lanes_below(uint32_t lanes) {
    return lanes & ((1u << warp_lane()) - 1);
}

WARP_FUNCTION uint32_t warp_count(uint32_t lanes, bool condition) {
    return __popc(__ballot_sync(lanes, condition));
}

template <typename Value> WARP_FUNCTION uint32_t warp_count_distinct(uint32_t lanes, Value value) {
    return warp_count(lanes, !warp_lanes_below(__match_any_sync(lanes, value)));
}

WARP_FUNCTION uint32_t warp_sectors_for(uint32_t bytes) {
    return (bytes + (1u << WARP_RULES.line_shift) - 1) >> WARP_RULES.line_shift;
}

// Whether a whole warp takes one run of bytes, from the start of a sector. That wastes nothing.
template <typename Address>
WARP_FUNCTION bool warp_is_one_run(uint32_t lanes, Address address, uint32_t bytes) {
    Address start = address - warp_lane() * bytes;
    int all_agree = 0;
    if (lanes == ~0u) __match_all_sync(~0u, start, &all_agree);
    return all_agree && start % 32 == 0;
}

WARP_FUNCTION cost warp_global_cost(uint32_t lanes, uint64_t address, uint32_t bytes) {
    if (!(lanes & (lanes - 1))) return {1, 1};
    if (warp_is_one_run(lanes, address, bytes)) return {bytes, bytes};
    uint32_t sectors = warp_count_distinct(lanes, address >> WARP_RULES.line_shift);
    uint32_t addresses = sectors == 1 || sectors == (uint32_t)__popc(lanes)
                             ? sectors
                             : warp_count_distinct(lanes, address);
    return {sectors, warp_sectors_for(addresses * bytes)};
}

WARP_FUNCTION cost warp_local_cost(uint32_t lanes, uint32_t offset, uint32_t bytes) {
    uint32_t address = (uint32_t)rules_local_address(WARP_RULES, offset, warp_lane());
    return {warp_count_distinct(lanes, address >> WARP_RULES.line_shift) * ((bytes + 3) / 4),
            warp_sectors_for(__popc(lanes) * bytes)};
}

// How many of the groups of `size` lanes have one that is active.
WARP_FUNCTION uint32_t warp_busy_groups(uint32_t lanes, uint32_t size) {
    if (size == 32) return 1;
    if (size == 16) return !!(lanes & 0xffff) + !!(lanes >> 16);
    return !!(lanes & 0xff) + !!(lanes & 0xff00) + !!(lanes & 0xff0000) + !!(lanes >> 24);
}

// The sum over the groups of their deepest queue. `queue` holds the lanes that wait in one line.
WARP_FUNCTION uint32_t warp_passes(uint32_t lanes, uint32_t group_start, uint32_t queue) {
    return warp_count_distinct(lanes, group_start * 32 + __popc(warp_lanes_below(queue)));
}

WARP_FUNCTION cost warp_shared_cost(uint32_t lanes, uint32_t offset, uint32_t bytes,
                                    uint32_t access, uint32_t operation) {
    if (!(lanes & (lanes - 1))) return {1, 1};
    // An aligned access covers one of the row's slots of its own width, so slots stand for banks.
    uint32_t width_shift = bytes <= 4 ? 2 : bytes == 8 ? 3 : 4, lane = warp_lane();
    uint32_t group_size = 128 >> width_shift, unit = offset >> width_shift;
    if (warp_is_one_run(lanes, offset, 1u << width_shift))
        return {1u << (width_shift - 2), 1u << (width_shift - 2)};
    uint32_t same_slot = __match_any_sync(lanes, unit % group_size);
    uint32_t same_unit = __match_any_sync(lanes, unit), differing = lanes & ~same_unit;
    if (rules_may_pair(WARP_RULES, access, operation, bytes) &&
        (!__any_sync(lanes, differing >> (lane ^ 1) & 1) ||
         !__any_sync(lanes, differing >> (lane ^ 2) & 1)))
        group_size *= 2;

    uint32_t group_start = lane & ~(group_size - 1);
    uint32_t group = 0xffffffffu >> (32 - group_size) << group_start;
    same_slot &= group;
    same_unit &= group;
    if (!rules_shares_words(access, operation))
        return {warp_passes(lanes, group_start, same_slot),
                warp_passes(lanes, group_start, same_unit)};
    uint32_t ideal = warp_busy_groups(lanes, group_size);
    if (!__any_sync(lanes, same_slot != same_unit)) return {ideal, ideal};
    bool is_first = !warp_lanes_below(same_unit);
    uint32_t firsts = __ballot_sync(lanes, is_first);
    return {warp_passes(lanes, group_start, is_first ? same_slot & firsts : 0), ideal};
}

#endif
