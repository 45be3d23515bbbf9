// IR2Vec's view of memory: which writes belong to which pointer, and what they kill. Both follow
// the order of LLVM's use lists.
#ifndef KERNHONE_LEARN_EMBED_IR2VEC_WRITERS_H
#define KERNHONE_LEARN_EMBED_IR2VEC_WRITERS_H

#include "learn/embed/body.h"

struct writers {
    // From a root to the writes through it or through loads and getelementptrs of it. A store of a
    // pointer to itself is listed twice.
    struct graph of_root;
    uint32_t *root_of; // for each instruction that is listed there; NONE for the rest
    bool *killed;      // for each instruction
};

// First edits the body as IR2Vec edits the module when it deletes unreachable blocks: phis lose
// operands, and one that is left with a single value gives way to it and counts as killed.
// False when memory runs out.
bool writers_find(struct writers *writers, struct body *body, struct arena *arena);

#endif
