// What one allocation of a function costs, where the cost lies, and who had which register.
#ifndef KERNHONE_LEARN_REGALLOC_LEDGER_H
#define KERNHONE_LEARN_REGALLOC_LEDGER_H

#include "base/text.h"
#include "learn/regalloc/routine.h"

enum expense {
    EXPENSE_SPILL,
    EXPENSE_RELOAD,
    EXPENSE_COPY,
    EXPENSE_REMATERIALISATION,
    EXPENSE_SAVE, // of a callee-saved register, and its restoring
    EXPENSE_COUNT,
};

// A move between registers counts as half an access to memory.
extern const float expense_weights[EXPENSE_COUNT];

// How often each is expected to run, in one call of the function.
struct expenses {
    double counts[EXPENSE_COUNT];
};

struct charge {
    uint32_t range, position;
    enum expense expense;
    float count;
};

struct holding {
    uint32_t range, physical;
    struct slot_span span;
};

struct ledger {
    struct expenses expenses; // of the finished code
    // These are as greedy left them, before later passes tidied up.
    ARRAY(struct charge) charges;
    ARRAY(struct holding) holdings;
};

double expenses_cost(const struct expenses *expenses);
void expenses_describe(const struct expenses *expenses, struct text *text);

// For the way from a trial's process to the compiler's. The ledger that is read has its lists in
// the order of their ranges, then of their places. False when memory runs out.
void ledger_write(const struct ledger *ledger, struct text *bytes);
bool ledger_read(struct ledger *ledger, const struct text *bytes);
// The same for the expenses alone.
struct expenses ledger_peek(const struct text *bytes);

void ledger_free(struct ledger *ledger);

#endif
