// Runs LLVM's code generator on a module, to see the instructions that its register allocator gets.
#ifndef KERNHONE_LEARN_EMBED_MACHINE_LOWER_H
#define KERNHONE_LEARN_EMBED_MACHINE_LOWER_H

#include <llvm-c/Core.h>

#include "base/error.h"
#include "learn/embed/machine/words.h"

struct machine_place {
    const char *symbol;
    int block;       // N of the bb.N that llc prints
    size_t position; // in the block
    bool starts_function;
};

typedef void machine_visitor(void *context, const struct machine_place *place,
                             const struct machine_words *words);

// Visits every instruction in order, but those for debuggers. The module is changed.
bool machine_lower(LLVMModuleRef module, machine_visitor *visit, void *context,
                   struct error *error);

#endif
