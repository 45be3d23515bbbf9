#ifndef KERNHONE_BASE_DEMANGLE_H
#define KERNHONE_BASE_DEMANGLE_H

#include "base/arena.h"

// A symbol as people read it, with its parameter types; a plain C name unchanged. NULL when memory
// runs out.
char *demangle(struct arena *arena, const char *symbol);

#endif
