// Facts about a module that decide which actions suit it, and which functions they touch.
#ifndef KERNHONE_LEARN_PHASES_TRAITS_H
#define KERNHONE_LEARN_PHASES_TRAITS_H

#include <llvm-c/Types.h>

#include "base/text.h"
#include "learn/phases/actions.h"

struct traits {
    // Some code must stay in its own function: it has a section of its own, such as one in RAM, or
    // looks at its own frame.
    bool pins_code;
    // The names of the functions that are at least that warm, with a space after each.
    struct text warm[HEAT_COUNT];
};

// Fills in zeroed traits. `warm` is left empty unless it is wanted.
void traits_read(LLVMModuleRef module, bool wants_warm, struct traits *traits);
void traits_free(struct traits *traits);

#endif
