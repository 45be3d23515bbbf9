// The code that the instrumenter puts into probed kernels. It is compiled to bitcode for each
// target, with no vendor's header. Every argument that the instrumenter knows is a constant, so
// what is inlined shrinks to the one case at hand; what is rare stays out of line.
//
// `copy` is the address of the counters that this wave adds to, or 0 in a block that is filtered
// out. The active lanes are always read before it is tested: that keeps the optimiser from joining
// two such tests, which would move the place where lanes that have branched come together.
#include "model/warp_cost.h"
#include "probe/chip.h"
#include "probe/table.h"

#define INLINED extern "C" __attribute__((always_inline))
#define OUT_OF_LINE extern "C" __attribute__((noinline))

template <typename Type> WARP_FUNCTION Type *at(uint64_t address) {
    return (Type *)(__attribute__((address_space(1))) Type *)address;
}

template <typename Number> WARP_FUNCTION void add(Number *counter, uint64_t amount) {
    chip_add((uint64_t *)counter, amount);
}

WARP_FUNCTION probe_recipe recipe_of(uint64_t word) {
    return __builtin_bit_cast(probe_recipe, word);
}

WARP_FUNCTION bool leads(lane_set lanes) {
    return !warp_lanes_below(lanes);
}

INLINED uint64_t kernhone_enter(uint64_t table, uint64_t first_copy, uint64_t copies,
                                uint64_t filter_0, uint64_t filter_1, uint64_t filter_2) {
    const uint64_t words[PROBE_WORDS] = {table, first_copy, copies, filter_0, filter_1, filter_2};
    auto given = __builtin_bit_cast(probe_arguments, words);
    uint64_t copy = first_copy + (uint64_t)(chip_spread() & given.copy_mask) * given.copy_bytes;
    if (!given.picks_blocks) return copy;
    asm volatile(""); // a branch is cheaper than working the rest out for nothing
    position block = chip_block();
    return block_filter_wants(&given.blocks, block.x, block.y, block.z) ? copy : 0;
}

// Meters -----------------------------------------------------------------------------------------

OUT_OF_LINE cost kernhone_global_cost(lane_set lanes, uint64_t address, uint64_t word) {
    return warp_global_cost(lanes, address, recipe_of(word).kind.bytes, recipe_of(word).rules);
}

OUT_OF_LINE cost kernhone_shared_cost(lane_set lanes, uint32_t offset, uint64_t word) {
    site_kind kind = recipe_of(word).kind;
    return warp_shared_cost(lanes, offset, kind.bytes, kind.access, kind.operation,
                            recipe_of(word).rules);
}

WARP_FUNCTION cost cost_of(lane_set lanes, uint64_t address, uint64_t word) {
    auto [kind, rules, flags] = recipe_of(word);
    cost paid;
    if (kind.space == SPACE_LOCAL)
        return warp_local_cost(lanes, (uint32_t)address, kind.bytes, rules);
    if (kind.space == SPACE_SHARED)
        return warp_strided_cost(lanes, (uint32_t)address, kind.bytes, kind.access, kind.operation,
                                 rules, &paid)
                   ? paid
                   : kernhone_shared_cost(lanes, (uint32_t)address, word);
    if (flags & RECIPE_IS_UNIFORM) {
        bool straddles = WARP_IS_AMD && (address ^ (address + kind.bytes - 1)) >> rules.line_shift;
        return {1u + straddles, 1};
    }
    return warp_rising_cost(lanes, address, kind.bytes, rules, &paid)
               ? paid
               : kernhone_global_cost(lanes, address, word);
}

// Takes the pattern's lock if this request is the worst so far.
WARP_FUNCTION bool claim(meter_pattern *pattern, uint32_t waste) {
    for (uint32_t state = 0; waste > state / 2; chip_sleep()) {
        state &= ~1u;
        if (__scoped_atomic_compare_exchange_n(&pattern->state, &state, 2 * waste + 1, false,
                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                               __MEMORY_SCOPE_DEVICE))
            return true;
    }
    return false;
}

// Few waves get past the worst of their own copy, so few queue at the one pattern.
OUT_OF_LINE void kernhone_keep_worst(lane_set lanes, uint64_t worst_at, uint64_t pattern_at,
                                     uint32_t address, uint32_t waste) {
    auto *pattern = at<meter_pattern>(pattern_at);
    bool claimed = leads(lanes) &&
                   __scoped_atomic_fetch_max(at<uint32_t>(worst_at), waste, __ATOMIC_RELAXED,
                                             __MEMORY_SCOPE_DEVICE) < waste &&
                   claim(pattern, waste);
    if (!warp_any(lanes, claimed)) return;
    pattern->addresses[warp_lane()] = address;
    pattern->lane_mask = lanes;
    chip_fence_device();
    warp_join(lanes);
    if (claimed)
        __scoped_atomic_store_n(&pattern->state, 2 * waste, __ATOMIC_RELAXED,
                                __MEMORY_SCOPE_DEVICE);
    warp_join(lanes);
}

