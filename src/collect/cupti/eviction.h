// Empties a GPU's L2 cache, for `metrics --cold-caches`. The driver has no call for that, so a
// kernel reads a buffer larger than the cache, which writes back and displaces all else.
#ifndef KERNHONE_COLLECT_CUPTI_EVICTION_H
#define KERNHONE_COLLECT_CUPTI_EVICTION_H

#include "collect/cupti/driver.h"

// Zeroed, it is closed. Its context is current in every call.
struct eviction {
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr buffer;
    unsigned blocks;
};

bool eviction_open(struct eviction *eviction, struct error *error);
// Waits for the context's work first, and for its own after.
bool eviction_run(const struct eviction *eviction, struct error *error);
void eviction_close(struct eviction *eviction);

#endif
