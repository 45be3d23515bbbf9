// The last decision of a try: which register a piece gets, if any.
#include <math.h>
#include <string.h>

#include "learn/regalloc/question.h"

// How things stand with one register, where the piece is live.
struct tenancy {
    float own_slots[2];            // that the range has it for: outside the piece, and inside
    float affinity;                // the frequency of the copies that it would save
    float tenants, occupied_slots; // of other ranges
    float displaced, dearest;      // the cost of their uses here; the most for any one
    float total_use_cost, paid, rematerialisable;
};

struct lease {
    const struct standing *standing;
    const struct accounts *accounts;
    const struct routine *routine;
    const struct register_class *kind;
    uint32_t range;
    const struct piece *piece;
    uint32_t *slots_before; // of the piece
    struct tenancy tenancies[MOST_REGISTERS];
};

static uint32_t overlap(const struct lease *lease, struct slot_span span) {
    return lease->slots_before[span.end] - lease->slots_before[span.start];
}

static bool mark_piece(struct lease *lease) {
    size_t slots = 2 * lease->routine->block_at.count;
    if (!(lease->slots_before = calloc(slots + 1, sizeof *lease->slots_before))) return false;
    ARRAY_EACH (span, &lease->routine->ranges.items[lease->range].spans) {
        struct slot_span inside = span_in_region(lease->routine, *span, &lease->piece->region);
        for (uint32_t slot = inside.start; slot < inside.end; slot++)
            lease->slots_before[slot + 1] = 1;
    }
    for (size_t slot = 0; slot < slots; slot++)
        lease->slots_before[slot + 1] += lease->slots_before[slot];
    return true;
}

