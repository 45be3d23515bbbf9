#include "learn/regalloc/pieces.h"

#include <math.h>
#include <string.h>

// Measuring a region takes a walk over the range, so only so many of each shape are.
enum { MOST_MEASURED = 24, SHORTEST_GAP = 2 };

struct slot_span span_in_region(const struct routine *routine, struct slot_span span,
                                const struct code_region *region) {
    return span_meet(span, region_in_block(routine, region, block_of(routine, span.start / 2)));
}

// These two place the copies as surgery.cpp will.
static bool add_edges(struct piece *piece, const struct routine *routine,
                      const struct machine_block *block) {
    bool is_inside = region_contains(routine, &piece->region, block->label);
    size_t crossings = 0;
    float frequency = 0;
    ARRAY_EACH (number, &block->predecessors) {
        const struct machine_block *from = &routine->blocks.items[*number];
        if (region_contains(routine, &piece->region, from->last) == is_inside) continue;
        crossings++;
        frequency += from->frequency;
    }
    if (!crossings) return true;
    piece->border += crossings == block->predecessors.count ? block->frequency : frequency;
    return !block->is_abnormal;
}

static bool add_cut(struct piece *piece, const struct machine_block *block, struct slot_span span,
                    uint32_t slot) {
    if (slot <= span.start || slot >= span.end) return true;
    piece->border += block->frequency;
    return slot / 2 <= block->terminator && !block->throws;
}

static bool add_span(struct piece *piece, const struct accounts *accounts, uint32_t range,
                     struct slot_span span) {
    const struct routine *routine = accounts->routine;
    const struct machine_block *block = block_of(routine, span.start / 2);
    struct slot_span inside = span_in_region(routine, span, &piece->region);
    uint32_t length = inside.end - inside.start;
    bool is_held = accounts_register_at(accounts, range, (span.start + span.end) / 2);
    piece->slots[false] += span.end - span.start - length;
    piece->held_slots[false] += is_held * (span.end - span.start - length);
    piece->calls[false] += accounts_calls(accounts, span);
    if (span.start == 2 * block->label && !add_edges(piece, routine, block)) return false;
    if (!length) return true;

    is_held = accounts_register_at(accounts, range, (inside.start + inside.end) / 2);
    float calls = accounts_calls(accounts, inside);
    float burden = accounts_burden(accounts, range, inside);
    piece->slots[true] += length;
    piece->held_slots[true] += is_held * length;
    piece->calls[false] -= calls;
    piece->calls[true] += calls;
    piece->burden += burden;
    piece->blocked += is_held ? burden : 0;
    const int32_t *live = accounts->pressure->live[class_of(routine, range)->bank];
    for (uint32_t slot = inside.start; slot < inside.end; slot++)
        piece->peak_pressure = MOST(piece->peak_pressure, live[slot]);
    return add_cut(piece, block, span, inside.start) && add_cut(piece, block, span, inside.end);
}

bool piece_measure(struct piece *piece, const struct accounts *accounts, uint32_t range,
                   struct code_region region) {
    const struct routine *routine = accounts->routine;
    *piece = (struct piece){.region = region};
    ARRAY_EACH (span, &routine->ranges.items[range].spans)
        if (!add_span(piece, accounts, range, *span)) return false;
    ARRAY_EACH (use, &routine->ranges.items[range].uses) {
        bool is_inside = region_contains(routine, &region, use->position);
        piece->use_cost[is_inside] +=
            (float)(use->reads + use->writes) * block_of(routine, use->position)->frequency;
        piece->is_written |= is_inside && use->writes;
    }
    ARRAY_EACH (charge, &accounts->ranges[range].charges) {
        float *costs = charge->expense == EXPENSE_COPY ? piece->copy_cost : piece->memory_cost;
        costs[region_contains(routine, &region, charge->position)] += charge_cost(charge);
    }
    piece->burden = fmaxf(piece->burden - piece->memory_cost[true], 0);
    piece->blocked = fminf(piece->blocked, piece->burden);
    float by_holding = piece->memory_cost[true] + piece->copy_cost[true];
    float by_yielding = piece->blocked / 2 - piece->use_cost[true];
    piece->promise = fmaxf(by_holding, by_yielding) - piece->border / 2;
    return true;
}

