// Which writes each read of memory sees, in the default dialect.
#ifndef KERNHONE_LEARN_EMBED_DEFAULT_MEMORY_H
#define KERNHONE_LEARN_EMBED_DEFAULT_MEMORY_H

#include "learn/embed/equations.h"

// For each instruction, the node that stands for the memory that it reads: a write, a new helper
// that is the mean of several, or NONE. NULL when memory runs out.
const uint32_t *memory_contents(struct equations *equations, const struct body *body,
                                struct arena *arena);

#endif
