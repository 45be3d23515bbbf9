// How many values compete for each bank of registers.
#ifndef KERNHONE_LEARN_REGALLOC_PRESSURE_H
#define KERNHONE_LEARN_REGALLOC_PRESSURE_H

#include "base/arena.h"
#include "learn/regalloc/routine.h"

struct pressure {
    int32_t *live[MOST_BANKS];      // for each slot
    uint32_t registers[MOST_BANKS]; // in the bank's largest class
};

// False when memory runs out.
bool pressure_measure(struct pressure *pressure, const struct routine *routine,
                      struct arena *arena);

// False where there are registers to spare everywhere, so that greedy need not be asked.
bool pressure_may_spill(const struct pressure *pressure, const struct routine *routine);

#endif
