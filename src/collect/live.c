#include "collect/live.h"

#include <string.h>

#include "base/hash.h"
#include "collect/heat.h"
#include "collect/recorder_state.h"

static void forget_plan(struct recorder *recorder) {
    heat_release(recorder->heat_plan);
    recorder->heat_plan = NULL;
}

// The first allocation that ends after `address`.
static size_t position_of(const struct recorder *recorder, uint64_t address) {
    size_t low = 0, high = recorder->allocations.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct allocation_record *record = &recorder->allocations.items[middle].record;
        if (record->base + record->size <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Gives the place where such an allocation now belongs.
static size_t remove_overlaps(struct recorder *recorder, uint64_t base, uint64_t size) {
    struct live_allocation *items = recorder->allocations.items;
    size_t first = position_of(recorder, base), end = first, count = recorder->allocations.count;
    while (end < count && items[end].record.base < base + size) end++;
    if (end > first) memmove(items + first, items + end, (count - end) * sizeof *items);
    recorder->allocations.count -= end - first;
    forget_plan(recorder);
    return first;
}

static bool is_wanted(const struct recorder *recorder) {
    return recorder &&
           (recorder->order.subject == SUBJECT_HEATMAP || order_captures(&recorder->order));
}

static void add(struct recorder *recorder, uint64_t base, uint64_t size, const char *kind,
                const char *name, bool is_piece) {
    if (!is_wanted(recorder) || !size) return;
    recorder_lock(recorder);
    struct live_allocation allocation = {
        .record = {.number = recorder->allocation_count++, .base = base, .size = size},
        .kind = kind,
        .name = name ? arena_string(&recorder->arena, name) : NULL,
        .is_piece = is_piece,
    };
    // Processes on other hosts, or in other containers, may have the same id.
    const struct spool_header *process = &recorder_spool(recorder)->header;
    uint64_t owner = (uint64_t)process->rank.number << 32 | process->process_id;
    allocation.record.id =
        hash_bytes(hash_string(owner, process->host), &allocation.record, sizeof allocation.record);
    size_t at = remove_overlaps(recorder, base, size);
    if (ARRAY_RESERVE(&recorder->allocations, 1)) {
        struct live_allocation *place = recorder->allocations.items + at;
        memmove(place + 1, place, (recorder->allocations.count++ - at) * sizeof *place);
        *place = allocation;
    } else {
        spool_give_up(recorder_spool(recorder), ENOMEM);
    }
    recorder_unlock(recorder);
}

void live_add(struct recorder *recorder, uint64_t base, uint64_t size, const char *kind,
              const char *name) {
    add(recorder, base, size, kind, name, false);
}

void live_add_piece(struct recorder *recorder, uint64_t base, uint64_t size) {
    add(recorder, base, size, "device", NULL, true);
}

void live_remove(struct recorder *recorder, uint64_t base, uint64_t size) {
    if (!is_wanted(recorder)) return;
    recorder_lock(recorder);
    remove_overlaps(recorder, base, size);
    recorder_unlock(recorder);
}
