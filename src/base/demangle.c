#include "base/demangle.h"

#include <stdlib.h>
#include <string.h>

#include "base/iberty.h"

// libiberty refuses names over 1,024 bytes unless told otherwise, and CUTLASS's are longer. It
// takes about 70 bytes of stack for each byte of the name, on a thread that is not ours.
enum { LONGEST_SYMBOL = 8192 };

char *demangle(struct arena *arena, const char *symbol) {
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
    char *name = strlen(symbol) <= LONGEST_SYMBOL ? cplus_demangle_v3(symbol, options) : NULL;
    char *copy = arena_string(arena, name ? name : symbol);
    free(name);
    return copy;
}
