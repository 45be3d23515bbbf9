// What one request costs, summed across its lanes by those lanes. It equals request_cost for all
// that the hardware accepts: aligned accesses on NVIDIA, and any on AMD.
//
// All the lanes in `lanes` call together, and all get the result. warp_global_cost,
// warp_local_cost and warp_shared_cost serve every request. On NVIDIA they make as few exchanges
// between lanes as can be, since each is slow in a Sanitizer patch. Where exchanges are cheap and
// matches are not, as in compiled-in probes, the shortcuts come first.
#ifndef KERNHONE_MODEL_WARP_COST_H
#define KERNHONE_MODEL_WARP_COST_H

#include "model/rules.h"
#include "model/warp.h"

WARP_FUNCTION uint32_t warp_lines_for(uint32_t bytes, cost_rules rules) {
    return (bytes + (1u << rules.line_shift) - 1) >> rules.line_shift;
}

// Whether a whole warp takes one run of bytes, from the start of a line. That wastes nothing.
template <typename Address>
WARP_FUNCTION bool warp_is_one_run(lane_set lanes, Address address, uint32_t bytes,
                                   cost_rules rules) {
    Address start = address - warp_lane() * bytes;
    return lanes == UINT64_MAX >> (64 - rules.wave_size) && warp_agrees(lanes, start) &&
           start % (1u << rules.line_shift) == 0;
}

// `before` is the address that comes before this lane's in rising order, unless it `is_least`.
WARP_FUNCTION cost warp_cost_in_order(lane_set lanes, uint64_t address, uint64_t before,
                                      bool is_least, uint32_t bytes, cost_rules rules) {
    uint32_t shift = rules.line_shift;
    if (!WARP_IS_AMD)
        return {warp_count(lanes, is_least || (address ^ before) >> shift),
                warp_lines_for(warp_count(lanes, is_least || address != before) * bytes, rules)};
    bool overlaps = !is_least && address - before < bytes;
    uint64_t first_line = address >> shift, next_line = ((before + bytes - 1) >> shift) + 1;
    uint64_t lines = ((address + bytes - 1) >> shift) + 1 -
                     (is_least || first_line > next_line ? first_line : next_line);
    uint32_t distinct_bytes =
        warp_any(lanes, overlaps)
            ? warp_sum(lanes, overlaps ? (uint32_t)(address - before) : bytes, 5)
            : warp_size_of(lanes) * bytes;
    return {warp_sum(lanes, (uint32_t)lines, 2), warp_lines_for(distinct_bytes, rules)};
}

// Shortcuts. Each is false, for all the lanes, where it does not apply ---------------------------

// Global addresses that never fall from one lane to the next.
WARP_FUNCTION bool warp_rising_cost(lane_set lanes, uint64_t address, uint32_t bytes,
                                    cost_rules rules, cost *paid) {
    lane_set below = warp_lanes_below(lanes);
    bool has_gaps = lanes & (lanes + 1);
    uint64_t before = warp_gather(lanes, address,
                                  !below     ? warp_lane()
                                  : has_gaps ? warp_last(below)
                                             : warp_lane() - 1);
    if (warp_any(lanes, address < before)) return false;
    *paid = warp_cost_in_order(lanes, address, before, !below, bytes, rules);
    return true;
}

// Shared offsets at one stride, in lanes that start from 0 and have no gap.
WARP_FUNCTION bool warp_strided_cost(lane_set lanes, uint32_t offset, uint32_t bytes,
                                     uint32_t access, uint32_t operation, cost_rules rules,
                                     cost *paid) {
    uint32_t width = bytes < BANK_BYTES ? (uint32_t)BANK_BYTES : bytes;
    uint32_t slots = rules_bank_count(rules, access) * BANK_BYTES / width;
    if (lanes & (lanes + 1) || width & (width - 1) ||
        rules_bank_group(rules, access, bytes, 0) != UINT64_MAX >> (64 - slots))
        return false;
    uint32_t start = warp_read(lanes, offset, 0), count = warp_size_of(lanes);
    uint32_t stride = warp_read(lanes, offset, lanes >> 1 & 1) - start;
    if (warp_any(lanes, offset != start + warp_lane() * stride)) return false;
    if (WARP_IS_AMD && (start | stride) % bytes) return false;

    if (stride < width && rules_shares_words(access, operation)) {
        uint32_t group = rules_may_pair(rules, access, operation, bytes) ? 2 * slots : slots;
        *paid = {(count + group - 1) / group, (count + group - 1) / group};
        return true;
    }
    if (!stride || stride % width) return false;
    // The lanes come back to a slot after slots / gcd(stride / width, slots) of them.
    uint32_t steps = stride / width | slots, common = steps & -steps;
    *paid = {(count * common + slots - 1) / slots, (count + slots - 1) / slots};
    return true;
}