WARP_FUNCTION void add_sums(uint64_t copy, uint32_t meter, uint64_t word, uint32_t requests,
                            uint32_t ideal, uint32_t waste) {
    auto [kind, rules, flags] = recipe_of(word);
    meter_counters *counters = at<meter_counters>(copy) + meter;
    auto shortfall = (int32_t)(requests * probe_nominal(rules, kind) - ideal);
    if (flags & RECIPE_COUNTS_REQUESTS) add(&counters->requests, requests);
    if (shortfall) add(&counters->shortfall, (uint64_t)(int64_t)shortfall);
    if (waste) add(&counters->waste, waste);
}

// In a loop, a lane sums the requests that it leads in one register, which is full at 32 of them.
enum : uint32_t { IDEAL_SHIFT = 14, REQUESTS_SHIFT = 26, SUMS_ARE_FULL = 32u << REQUESTS_SHIFT };

INLINED void kernhone_flush(uint64_t copy, uint32_t meter, uint64_t word, uint32_t sums) {
    if (sums)
        add_sums(copy, meter, word, sums >> REQUESTS_SHIFT,
                 sums % (1u << REQUESTS_SHIFT) >> IDEAL_SHIFT, sums % (1u << IDEAL_SHIFT));
}

struct meter_place {
    uint64_t table, copy;
    uint32_t meter, meter_count;
    uint64_t word;
    bool keeps_sums;
};

WARP_FUNCTION uint32_t count_request(meter_place place, lane_set lanes, bool is_leader,
                                     uint64_t address, cost paid, uint32_t sums) {
    uint32_t waste = paid.transactions - paid.ideal;
    if (place.keeps_sums) {
        sums += is_leader ? 1u << REQUESTS_SHIFT | paid.ideal << IDEAL_SHIFT | waste : 0;
        if (sums & SUMS_ARE_FULL)
            kernhone_flush(place.copy, place.meter, place.word, sums), sums = 0;
    } else if (is_leader) {
        add_sums(place.copy, place.meter, place.word, 1, paid.ideal, waste);
    }
    uint64_t worst_at = place.copy + table_worst_at(place.meter_count, place.meter);
    if (waste && warp_any(lanes, waste > *at<uint32_t>(worst_at)))
        kernhone_keep_worst(lanes, worst_at,
                            place.table + sizeof(probe_head) + place.meter * sizeof(meter_pattern),
                            (uint32_t)address, waste);
    return sums;
}

// A whole wave is the commonest case, and has code of its own, in which the mask is a constant.
WARP_FUNCTION uint32_t measure(meter_place place, lane_set lanes, uint64_t address, uint32_t sums) {
    auto [kind, rules, flags] = recipe_of(place.word);
    lane_set whole = (lane_set)(UINT64_MAX >> (64 - rules.wave_size));
    if (lanes != whole || flags & RECIPE_IS_UNIFORM || kind.space == SPACE_LOCAL)
        return count_request(place, lanes, leads(lanes), address,
                             cost_of(lanes, address, place.word), sums);
    bool is_one_run = kind.space == SPACE_GLOBAL
                          ? warp_is_one_run(whole, address, kind.bytes, rules)
                          : kind.bytes % BANK_BYTES == 0 && kind.bytes != 12 &&
                                warp_is_one_run(whole, (uint32_t)address, kind.bytes, rules);
    uint32_t nominal = probe_nominal(rules, kind);
    if (is_one_run)
        return count_request(place, whole, !warp_lane(), address, {nominal, nominal}, sums);
    return count_request(place, whole, !warp_lane(), address, cost_of(whole, address, place.word),
                         sums);
}

// Gives the new sums, if it `keeps_sums`.
INLINED uint32_t kernhone_meter(uint64_t table, uint64_t copy, uint32_t meter, uint32_t meter_count,
                                uint64_t word, uint64_t address, bool takes_part, bool keeps_sums,
                                uint32_t sums) {
    lane_set active = warp_active();
    if (!copy) return sums;
    bool is_guarded = recipe_of(word).flags & RECIPE_IS_GUARDED;
    lane_set lanes = is_guarded ? warp_ballot(active, takes_part) : active;
    if (takes_part)
        sums = measure({table, copy, meter, meter_count, word, keeps_sums}, lanes, address, sums);
    if (is_guarded) warp_join(active);
    return sums;
}

OUT_OF_LINE void kernhone_meter_apart(uint64_t table, uint64_t copy, uint32_t meter,
                                      uint32_t meter_count, uint64_t word, uint64_t address,
                                      bool takes_part) {
    kernhone_meter(table, copy, meter, meter_count, word, address, takes_part, false, 0);
}

// Single requests --------------------------------------------------------------------------------

