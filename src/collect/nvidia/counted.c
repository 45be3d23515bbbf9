#include "collect/nvidia/counted.h"

#include <string.h>

#include "base/array.h"
#include "collect/nvidia/plan.h"

enum { FEWEST_SLOTS_SHIFT = 4, MOST_SLOTS_SHIFT = 15, MOST_COPIES_SHIFT = 4 };

static struct table_shape choose_shape(uint32_t site_bound, const uint32_t grid[3], bool thrifty) {
    struct table_shape shape = {FEWEST_SLOTS_SHIFT, 0};
    while (shape.slot_shift < MOST_SLOTS_SHIFT && 1u << shape.slot_shift < site_bound * 3 / 2)
        shape.slot_shift++;
    // A copy for every eight blocks; fewer where there are many sites to share the load.
    uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2];
    while (!thrifty && shape.copy_shift < MOST_COPIES_SHIFT && 16u << shape.copy_shift <= blocks &&
           shape.slot_shift + shape.copy_shift < 12)
        shape.copy_shift++;
    return shape;
}

bool counted_needs_plans(const struct recorder *recorder) {
    return recorder_order(recorder)->subject != SUBJECT_MEMORY || recorder_block_filter(recorder) ||
           recorder_has_scope(recorder);
}

// The plan and its spans follow the counters.
static size_t plan_offset(const struct counted_launch *counted) {
    size_t bytes = counted->heat ? counted->heat->page_count * sizeof(struct heat_counters)
                                 : table_size(counted->shape);
    return (bytes + TABLE_ALIGNMENT - 1) / TABLE_ALIGNMENT * TABLE_ALIGNMENT;
}

size_t counted_begin(struct counted_launch *counted, struct recorder *recorder,
                     struct launch *launch, const struct kernel_facts *facts, bool thrifty) {
    bool is_heatmap = recorder_order(recorder)->subject == SUBJECT_HEATMAP;
    const struct heat_plan *heat = is_heatmap ? heat_begin(recorder, launch) : NULL;
    if (is_heatmap && !heat) return 0;
    module_retain(facts->module);
    *counted = (struct counted_launch){
        .recorder = recorder,
        .launch = *launch,
        .module = facts->module,
        .kernel = facts->function,
        .shape = choose_shape(facts->site_bound, launch->record.grid, thrifty),
        .heat = heat,
    };
    if (!counted_needs_plans(recorder)) return plan_offset(counted);
    size_t spans =
        module_scope(counted->module, counted->kernel, NULL) + (heat ? heat->span_count : 0);
    return plan_offset(counted) + sizeof(struct launch_plan) + spans * sizeof(struct heat_span);
}

static uint64_t site_of(struct ring_owner *owner, uint64_t key) {
    struct counted_launch *counted = (struct counted_launch *)owner;
    struct site site = {.kind = table_key_kind(key)};
    return module_locate(counted->module, counted->kernel, table_key_pc(key), &site)
               ? recorder_site(counted->recorder, &counted->launch, &site)
               : 0;
}

uint64_t counted_place(struct counted_launch *counted, char *device, char *mirror,
                       const struct log_place *log) {
    struct recorder *recorder = counted->recorder;
    uint64_t table = table_word((uintptr_t)device, counted->shape);
    if (!counted_needs_plans(recorder)) return table;

    static const struct block_filter all = {.end = {UINT32_MAX, UINT32_MAX, UINT32_MAX}};
    struct launch_plan *plan = (struct launch_plan *)(mirror + plan_offset(counted));
    struct heat_span *spans = (struct heat_span *)(plan + 1);
    counted->owner = (struct ring_owner){&counted->launch, site_of};
    *plan = (struct launch_plan){
        .table = counted->heat ? 0 : table,
        .blocks = recorder_block_filter(recorder) ? *recorder_block_filter(recorder) : all,
        .scope = recorder_has_scope(recorder) ? spans : NULL,
        .scope_count = (uint32_t)module_scope(counted->module, counted->kernel, spans),
        .ring = log->ring,
        .tickets = log->tickets,
        .most_requests = recorder_order(recorder)->most_requests,
        .owner = (uintptr_t)&counted->owner,
    };
    if (counted->heat) {
        plan->heat = (struct heat_counters *)device;
        plan->page_shift = counted->heat->page_shift;
        plan->allocation_count = counted->heat->span_count;
        plan->allocations = memcpy(spans + plan->scope_count, counted->heat->spans,
                                   plan->allocation_count * sizeof *spans);
    }
    return (uintptr_t)plan;
}

static struct site_count read_slot(const char *table, struct table_shape shape, uint32_t slot,
                                   struct site_kind kind) {
    struct site_count count = {0};
    uint64_t shortfall = 0, waste = 0;
    for (uint32_t copy = 0; copy < 1u << shape.copy_shift; copy++) {
        const struct table_counters *counters =
            (const void *)(table + table_counters_at(shape, copy, slot));
        count.requests += counters->requests;
        shortfall += counters->shortfall;
        waste += counters->waste;
    }
    count.ideal = count.requests * table_nominal(kind.space, kind.bytes) - shortfall;
    count.transactions = count.ideal + waste;
    if (waste) {
        const struct table_pattern *pattern = (const void *)(table + table_pattern_at(shape, slot));
        count.worst.lane_mask = pattern->lane_mask;
        count.worst.waste = pattern->state / 2;
        memcpy(count.worst.addresses, pattern->addresses, sizeof pattern->addresses);
    }
    return count;
}

static void record_table(struct counted_launch *counted, const char *table) {
    uint32_t events = ((const struct table_header *)table)->events;
    const char *problem =
        events & TABLE_OVERFLOWED ? "it has more sites than its table holds" : NULL;
    ARRAY(struct site_count) counts = {0};
    for (uint32_t slot = 0; slot < 1u << counted->shape.slot_shift && !problem; slot++) {
        uint64_t key = *(const uint64_t *)(table + table_key_at(slot));
        if (!key) continue;
        struct site_count count = read_slot(table, counted->shape, slot, table_key_kind(key));
        count.site = site_of(&counted->owner, key);
        if (!ARRAY_PUSH(&counts, count)) problem = "out of memory";
    }
    if (problem)
        recorder_abandon_launch(counted->recorder, &counted->launch, problem);
    else
        recorder_end_launch(counted->recorder, &counted->launch, counts.items, counts.count);
    ARRAY_FREE(&counts);
}

static void let_go(struct counted_launch *counted) {
    module_release(counted->module);
    counted->module = NULL;
}

void counted_record(struct counted_launch *counted, const char *mirror) {
    if (counted->heat)
        heat_end(counted->recorder, &counted->launch, counted->heat,
                 (const struct heat_counters *)mirror);
    else
        record_table(counted, mirror);
    let_go(counted);
}

void counted_abandon(struct counted_launch *counted, const char *reason) {
    recorder_abandon_launch(counted->recorder, &counted->launch, reason);
    heat_release(counted->heat);
    let_go(counted);
}
