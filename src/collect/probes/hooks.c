// The calls that CUDA and HIP have in common, but for launches and graphs.
#include "collect/live.h"
#include "collect/probes/collector.h"
#include "collect/probes/vendor.h"

// Code -------------------------------------------------------------------------------------------

EXPORTED void *HOOK(RegisterFatBinary)(const struct image_wrapper *wrapper) {
    void *module = NEXT(HOOK(RegisterFatBinary))(wrapper);
    if (module && collector_recorder()) kernels_add_module(module, wrapper);
    return module;
}

EXPORTED void HOOK(RegisterFunction)(void *module, const void *handle, const char *host_name,
                                     const char *symbol, int thread_limit, void *thread,
                                     void *block, void *block_size, void *grid_size,
                                     void *wave_size) {
    NEXT(HOOK(RegisterFunction))(module, handle, host_name, symbol, thread_limit, thread, block,
                                 block_size, grid_size, wave_size);
    struct recorder *recorder = collector_recorder();
    // A template's handle may lie in another library than its code, but its name does not.
    if (recorder) kernels_add(module, handle, symbol, !recorder_wants_library(recorder, symbol));
}

EXPORTED void HOOK(RegisterVar)(void *module, const void *address, const char *host_name,
                                const char *name, int is_extern, size_t size, int is_constant,
                                int is_global) {
    NEXT(HOOK(RegisterVar))(module, address, host_name, name, is_extern, size, is_constant,
                            is_global);
    if (collector_recorder() && !is_extern) kernels_add_variable(module, address, name);
}

EXPORTED void HOOK(UnregisterFatBinary)(void *module) {
    collector_before_unload(module);
    NEXT(HOOK(UnregisterFatBinary))(module);
}

#define MODULE(name) BY_VENDOR(cuModule##name, hipModule##name)

// However and whenever a module was loaded, its kernels come through here.
EXPORTED int MODULE(GetFunction)(void **handle, void *module, const char *symbol) {
    int status = NEXT(MODULE(GetFunction))(handle, module, symbol);
    struct recorder *recorder = status ? NULL : collector_recorder();
    if (recorder) kernels_add(module, *handle, symbol, !recorder_wants_library(recorder, NULL));
    return status;
}

EXPORTED int MODULE(Unload)(void *module) {
    collector_before_unload(module);
    return NEXT(MODULE(Unload))(module);
}

EXPORTED int GPU(DeviceReset)(void) {
    if (collector_recorder()) collector_before_reset(vendor_place(NULL, NULL));
    return NEXT(GPU(DeviceReset))();
}

// Calls whose arguments are all integers or pointers, and are passed on whatever they are --------

#define WORDS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e
#define PASS_ON(name) NEXT(name)(a, b, c, d, e)

#define WAITS(name)                                                                                \
    EXPORTED int name(WORDS) {                                                                     \
        return collector_after_wait(PASS_ON(name));                                                \
    }
WAITS(GPU(DeviceSynchronize))
WAITS(GPU(StreamSynchronize))
WAITS(GPU(EventSynchronize))
WAITS(GPU(Memcpy))

#define ALLOCATES(name, kind, base, size)                                                          \
    EXPORTED int name(WORDS) {                                                                     \
        int status = PASS_ON(name);                                                                \
        if (!status) live_add(collector_recorder(), base, size, kind, NULL);                       \
        return status;                                                                             \
    }
#define GIVEN(word) (*(const uintptr_t *)(word))
ALLOCATES(GPU(Malloc), "device", GIVEN(a), b)
ALLOCATES(GPU(MallocAsync), "device", GIVEN(a), b)
ALLOCATES(GPU(MallocFromPoolAsync), "device", GIVEN(a), b)
ALLOCATES(GPU(MallocPitch), "device", GIVEN(a), GIVEN(b) * d)
ALLOCATES(GPU(MallocManaged), "managed", GIVEN(a), b)
ALLOCATES(GPU(MallocHost), "pinned", GIVEN(a), b)
ALLOCATES(GPU(HostAlloc), "pinned", GIVEN(a), b)
ALLOCATES(GPU(HostRegister), "pinned", a, b)
ALLOCATES(BY_VENDOR(cuMemAlloc_v2, hipExtMallocWithFlags), "device", GIVEN(a), b)
ALLOCATES(BY_VENDOR(cuMemHostAlloc, hipHostMalloc), "pinned", GIVEN(a), b)

EXPORTED int BY_VENDOR(cuMemMap, hipMemMap)(WORDS) {
    int status = PASS_ON(BY_VENDOR(cuMemMap, hipMemMap));
    if (!status) live_add_piece(collector_recorder(), a, b);
    return status;
}

EXPORTED int BY_VENDOR(cuMemUnmap, hipMemUnmap)(WORDS) {
    live_remove(collector_recorder(), a, b);
    return PASS_ON(BY_VENDOR(cuMemUnmap, hipMemUnmap));
}

#define FREES(name)                                                                                \
    EXPORTED int name(WORDS) {                                                                     \
        live_remove(collector_recorder(), a, 1);                                                   \
        return PASS_ON(name);                                                                      \
    }
FREES(GPU(Free))
FREES(GPU(FreeAsync))
FREES(GPU(FreeHost))
FREES(GPU(HostUnregister))
FREES(BY_VENDOR(cuMemFree_v2, hipHostFree))

EXPORTED int GPU(ProfilerStart)(void) {
    recorder_set_paused(collector_recorder(), false);
    return NEXT(GPU(ProfilerStart))();
}

EXPORTED int GPU(ProfilerStop)(void) {
    recorder_set_paused(collector_recorder(), true);
    return NEXT(GPU(ProfilerStop))();
}
