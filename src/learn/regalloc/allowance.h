// How many tries each function of a module gets by default, so that all of them together take about
// twice as long as the plain compiler. It goes by counts of IR instructions and never by a clock,
// so the same input gives the same code.
#ifndef KERNHONE_LEARN_REGALLOC_ALLOWANCE_H
#define KERNHONE_LEARN_REGALLOC_ALLOWANCE_H

#include <stddef.h>

struct allowance {
    double time;         // that is left; the plain compiler takes 1 for each instruction
    double instructions; // of the functions that are still to come, and of this one
    double module;       // all its instructions
};

struct allowance allowance_for(size_t module_instructions);
unsigned allowance_tries(const struct allowance *allowance, size_t instructions);
// For every function, with all the copies of the compiler that it took.
void allowance_spend(struct allowance *allowance, size_t instructions, size_t trials);

#endif
