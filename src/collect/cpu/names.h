// Names the code at an address, from whatever its object offers.
#ifndef KERNHONE_COLLECT_CPU_NAMES_H
#define KERNHONE_COLLECT_CPU_NAMES_H

#include "collect/cpu/debug_info.h"
#include "collect/cpu/objects.h"

void names_free(struct object *object);

// Why the object's functions have no names, as the end of a sentence about it; or NULL.
const char *names_problem(const struct object *object);

// Reads the symbols at first need. As debug_info_frames, but every frame has a name, demangled.
// Code with no symbol is named by its object and the start of its function: libz.so+0x3a40. 0 when
// memory runs out.
size_t names_find(struct object *object, uint64_t address, struct arena *arena,
                  struct named_frame frames[MOST_INLINED]);

#endif