#if WARP_IS_AMD
// AMD has no match, so each lane looks at every other in turn -------------------------------------

struct warp_order {
    uint64_t
        before; // the address that precedes this lane's; of equal ones, lower lanes' come first
    bool is_least;
    uint32_t twins; // lower lanes that start in the same word
};

// Among the lanes in `group`, which each lane gives for itself.
WARP_FUNCTION warp_order warp_find_order(lane_set lanes, lane_set group, uint64_t address) {
    warp_order order = {0, true, 0};
#pragma unroll 1
    for (lane_set rest = lanes; rest; rest &= rest - 1) {
        uint32_t lane = warp_first(rest);
        uint64_t other = warp_read(lanes, address, lane);
        bool is_member = group >> lane & 1, is_lower = lane < warp_lane();
        bool precedes = is_member && (other < address || (other == address && is_lower));
        order.before = precedes && other > order.before ? other : order.before;
        order.is_least &= !precedes;
        order.twins += is_member && is_lower && other / BANK_BYTES == address / BANK_BYTES;
    }
    return order;
}

WARP_FUNCTION cost warp_global_cost(lane_set lanes, uint64_t address, uint32_t bytes,
                                    cost_rules rules) {
    warp_order order = warp_find_order(lanes, lanes, address);
    return warp_cost_in_order(lanes, address, order.before, order.is_least, bytes, rules);
}

WARP_FUNCTION cost warp_local_cost(lane_set lanes, uint32_t offset, uint32_t bytes,
                                   cost_rules rules) {
    uint64_t address = rules_local_address(rules, offset, warp_lane());
    cost word;
    if (!warp_rising_cost(lanes, address, bytes < 4 ? bytes : 4, rules, &word))
        word = warp_global_cost(lanes, address, bytes < 4 ? bytes : 4, rules);
    return {word.transactions * ((bytes + 3) / 4),
            warp_lines_for(warp_size_of(lanes) * bytes, rules)};
}

// The sum over the groups of their largest value, which is below 128.
WARP_FUNCTION uint32_t warp_sum_of_largest(lane_set lanes, lane_set group, uint32_t value) {
    uint32_t largest = 0;
    for (uint32_t bit = 64; bit; bit /= 2)
        largest |= warp_ballot(lanes, value >= (largest | bit)) & group ? bit : 0;
    return warp_sum(lanes, warp_lanes_below(lanes & group) ? 0 : largest, 7);
}

WARP_FUNCTION cost warp_shared_cost(lane_set lanes, uint32_t offset, uint32_t bytes,
                                    uint32_t access, uint32_t operation, cost_rules rules) {
    lane_set group = rules_bank_group(rules, access, bytes, warp_lane());
    warp_order order = warp_find_order(lanes, group, offset);
    bool shares = rules_shares_words(access, operation);
    uint32_t first = offset / BANK_BYTES, end = (offset + bytes - 1) / BANK_BYTES + 1;
    uint32_t served = ((uint32_t)order.before + bytes - 1) / BANK_BYTES + 1;
    if (shares && !order.is_least && served > first) first = served;

    uint32_t banks = rules_bank_count(rules, access), deepest = 0;
#pragma unroll 1
    for (uint32_t bank = 0; bank < banks; bank++) {
        uint32_t depth =
            warp_size_of(warp_ballot(lanes, ((bank - first) & (banks - 1)) < end - first) & group);
        deepest = depth > deepest ? depth : deepest;
    }
    return {warp_sum(lanes, warp_lanes_below(lanes & group) ? 0 : deepest, 7),
            warp_sum_of_largest(lanes, group, shares ? 1 : order.twins + 1)};
}