struct shortlist {
    struct entry {
        struct code_region region;
        float rank;
    } entries[MOST_MEASURED]; // the highest rank first
    size_t count;
};

static void offer(struct shortlist *lists, struct code_region region, float rank) {
    struct shortlist *list = &lists[region.shape];
    for (size_t at = 0; at < list->count; at++)
        if (memcmp(&list->entries[at].region, &region, sizeof region) == 0) return;
    size_t at = list->count;
    list->count = LEAST(at + 1, MOST_MEASURED);
    for (; at && list->entries[at - 1].rank < rank; at--)
        if (at < MOST_MEASURED) list->entries[at] = list->entries[at - 1];
    if (at < MOST_MEASURED) list->entries[at] = (struct entry){region, rank};
}

// The uses that fall in one span.
static void offer_stretches(struct shortlist *lists, const struct accounts *accounts,
                            uint32_t range, struct slot_span span, const struct range_use *use,
                            const struct range_use *end) {
    const struct machine_block *block = block_of(accounts->routine, span.start / 2);
    uint32_t last = LEAST((span.end - 1) / 2, block->terminator - 1);
    if (use < end)
        offer(lists, (struct code_region){REGION_USES, use->position, end[-1].position},
              block->frequency * (float)(end - use));
    for (uint32_t first = MOST(span.start / 2, block->label + 1);; first = use++->position + 1) {
        uint32_t stop = use < end ? LEAST(use->position, last + 1) : last + 1;
        struct slot_span gap = {2 * first, 2 * stop};
        if (first < stop) {
            float rank = accounts_burden(accounts, range, gap) + accounts_calls(accounts, gap);
            if (rank > 0 && (stop - first >= SHORTEST_GAP || accounts_calls(accounts, gap) > 0))
                offer(lists, (struct code_region){REGION_GAP, first, stop - 1}, rank);
        }
        if (use == end) break;
        if (use->position <= block->terminator)
            offer(lists, (struct code_region){REGION_ONWARDS, use->position, 0}, -block->frequency);
    }
}

static void offer_regions(struct shortlist *lists, const struct accounts *accounts,
                          uint32_t range) {
    const struct routine *routine = accounts->routine;
    const struct live_range *facts = &routine->ranges.items[range];
    const struct range_use *use = facts->uses.items, *last_use = use + facts->uses.count;
    ARRAY_EACH (span, &facts->spans) {
        const struct machine_block *block = block_of(routine, span->start / 2);
        while (use < last_use && use->position < span->start / 2) use++;
        const struct range_use *end = use;
        while (end < last_use && 2 * end->position < span->end) end++;
        offer_stretches(lists, accounts, range, *span, use, end);
        if (span->start != 2 * block->label) continue;
        if (block->loop != NOWHERE &&
            &routine->blocks.items[routine->loops.items[block->loop].header] == block)
            offer(lists, (struct code_region){REGION_LOOP, block->loop, 0}, block->frequency);
        else if (block->predecessors.count == 1)
            offer(lists, (struct code_region){REGION_ONWARDS, block->label, 0},
                  (float)(block->leave - block->enter - 1) / block->frequency - block->frequency);
    }
}

// Keeps the list in order, and no longer than `most`.
static size_t insert(struct piece *list, size_t count, size_t most, const struct piece *piece) {
    size_t at = count;
    for (; at && list[at - 1].promise < piece->promise; at--)
        if (at < most) list[at] = list[at - 1];
    if (at < most) list[at] = *piece;
    return LEAST(count + 1, most);
}

void pieces_find(struct pieces *pieces, const struct accounts *accounts, uint32_t range) {
    pieces->count = 0;
    if (!accounts->routine->ranges.items[range].can_split) return;
    struct shortlist lists[REGION_SHAPES] = {0};
    offer_regions(lists, accounts, range);
    for (const struct shortlist *list = lists; list < lists + REGION_SHAPES; list++) {
        struct piece best[PIECES_OF_A_SHAPE], piece;
        size_t count = 0;
        for (size_t at = 0; at < list->count; at++)
            if (piece_measure(&piece, accounts, range, list->entries[at].region) &&
                piece.slots[true] && piece.border > 0)
                count = insert(best, count, PIECES_OF_A_SHAPE, &piece);
        for (size_t at = 0; at < count; at++)
            pieces->count = insert(pieces->list, pieces->count, MOST_PIECES, &best[at]);
    }
}
