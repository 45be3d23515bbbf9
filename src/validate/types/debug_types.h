// A kernel's types from DWARF: of its device code, or of the function and the variables that stand
// for it and its own on the host.
#ifndef KERNHONE_VALIDATE_TYPES_DEBUG_TYPES_H
#define KERNHONE_VALIDATE_TYPES_DEBUG_TYPES_H

#include "run/capture.h"
#include "validate/types/declaration.h"

// Looks in one ELF file. It fills `parameters` if that is empty, and those of `variables`, one for
// each of the launch's memories, that are NULL. Results live in the arena.
void debug_types_read(void *bytes, size_t size, const struct captured_launch *launch,
                      struct arena *arena, declared_list *parameters,
                      const struct layout **variables);

#endif
