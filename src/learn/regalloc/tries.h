// The search for one function. A try is the best moves so far and one more, which the model picks.
// It is made in a forked copy of the compiler, which lets greedy finish, sends its ledger back and
// ends. The first is plain greedy's, so no function comes out worse than that.
#ifndef KERNHONE_LEARN_REGALLOC_TRIES_H
#define KERNHONE_LEARN_REGALLOC_TRIES_H

#include "learn/phases/isolate.h"
#include "learn/regalloc/advisor.h"

enum {
    DEFAULT_PATIENCE = 8,
    MOST_INSTRUCTIONS = 20000, // a larger function is left to greedy
};

enum tries_status {
    TRIES_IN_TRIAL, // this is the copy: make the moves in `trying`, then call tries_report
    TRIES_DONE,
    TRIES_FAILED,
};

// A zeroed struct is ready.
struct tries {
    struct standing standing; // its moves are the best
    struct ledger best;
    struct expenses plain;
    bool spills;     // under plain greedy
    size_t trials;   // the tries, and plain greedy's
    size_t failures; // tries that crashed, or ran out of registers
    struct range_moves trying;
    struct isolation trial;
    struct pressure pressure;
    struct arena arena;
};

// Finds out whether the function spills. The routine must outlive the tries.
enum tries_status tries_begin(struct tries *tries, const struct routine *routine,
                              struct error *error);
// For one that does, once the routine has its obstacles and its embeddings. It ends early
// when `patience` tries in a row have gained nothing.
enum tries_status tries_search(struct tries *tries, struct advisor *advisor, unsigned budget,
                               unsigned patience, struct error *error);

// With no ledger, the try has failed.
__attribute__((noreturn)) void tries_report(const struct tries *tries, const struct ledger *ledger);

void tries_free(struct tries *tries);

#endif