// The places in the class's order whose registers overlap this one.
static uint32_t places_of(const struct lease *lease, uint32_t physical) {
    const struct machine_register *registers = lease->routine->registers.items;
    uint32_t places = 0;
    for (size_t at = 0; at < lease->kind->order.count; at++)
        if (registers[lease->kind->order.items[at]].cells & registers[physical].cells)
            places |= 1u << at;
    return places;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `tenancy` is a name being declared
#define EACH_TENANCY(tenancy, lease, physical)                                                     \
    for (uint32_t places = places_of(lease, physical); places; places &= places - 1)               \
        for (struct tenancy *tenancy = &(lease)->tenancies[__builtin_ctz(places)]; tenancy;        \
             tenancy = NULL)
// NOLINTEND(bugprone-macro-parentheses)

static uint32_t illegal_places(const struct lease *lease) {
    uint32_t places = 0;
    ARRAY_EACH (obstacle, &lease->kind->obstacles)
        if (overlap(lease, obstacle->span)) places |= obstacle->taken;
    ARRAY_EACH (move, &lease->standing->moves.list) {
        if (move->range == lease->range || move->colour == COLOUR_MEMORY) continue;
        ARRAY_EACH (span, &lease->routine->ranges.items[move->range].spans)
            if (overlap(lease, span_in_region(lease->routine, *span, &move->region))) {
                places |= places_of(lease, move->colour);
                break;
            }
    }
    return places;
}

static void add_tenant(struct lease *lease, const struct holding *holding, uint32_t slots) {
    const struct live_range *tenant = &lease->routine->ranges.items[holding->range];
    const struct range_account *account = &lease->accounts->ranges[holding->range];
    float displaced = 0;
    ARRAY_EACH (use, &tenant->uses) {
        struct slot_span at = {2 * use->position, 2 * use->position + 2};
        if (overlap(lease, span_meet(at, holding->span)))
            displaced += block_of(lease->routine, use->position)->frequency;
    }
    EACH_TENANCY(tenancy, lease, holding->physical) {
        tenancy->tenants++;
        tenancy->occupied_slots += (float)slots;
        tenancy->displaced += displaced;
        tenancy->dearest = fmaxf(tenancy->dearest, displaced);
        tenancy->total_use_cost = fmaxf(tenancy->total_use_cost, account->use_cost);
        tenancy->paid = fmaxf(tenancy->paid, account->costs[EXPENSE_SPILL]);
        tenancy->rematerialisable += tenant->is_rematerialisable ? (float)slots : 0;
    }
}

static void survey_tenancies(struct lease *lease) {
    ARRAY_EACH (holding, &lease->accounts->ledger->holdings) {
        uint32_t slots = overlap(lease, holding->span);
        if (holding->range != lease->range) {
            if (slots) add_tenant(lease, holding, slots);
            continue;
        }
        EACH_TENANCY(tenancy, lease, holding->physical) {
            tenancy->own_slots[true] += (float)slots;
            tenancy->own_slots[false] += (float)(holding->span.end - holding->span.start - slots);
        }
    }
    ARRAY_EACH (use, &lease->routine->ranges.items[lease->range].uses) {
        if (!region_contains(lease->routine, &lease->piece->region, use->position)) continue;
        uint32_t partner = use->partner_register;
        if (use->partner_range != NOWHERE)
            partner = accounts_register_at(lease->accounts, use->partner_range,
                                           2 * use->position + !use->writes);
        EACH_TENANCY(tenancy, lease, partner)
        tenancy->affinity += block_of(lease->routine, use->position)->frequency;
    }
}

static void describe_register(float row[CHOICE_FEATURES], const struct lease *lease, size_t place) {
    const struct accounts *accounts = lease->accounts;
    const struct tenancy *tenancy = &lease->tenancies[place];
    const struct machine_register *physical =
        &lease->routine->registers.items[lease->kind->order.items[place]];
    const struct piece *piece = lease->piece;
    float slots = (float)MOST(piece->slots[true], 1);
    float paid = piece->memory_cost[true] + piece->copy_cost[true];
    const float features[] = {
        1,
        0,
        0,
        fminf(tenancy->own_slots[true] / slots, 1),
        fminf(tenancy->own_slots[false] / (float)MOST(piece->slots[false], 1), 1),
        accounts_scale(accounts, tenancy->affinity),
        count_feature(tenancy->tenants),
        fminf(tenancy->occupied_slots / slots, 1),
        accounts_scale(accounts, tenancy->displaced),
        accounts_scale(accounts, tenancy->dearest),
        accounts_scale(accounts, tenancy->total_use_cost),
        accounts_scale(accounts, tenancy->paid),
        accounts_scale(accounts, paid - tenancy->dearest),
        tenancy->rematerialisable / fmaxf(tenancy->occupied_slots, 1),
        physical->is_callee_saved,
        (float)!(physical->cells & accounts->used),
        (float)place / (float)lease->kind->order.count,
    };
    _Static_assert(COUNT_OF(features) <= CHOICE_FEATURES, "it fits in a row");
    memcpy(row, features, sizeof features);
}

static void forbid(struct question *question, const struct lease *lease,
                   const struct range_move *move) {
    if (move->range != lease->range ||
        memcmp(&move->region, &lease->piece->region, sizeof move->region) != 0)
        return;
    if (move->colour == COLOUR_MEMORY) question->allowed[CHOICE_MEMORY] = false;
    if (move->colour == COLOUR_GREEDYS) question->allowed[CHOICE_GREEDYS] = false;
    for (size_t at = 0; at < lease->kind->order.count; at++)
        if (lease->kind->order.items[at] == move->colour) question->allowed[at] = false;
}

// A try whose result is known would be wasted.
static void forbid_repeats(struct question *question, const struct lease *lease) {
    const struct standing *standing = lease->standing;
    bool has_moves = false;
    ARRAY_EACH (move, &standing->moves.list) {
        has_moves |= move->range == lease->range;
        forbid(question, lease, move);
    }
    if (lease->piece->region.shape == REGION_WHOLE && !has_moves)
        question->allowed[CHOICE_GREEDYS] = false;
    for (size_t at = standing->settled; at < standing->attempts.count; at++)
        forbid(question, lease, &standing->attempts.items[at].move);
    if (!memchr(question->allowed, true, CHOICE_COUNT)) question->allowed[CHOICE_GREEDYS] = true;
}

bool pose_register(struct question *question, const struct standing *standing, uint32_t range,
                   const struct piece *piece) {
    const struct routine *routine = standing->accounts.routine;
    struct lease lease = {
        .standing = standing,
        .accounts = &standing->accounts,
        .routine = routine,
        .kind = class_of(routine, range),
        .range = range,
        .piece = piece,
    };
    if (!mark_piece(&lease)) return false;
    question_begin(question, DECIDE_REGISTER);
    question_describe_piece(question->piece, standing, range, piece);
    survey_tenancies(&lease);
    uint32_t illegal = illegal_places(&lease);
    for (size_t place = 0; place < lease.kind->order.count; place++)
        if ((question->allowed[place] = !(illegal >> place & 1)))
            describe_register(question->choices[place], &lease, place);
    question->choices[CHOICE_MEMORY][1] = question->choices[CHOICE_GREEDYS][2] = 1;
    question->allowed[CHOICE_MEMORY] = question->allowed[CHOICE_GREEDYS] = true;
    forbid_repeats(question, &lease);
    free(lease.slots_before);
    return true;
}
