// The ledger of the best allocation so far, summed up for each live range.
#ifndef KERNHONE_LEARN_REGALLOC_ACCOUNTS_H
#define KERNHONE_LEARN_REGALLOC_ACCOUNTS_H

#include "learn/regalloc/ledger.h"
#include "learn/regalloc/pressure.h"

struct range_account {
    LIST(struct charge) charges;
    LIST(struct holding) holdings;
    float costs[EXPENSE_SAVE];
    float use_cost; // if every use went to memory
    float blocked;  // what other ranges pay for want of a register, where it has one
    float idle;     // the part of that in the loops, or else the blocks, that do not use it
};

struct accounts {
    const struct routine *routine;
    const struct pressure *pressure;
    const struct ledger *ledger;
    float total;
    struct range_account *ranges;
    // Sums over the positions before each: of the charges but for copies, and of calls.
    double *burden[MOST_BANKS], *calls;
    register_cells used;
    struct arena arena;
};

// The first three members must be set. Replaces what was there. False when memory runs out.
bool accounts_draw_up(struct accounts *accounts);

static inline float charge_cost(const struct charge *charge) {
    return charge->count * expense_weights[charge->expense];
}

// What the range's bank pays in those slots.
float accounts_burden(const struct accounts *accounts, uint32_t range, struct slot_span span);
// The frequency of the calls that a value which is live in those slots must outlive.
float accounts_calls(const struct accounts *accounts, struct slot_span span);
// The register that the range has in that slot, or 0.
uint32_t accounts_register_at(const struct accounts *accounts, uint32_t range, uint32_t slot);

// A cost as a feature: 1 for the function's whole cost, with fine steps near 0, and at most 2.
float accounts_scale(const struct accounts *accounts, float cost);

#endif
