#include "collect/cupti/eviction.h"

enum { THREADS = 256, SECTOR_BYTES = 32, TIMES_THE_CACHE = 4 };

// Each thread reads one sector.
static const char code[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                           ".visible .entry kernhone_evict(.param .u64 buffer) {\n"
                           "  .reg .u32 block, thread, value; .reg .u64 address;\n"
                           "  mov.u32 block, %ctaid.x; mov.u32 thread, %tid.x;\n"
                           "  mad.lo.u32 thread, block, 256, thread;\n"
                           "  ld.param.u64 address, [buffer];\n"
                           "  mad.wide.u32 address, thread, 32, address;\n"
                           "  ld.volatile.global.u32 value, [address];\n"
                           "  ret;\n"
                           "}\n";

static bool check(CUresult result, struct error *error) {
    const char *name = "an unknown error";
    if (result) driver.cuGetErrorName(result, &name);
    return !result || FAIL(error, "the L2 cache could not be emptied (%s)", name);
}

bool eviction_open(struct eviction *eviction, struct error *error) {
    CUdevice device;
    int cache_bytes = 0;
    CUresult result =
        driver.cuCtxGetDevice(&device)
            ?: driver.cuDeviceGetAttribute(&cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device);
    eviction->blocks = TIMES_THE_CACHE * ((unsigned)cache_bytes / (THREADS * SECTOR_BYTES) + 1);
    size_t bytes = (size_t)eviction->blocks * THREADS * SECTOR_BYTES;
    if (!result) result = driver.cuMemAlloc_v2(&eviction->buffer, bytes);
    if (!result) result = driver.cuModuleLoadData(&eviction->module, code);
    if (!result)
        result = driver.cuModuleGetFunction(&eviction->kernel, eviction->module, "kernhone_evict");
    return check(result, error);
}

bool eviction_run(const struct eviction *eviction, struct error *error) {
    CUdeviceptr buffer = eviction->buffer;
    CUresult result =
        driver.cuCtxSynchronize()
            ?: driver.cuLaunchKernel(eviction->kernel, eviction->blocks, 1, 1, THREADS, 1, 1, 0,
                                     NULL, (void *[]){&buffer}, NULL);
    return check(result ?: driver.cuCtxSynchronize(), error);
}

void eviction_close(struct eviction *eviction) {
    if (eviction->module) driver.cuModuleUnload(eviction->module);
    if (eviction->buffer) driver.cuMemFree_v2(eviction->buffer);
    *eviction = (struct eviction){0};
}
