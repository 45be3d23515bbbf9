// The one table of architectures. docs/cost-model.md gives the source of each fact.
#ifndef KERNHONE_MODEL_ARCH_H
#define KERNHONE_MODEL_ARCH_H

#include <stddef.h>
#include <stdint.h>

#include "model/rules.h"

enum vendor { VENDOR_NVIDIA, VENDOR_AMD };

struct arch {
    const char *name; // "sm_90", "gfx942"
    const char *chip; // a well-known product
    enum vendor vendor;
    uint8_t major, minor; // the compute capability, or what HIP reports as such
    struct cost_rules rules;

    // Limits of that product, for device properties, launch checks and occupancy.
    uint32_t multiprocessors;
    uint32_t threads_per_multiprocessor, blocks_per_multiprocessor;
    uint32_t shared_bytes_per_block;        // what a kernel gets without asking
    uint32_t shared_bytes_per_block_opt_in; // and at most
    uint32_t shared_bytes_per_multiprocessor;
};

extern const struct arch arch_table[];
extern const size_t arch_count;

// NULL when unknown. Feature suffixes are ignored: sm_90a is sm_90, gfx942:xnack- is gfx942.
const struct arch *arch_find(const char *name);
// sm_90 or gfx942.
const struct arch *arch_default(enum vendor vendor);

#endif
