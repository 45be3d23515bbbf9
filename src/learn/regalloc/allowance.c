#include "learn/regalloc/allowance.h"

#include <math.h>

enum { FEWEST_TRIES = 2, MOST_TRIES = 32 };

// Measured at -O3. Most of it is the fork's, which grows with the compiler's memory.
static double trial_time(const struct allowance *allowance, size_t instructions) {
    return 70 + allowance->module / 1500 + (double)instructions / 16;
}

struct allowance allowance_for(size_t module_instructions) {
    double size = (double)module_instructions;
    return (struct allowance){400 + 1.9 * size, size, size};
}

// A function may take twice its share, since many of those to come will not spill.
unsigned allowance_tries(const struct allowance *allowance, size_t instructions) {
    double share = fmin(2 * (double)instructions / fmax(allowance->instructions, 1), 1);
    double tries = share * allowance->time / trial_time(allowance, instructions) - 1;
    return (unsigned)fmin(fmax(tries, FEWEST_TRIES), MOST_TRIES);
}

void allowance_spend(struct allowance *allowance, size_t instructions, size_t trials) {
    allowance->time -= (double)trials * trial_time(allowance, instructions);
    allowance->instructions -= (double)instructions;
}
