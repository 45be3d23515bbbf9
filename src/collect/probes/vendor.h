// What hip.c and cuda.c each give the collector.
#ifndef KERNHONE_COLLECT_PROBES_VENDOR_H
#define KERNHONE_COLLECT_PROBES_VENDOR_H

#include "collect/probes/kernels.h"

struct gpu_facts {
    char name[256], arch[32];
    uint32_t tick_nanoseconds; // of its steady clock; 0 if unknown
};

// The device or context that a launch on this stream would run in, as a number that is not 0.
// `kernel` may be NULL. 0 if the collector cannot work there.
uint64_t vendor_place(const struct kernel *kernel, void *stream);
void vendor_describe(struct gpu_facts *facts);
// Makes a place this thread's for a while. The second call is given what the first returned.
void *vendor_switch(uint64_t place);
void vendor_switch_back(void *before);

struct probes_found {
    const void *variant; // to launch
    uint64_t catalog;    // on the device
    size_t catalog_size;
};

// False if the kernel has no probes. The names last as long as the process. Calls never overlap.
bool vendor_find_probes(const struct kernel *kernel, const struct gpu_facts *gpu,
                        const char *variant, const char *catalog, struct probes_found *found);
// For vendor_find_probes, where the runtime has a module.
bool find_probes_in_module(void *module, const char *variant, const char *catalog,
                           struct probes_found *found);

#endif
