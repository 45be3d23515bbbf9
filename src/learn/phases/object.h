// Reads machine code: an ELF object, or for NVIDIA's GPUs, which LLVM gives no more than that, PTX.
#ifndef KERNHONE_LEARN_PHASES_OBJECT_H
#define KERNHONE_LEARN_PHASES_OBJECT_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

struct footprint {
    uint64_t bytes; // code and data that are loaded from the file; of PTX, the text less its blanks
    uint64_t unwind; // unwind tables
    uint64_t zeroed; // data that takes memory, but no room in the file
};

bool object_measure(const struct text *code, struct footprint *footprint, struct error *error);

// Whether `code` can stand in for `original`: it defines the same global symbols in the same way,
// needs no other symbol, and has unwind tables and debug information if the original has.
bool object_stands_in(const struct text *code, const struct text *original, struct error *error);

#endif
