// The result of an embedding: rows of values, and what each row is of.
#ifndef KERNHONE_LEARN_EMBED_VECTORS_H
#define KERNHONE_LEARN_EMBED_VECTORS_H

#include <llvm-c/Core.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"
#include "kernhone/embed.h"

struct row {
    const char *name, *symbol;
    size_t number;
};

struct kernhone_vectors {
    struct arena arena;
    const char *source;
    size_t dimension;
    ARRAY(double) values;
    ARRAY(struct row *) rows;
    struct map row_of; // by LLVM's pointers
};

// These give NULL or false when memory runs out.
struct kernhone_vectors *vectors_new(LLVMModuleRef module, size_t dimension);

// Adds the rows that a function has at a level, or at the program level one row, and gives their
// values, which are not yet set. They stay where they are until rows are added again.
double *vectors_add_rows(struct kernhone_vectors *vectors, enum kernhone_embed_level level,
                         LLVMValueRef function);

// Adds one row of zeros, for something that is not IR. The strings must be in the vectors' arena.
double *vectors_add_zeros(struct kernhone_vectors *vectors, const char *name, const char *symbol);

#endif
