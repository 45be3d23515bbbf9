#include "learn/regalloc/accounts.h"

#include <math.h>

float accounts_burden(const struct accounts *accounts, uint32_t range, struct slot_span span) {
    const double *before = accounts->burden[class_of(accounts->routine, range)->bank];
    return (float)(before[(span.end + 1) / 2] - before[span.start / 2]);
}

float accounts_calls(const struct accounts *accounts, struct slot_span span) {
    uint32_t first = (span.start + 1) / 2, end = span.end / 2;
    return first < end ? (float)(accounts->calls[end] - accounts->calls[first]) : 0;
}

uint32_t accounts_register_at(const struct accounts *accounts, uint32_t range, uint32_t slot) {
    const struct holding *holdings = accounts->ranges[range].holdings.items;
    size_t low = 0, high = accounts->ranges[range].holdings.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (holdings[middle].span.start <= slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low && slot < holdings[low - 1].span.end ? holdings[low - 1].physical : 0;
}

float accounts_scale(const struct accounts *accounts, float cost) {
    float steps = log1pf(100 * fabsf(cost) / accounts->total) / log1pf(100);
    return copysignf(fminf(steps, 2), cost);
}

static void post_ledger(struct accounts *accounts) {
    const struct routine *routine = accounts->routine;
    ARRAY_EACH (charge, &accounts->ledger->charges) {
        struct range_account *account = &accounts->ranges[charge->range];
        if (!account->charges.count++) account->charges.items = charge;
        account->costs[charge->expense] += charge_cost(charge);
        if (charge->expense != EXPENSE_COPY)
            accounts->burden[class_of(routine, charge->range)->bank][charge->position + 1] +=
                charge_cost(charge);
    }
    ARRAY_EACH (holding, &accounts->ledger->holdings) {
        struct range_account *account = &accounts->ranges[holding->range];
        if (!account->holdings.count++) account->holdings.items = holding;
        accounts->used |= routine->registers.items[holding->physical].cells;
    }
    ARRAY_EACH (call, &routine->calls)
        accounts->calls[*call + 1] = block_of(routine, *call)->frequency;
    for (size_t position = 0; position < routine->block_at.count; position++) {
        accounts->calls[position + 1] += accounts->calls[position];
        for (int bank = 0; bank < MOST_BANKS; bank++)
            accounts->burden[bank][position + 1] += accounts->burden[bank][position];
    }
}

// Loops are numbered after the blocks.
static size_t neighbourhood(const struct routine *routine, uint32_t position) {
    uint32_t loop = block_of(routine, position)->loop;
    return loop == NOWHERE ? routine->block_at.items[position] : routine->blocks.count + loop;
}

// `users` has, for each neighbourhood, one more than the last range that is used there.
static void sum_range(struct accounts *accounts, uint32_t range, uint32_t *users) {
    const struct routine *routine = accounts->routine;
    struct range_account *account = &accounts->ranges[range];
    ARRAY_EACH (use, &routine->ranges.items[range].uses) {
        account->use_cost +=
            (float)(use->reads + use->writes) * block_of(routine, use->position)->frequency;
        users[neighbourhood(routine, use->position)] = range + 1;
    }
    ARRAY_EACH (holding, &account->holdings)
        account->blocked += accounts_burden(accounts, range, holding->span);
    ARRAY_EACH (charge, &account->charges)
        if (charge->expense != EXPENSE_COPY) account->blocked -= charge_cost(charge);
    ARRAY_EACH (span, &routine->ranges.items[range].spans)
        if (users[neighbourhood(routine, span->start / 2)] != range + 1 &&
            accounts_register_at(accounts, range, (span->start + span->end) / 2))
            account->idle += accounts_burden(accounts, range, *span);
    account->blocked = fmaxf(account->blocked, account->idle);
}

bool accounts_draw_up(struct accounts *accounts) {
    const struct routine *routine = accounts->routine;
    struct arena *arena = &accounts->arena;
    size_t sums = routine->block_at.count + 1;
    arena_release(arena);
    accounts->total = fmaxf((float)expenses_cost(&accounts->ledger->expenses), 1e-9f);
    accounts->used = 0;
    uint32_t *users = ARENA_NEW(arena, uint32_t, routine->blocks.count + routine->loops.count);
    accounts->ranges = ARENA_NEW(arena, struct range_account, routine->ranges.count);
    accounts->calls = ARENA_NEW(arena, double, (MOST_BANKS + 1) * sums);
    if (!users || !accounts->ranges || !accounts->calls) return false;
    for (size_t bank = 0; bank < MOST_BANKS; bank++)
        accounts->burden[bank] = accounts->calls + (bank + 1) * sums;
    post_ledger(accounts);
    for (uint32_t range = 0; range < routine->ranges.count; range++)
        sum_range(accounts, range, users);
    return true;
}
