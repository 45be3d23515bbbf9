#include "collect/heat.h"

#include <stdatomic.h>

#include "collect/recorder_state.h"

struct shared_plan {
    struct heat_plan plan;
    atomic_size_t holders;
    struct live_allocation *allocations; // one for each span
};

static const struct heat_plan *make_plan(const struct recorder *recorder) {
    size_t count = recorder->allocations.count;
    struct shared_plan *shared =
        malloc(sizeof *shared + count * (sizeof *shared->allocations + sizeof(struct heat_span)));
    if (!shared) return NULL;
    shared->holders = 1;
    shared->allocations = (struct live_allocation *)(shared + 1);
    struct heat_span *spans = (struct heat_span *)(shared->allocations + count);
    struct heat_plan *plan = &shared->plan;
    *plan = (struct heat_plan){spans, (uint32_t)count, recorder->order.page_shift, 1};
    for (size_t at = 0; at < count; at++) {
        shared->allocations[at] = recorder->allocations.items[at];
        const struct allocation_record *record = &shared->allocations[at].record;
        spans[at] = (struct heat_span){record->base, record->size, plan->page_count};
        plan->page_count += ((record->size - 1) >> plan->page_shift) + 1;
    }
    return plan;
}

const struct heat_plan *heat_begin(struct recorder *recorder, struct launch *launch) {
    recorder_lock(recorder);
    if (!recorder->heat_plan) recorder->heat_plan = make_plan(recorder);
    const struct heat_plan *plan = recorder->heat_plan;
    bool fits = plan && plan->page_count <= MOST_HEAT_PAGES;
    if (fits) ((struct shared_plan *)plan)->holders++;
    recorder_unlock(recorder);
    if (fits) return plan;
    recorder_abandon_launch(
        recorder, launch,
        plan ? "the program's allocations make more than 1,048,576 pages; give a "
               "larger --page-size"
             : "out of memory");
    return NULL;
}

void heat_release(const struct heat_plan *plan) {
    struct shared_plan *shared = (struct shared_plan *)plan;
    if (shared && --shared->holders == 0) free(shared);
}

static void write_allocation(struct recorder *recorder, const struct live_allocation *allocation) {
    recorder_define(recorder, RECORD_ALLOCATION, allocation->record.id, &allocation->record,
                    sizeof allocation->record,
                    STRINGS(allocation->kind, or_empty(allocation->name)));
}

void heat_end(struct recorder *recorder, struct launch *launch, const struct heat_plan *plan,
              const struct heat_counters *counters) {
    ARRAY(struct page_count) pages = {0};
    struct page_count outside = {0, 0, counters[0].reads, counters[0].writes};
    bool fits = !(outside.reads | outside.writes) || ARRAY_PUSH(&pages, outside);
    for (uint32_t at = 0; at < plan->span_count && fits; at++) {
        const struct live_allocation *allocation = &((struct shared_plan *)plan)->allocations[at];
        const struct heat_counters *own = counters + plan->spans[at].first_page;
        size_t before = pages.count;
        for (uint64_t page = 0; page <= (plan->spans[at].size - 1) >> plan->page_shift; page++) {
            struct page_count count = {allocation->record.id, page, own[page].reads,
                                       own[page].writes};
            if (count.reads | count.writes) fits &= ARRAY_PUSH(&pages, count);
        }
        if (pages.count > before) write_allocation(recorder, allocation);
    }
    if (fits)
        recorder_end_with(recorder, launch,
                          &(struct results){.pages = pages.items, .page_count = pages.count});
    else
        recorder_abandon_launch(recorder, launch, "out of memory");
    ARRAY_FREE(&pages);
    heat_release(plan);
}
