// Tells which language a source is in. Its name is not always enough: hipcc takes .cu and .cpp
// files as HIP, and Kernhone stands in for nvcc and hipcc under one name.
#ifndef KERNHONE_TOOLCHAIN_LANGUAGE_H
#define KERNHONE_TOOLCHAIN_LANGUAGE_H

#include <stdbool.h>

#include "base/arena.h"
#include "toolchain/words.h"

enum language {
    LANGUAGE_NONE, // not a source: an object, an archive, a flag for the linker
    LANGUAGE_ASSEMBLY,
    LANGUAGE_C,
    LANGUAGE_CXX,
    LANGUAGE_CUDA,
    LANGUAGE_HIP,
};

enum language language_from_ending(const char *path);
// From the argument of -x, as nvcc or clang spell it. False if it is none of ours.
bool language_from_name(const char *name, enum language *language);
// As clang's -x spells it.
const char *language_name(enum language language);

// Whether the source is sure to include one of HIP's headers, itself or through headers of its own.
// `flags` are the compiler's; its -I and -D, each joined to its value, are heeded.
bool language_includes_hip(struct arena *arena, const char *path, const struct words *flags);

#endif