WARP_FUNCTION void add_heat(const probe_head *head, lane_set lanes, uint64_t address,
                            uint32_t access) {
    uint64_t page =
        heat_page_of(at<heat_span>(head->spans), head->span_count, head->page_shift, address);
    // The lanes on the first one's page add together.
    bool is_first_page = page == warp_read(lanes, page, warp_first(lanes));
    uint32_t together = warp_count(lanes, is_first_page), amount = is_first_page ? together : 1;
    if (is_first_page && !leads(lanes)) return;
    heat_counters *counters = at<heat_counters>(head->pages) + page;
    if (access != ACCESS_STORE) add(&counters->reads, amount);
    if (access != ACCESS_LOAD) add(&counters->writes, amount);
}

// As run/device.h describes it. The ring may be mapped at any address, so it is volatile.
WARP_FUNCTION void log_request(const probe_head *head, lane_set lanes, uint32_t site,
                               uint64_t address, cost_rules rules) {
    volatile ring *log = at<ring>(head->ring);
    uint64_t ticket =
        warp_read(lanes,
                  leads(lanes) ? __scoped_atomic_fetch_add(at<uint64_t>(head->tickets), 1,
                                                           __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
                               : 0,
                  warp_first(lanes));
    if (ticket >= head->most_requests) return;
    while (warp_any(lanes, leads(lanes) && ticket - log->drained >= RING_SLOTS)) chip_sleep();

    volatile ring_slot *slot = &log->slots[ticket % RING_SLOTS];
    volatile logged_request *request = &slot->request;
    request->addresses[warp_lane()] = address;
    if (leads(lanes)) {
        position block = chip_block();
        slot->owner = head->owner;
        request->site = site;
        request->lane_mask = lanes;
        request->time = chip_ticks() * head->tick_nanoseconds;
        request->block[0] = block.x;
        request->block[1] = block.y;
        request->block[2] = block.z;
        request->wave = chip_thread_number() / rules.wave_size;
        request->unit = head->has_units ? chip_unit() : UNKNOWN_UNIT;
    }
    chip_fence_system();
    warp_join(lanes);
    if (leads(lanes)) slot->ticket_after = ticket + 1;
}

// `meter` is -1 for a site that shares an earlier site's.
OUT_OF_LINE void kernhone_watch(uint64_t table, uint64_t copy, uint32_t meter, uint32_t meter_count,
                                uint64_t word, uint64_t address, bool takes_part, uint32_t site) {
    lane_set active = warp_active(), lanes = warp_ballot(active, takes_part);
    if (!copy) return;
    const probe_head *head = at<probe_head>(table);
    auto [kind, rules, flags] = recipe_of(word);
    if (head->ring && meter != ~0u)
        kernhone_meter_apart(table, copy, meter, meter_count, word, address, takes_part);
    if (takes_part && at<uint8_t>(head->wanted)[site]) {
        if (head->ring)
            log_request(head, lanes, site, address, rules);
        else if (kind.space == SPACE_GLOBAL)
            add_heat(head, lanes, address, kind.access);
    }
    warp_join(active);
}

// Basic blocks -----------------------------------------------------------------------------------

INLINED void kernhone_place(uint64_t table, uint64_t copy) {
    lane_set lanes = warp_active();
    if (copy && leads(lanes)) {
        uint32_t unit = chip_unit();
        placement *place = at<placement>(table + sizeof(probe_head)) + chip_slot_of(unit);
        place->unit = unit;
        add(&place->waves, 1);
        if (!chip_thread_number()) add(&place->thread_blocks, 1);
    }
    warp_join(lanes);
}

// The lane that leads a wave into a block times it, until that lane enters another. This is the
// block plus one, or 0 in the other lanes, above the low 40 bits of the clock.
enum { WATCH_SHIFT = 40 };

INLINED void kernhone_stop_timing(uint64_t copy, uint64_t timing) {
    uint64_t block = timing >> WATCH_SHIFT;
    if (block)
        add(&at<block_counters>(copy)[block - 1].cycles,
            chip_cycles_between(timing, chip_cycles()) % (1ull << WATCH_SHIFT));
}

INLINED uint64_t kernhone_resume_timing(uint64_t timing) {
    return timing >> WATCH_SHIFT << WATCH_SHIFT | chip_cycles() % (1ull << WATCH_SHIFT);
}

// Gives the new timing.
INLINED uint64_t kernhone_block(uint64_t copy, uint32_t block, uint64_t timing) {
    lane_set lanes = warp_active();
    kernhone_stop_timing(copy, timing);
    bool counts = copy && leads(lanes);
    if (counts) {
        add(&at<block_counters>(copy)[block].executions, 1);
        add(&at<block_counters>(copy)[block].lanes, warp_size_of(lanes));
    }
    warp_join(lanes);
    return kernhone_resume_timing(counts ? (uint64_t)(block + 1) << WATCH_SHIFT : 0);
}
