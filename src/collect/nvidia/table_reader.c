#include "collect/nvidia/table_reader.h"

#include <string.h>

#include "base/array.h"

enum { FEWEST_SLOTS_SHIFT = 4, MOST_SLOTS_SHIFT = 15, MOST_COPIES_SHIFT = 4 };

struct table_shape table_choose_shape(uint32_t site_bound, const uint32_t grid[3], bool thrifty) {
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

void table_record(struct recorder *recorder, struct counted_launch *counted, const char *table) {
    struct launch *launch = &counted->launch;
    uint32_t events = ((const struct table_header *)table)->events;
    const char *problem =
        events & TABLE_OVERFLOWED ? "it has more sites than its table holds" : NULL;
    ARRAY(struct site_count) counts = {0};
    for (uint32_t slot = 0; slot < 1u << counted->shape.slot_shift && !problem; slot++) {
        uint64_t key = *(const uint64_t *)(table + table_key_at(slot));
        if (!key) continue;
        struct site site = {.kind = {key >> 14 & 3, key >> 12 & 3, key >> 8 & 15, key & 255}};
        if (!module_locate(counted->module, counted->kernel, table_key_pc(key), &site)) continue;
        struct site_count count = read_slot(table, counted->shape, slot, site.kind);
        count.site = recorder_site(recorder, launch, &site);
        if (!ARRAY_PUSH(&counts, count)) problem = "out of memory";
    }
    if (problem)
        recorder_abandon_launch(recorder, launch, problem);
    else
        recorder_end_launch(recorder, launch, counts.items, counts.count);
    ARRAY_FREE(&counts);
}
