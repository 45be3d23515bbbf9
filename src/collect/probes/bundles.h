// Finds the code object for one chip in what a HIP program registers. HIP aborts when it is asked
// for a registered symbol that the code object lacks, so the collector must look first.
#ifndef KERNHONE_COLLECT_PROBES_BUNDLES_H
#define KERNHONE_COLLECT_PROBES_BUNDLES_H

#include <stdbool.h>
#include <stddef.h>

#include "toolchain/image.h"

struct code_object {
    const char *bytes; // NULL if there is none
    size_t size;
    void *unpacked; // what holds it, if its bundle was compressed
};

// Reads offload bundles, plain or compressed, bare code objects, and the emulator's images. `arch`
// is without features.
struct code_object code_object_find(const struct image_wrapper *wrapper, const char *arch);
bool code_object_mentions(const struct code_object *code, const char *text);
bool code_object_defines(const struct code_object *code, const char *symbol);
void code_object_free(struct code_object *code);

#endif