#else
// NVIDIA, whose chips all have these rules -------------------------------------------------------

#define WARP_RULES (cost_rules{32, 5, BANKS_NVIDIA})

template <typename Value> WARP_FUNCTION uint32_t warp_count_distinct(lane_set lanes, Value value) {
    return warp_count(lanes, !warp_lanes_below(warp_match(lanes, value)));
}

WARP_FUNCTION uint32_t warp_sectors_for(uint32_t bytes) {
    return warp_lines_for(bytes, WARP_RULES);
}

WARP_FUNCTION cost warp_global_cost(lane_set lanes, uint64_t address, uint32_t bytes,
                                    cost_rules rules = WARP_RULES) {
    if (!(lanes & (lanes - 1))) return {1, 1};
    if (warp_is_one_run(lanes, address, bytes, rules)) return {bytes, bytes};
    uint32_t sectors = warp_count_distinct(lanes, address >> rules.line_shift);
    uint32_t addresses = sectors == 1 || sectors == warp_size_of(lanes)
                             ? sectors
                             : warp_count_distinct(lanes, address);
    return {sectors, warp_sectors_for(addresses * bytes)};
}

WARP_FUNCTION cost warp_local_cost(lane_set lanes, uint32_t offset, uint32_t bytes,
                                   cost_rules rules = WARP_RULES) {
    uint32_t address = (uint32_t)rules_local_address(rules, offset, warp_lane());
    return {warp_count_distinct(lanes, address >> rules.line_shift) * ((bytes + 3) / 4),
            warp_sectors_for(warp_size_of(lanes) * bytes)};
}

// How many of the groups of `size` lanes have one that is active.
WARP_FUNCTION uint32_t warp_busy_groups(lane_set lanes, uint32_t size) {
    if (size == 32) return 1;
    if (size == 16) return !!(lanes & 0xffff) + !!(lanes >> 16);
    return !!(lanes & 0xff) + !!(lanes & 0xff00) + !!(lanes & 0xff0000) + !!(lanes >> 24);
}

// The sum over the groups of their deepest queue. `queue` holds the lanes that wait in one line.
WARP_FUNCTION uint32_t warp_passes(lane_set lanes, uint32_t group_start, uint32_t queue) {
    return warp_count_distinct(lanes, group_start * 32 + warp_size_of(warp_lanes_below(queue)));
}

WARP_FUNCTION cost warp_shared_cost(lane_set lanes, uint32_t offset, uint32_t bytes,
                                    uint32_t access, uint32_t operation,
                                    cost_rules rules = WARP_RULES) {
    if (!(lanes & (lanes - 1))) return {1, 1};
    // An aligned access covers one of the row's slots of its own width, so slots stand for banks.
    uint32_t width_shift = bytes <= 4 ? 2 : bytes == 8 ? 3 : 4, lane = warp_lane();
    uint32_t group_size = 128 >> width_shift, unit = offset >> width_shift;
    if (warp_is_one_run(lanes, offset, 1u << width_shift, rules))
        return {1u << (width_shift - 2), 1u << (width_shift - 2)};
    uint32_t same_slot = warp_match(lanes, unit % group_size);
    uint32_t same_unit = warp_match(lanes, unit), differing = lanes & ~same_unit;
    if (rules_may_pair(rules, access, operation, bytes) &&
        (!warp_any(lanes, differing >> (lane ^ 1) & 1) ||
         !warp_any(lanes, differing >> (lane ^ 2) & 1)))
        group_size *= 2;

    uint32_t group_start = lane & ~(group_size - 1);
    uint32_t group = 0xffffffffu >> (32 - group_size) << group_start;
    same_slot &= group;
    same_unit &= group;
    if (!rules_shares_words(access, operation))
        return {warp_passes(lanes, group_start, same_slot),
                warp_passes(lanes, group_start, same_unit)};
    uint32_t ideal = warp_busy_groups(lanes, group_size);
    if (!warp_any(lanes, same_slot != same_unit)) return {ideal, ideal};
    bool is_first = !warp_lanes_below(same_unit);
    uint32_t firsts = warp_ballot(lanes, is_first);
    return {warp_passes(lanes, group_start, is_first ? same_slot & firsts : 0), ideal};
}
#endif

#endif
