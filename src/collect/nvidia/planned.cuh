// The callbacks' work under a launch_plan: filters, heatmaps and the log.
#ifndef KERNHONE_COLLECT_NVIDIA_PLANNED_CUH
#define KERNHONE_COLLECT_NVIDIA_PLANNED_CUH

#include "collect/nvidia/counting.cuh"
#include "collect/nvidia/plan.h"

WARP_FUNCTION bool plan_wants(const launch_plan *plan, uint64_t pc) {
    return block_filter_wants(&plan->blocks, blockIdx.x, blockIdx.y, blockIdx.z) &&
           (!plan->scope || heat_page_of(plan->scope, plan->scope_count, 63, pc));
}

WARP_FUNCTION void add_heat(const launch_plan *plan, uint32_t lanes, uint64_t address,
                            uint32_t access) {
    uint32_t page = (uint32_t)heat_page_of(plan->allocations, plan->allocation_count,
                                           plan->page_shift, address);
    uint32_t peers = __match_any_sync(lanes, page);
    if (warp_lanes_below(peers)) return;
    if (access != ACCESS_STORE) add(&plan->heat[page].reads, __popc(peers));
    if (access != ACCESS_LOAD) add(&plan->heat[page].writes, __popc(peers));
}

WARP_FUNCTION void log_request(const launch_plan *plan, uint64_t key, uint32_t lanes,
                               uint64_t address) {
    bool leads = !warp_lanes_below(lanes);
    uint64_t ticket = leads ? atomicAdd(plan->tickets, 1) : 0, time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    while (leads && ticket < plan->most_requests && ticket >= RING_SLOTS &&
           ticket - *(volatile uint64_t *)&plan->ring->drained >= RING_SLOTS)
        __nanosleep(2000);
    ticket = __shfl_sync(lanes, ticket, __ffs(lanes) - 1);
    if (ticket >= plan->most_requests) return;

    ring_slot *slot = &plan->ring->slots[ticket % RING_SLOTS];
    logged_request *request = &slot->request;
    request->addresses[warp_lane()] = address;
    if (leads) {
        slot->owner = plan->owner;
        request->site = key;
        request->lane_mask = lanes;
        request->time = time;
        request->block[0] = blockIdx.x;
        request->block[1] = blockIdx.y;
        request->block[2] = blockIdx.z;
        request->wave = (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) / 32;
        request->unit = unit_number(0, 0, multiprocessor());
    }
    __threadfence_system();
    __syncwarp(lanes);
    if (leads) *(volatile uint64_t *)&slot->ticket_after = ticket + 1;
}

// Does what the launch's plan asks for this request. Gives the word of the table that is to count
// it, or 0.
WARP_FUNCTION uint64_t follow_plan(uint64_t word, uint64_t key, uint32_t lanes, uint64_t address) {
    const auto *plan = reinterpret_cast<const launch_plan *>(word);
    if (!plan || !plan_wants(plan, table_key_pc(key))) return 0;
    site_kind kind = table_key_kind(key);
    if (plan->heat && kind.space == SPACE_GLOBAL) add_heat(plan, lanes, address, kind.access);
    if (plan->ring)
        log_request(plan, key, lanes, kind.space == SPACE_GLOBAL ? address : (uint32_t)address);
    return plan->table;
}

#endif
