// Choosing, setting up and resetting the device, and the calls that speak to a profiler.
#include "emulator/runtime/api/api.h"

#include "collect/nvtx.h"

typedef BY_VENDOR(enum cudaFuncCache, hipFuncCache_t) cache_preference;
typedef BY_VENDOR(enum cudaSharedMemConfig, hipSharedMemConfig) bank_size;
typedef enum BY_VENDOR(cudaLimit, hipLimit_t) limit_kind;

// A program reads back what it has set. None of it changes how kernels run here.
static struct settings {
    unsigned flags;
    cache_preference cache;
    size_t limits[7]; // by limit_kind, whose first are the stack, printf's buffer and the heap
} settings;

enum status api_limit(size_t *value, unsigned limit) {
    static const size_t defaults[COUNT_OF(settings.limits)] = {1024, 1 << 20, 8 << 20, 2, 2048, 64};
    TRY(REQUIRE(limit < COUNT_OF(defaults), STATUS_UNSUPPORTED_LIMIT));
    return GIVE(value, settings.limits[limit] ?: defaults[limit]);
}

enum status api_set_limit(unsigned limit, size_t value) {
    TRY(REQUIRE(limit < COUNT_OF(settings.limits), STATUS_UNSUPPORTED_LIMIT));
    settings.limits[limit] = value;
    return STATUS_SUCCESS;
}

enum status api_reset(void) {
    memory_free_all();
    modules_reset();
    device_set_health(STATUS_SUCCESS);
    settings = (struct settings){0};
    return STATUS_SUCCESS;
}

ENTRY(DeviceReset, void) {
    return QUERY(api_reset());
}

ENTRY(DeviceSynchronize, void) {
    return CALL(capture_allow_waiting());
}

ENTRY(GetDeviceCount, int *count) {
    return QUERY(GIVE(count, 1));
}

ENTRY(GetDevice, int *device) {
    return QUERY(GIVE(device, 0));
}

ENTRY(SetDevice, int device) {
    return QUERY(CHECK_DEVICE(device));
}

ENTRY(SetDeviceFlags, unsigned flags) {
    return QUERY(GIVE(&settings.flags, flags));
}

ENTRY(GetDeviceFlags, unsigned *flags) {
    return QUERY(GIVE(flags, settings.flags));
}

ENTRY(DeviceGetLimit, size_t *value, limit_kind limit) {
    return CALL(api_limit(value, limit));
}

ENTRY(DeviceSetLimit, limit_kind limit, size_t value) {
    return CALL(api_set_limit(limit, value));
}

ENTRY(DeviceGetCacheConfig, cache_preference *preference) {
    return CALL(GIVE(preference, settings.cache));
}

ENTRY(DeviceSetCacheConfig, cache_preference preference) {
    return CALL(GIVE(&settings.cache, preference));
}

ENTRY(DeviceGetSharedMemConfig, bank_size *size) {
    return CALL(GIVE(size, GPU(SharedMemBankSizeFourByte)));
}

ENTRY(DeviceSetSharedMemConfig, bank_size size) {
    return CALL(VALID(size <= GPU(SharedMemBankSizeEightByte)));
}

ENTRY(DeviceCanAccessPeer, int *can, int device, int peer) {
    return QUERY(THEN(CHECK_DEVICE(device | peer), GIVE(can, 0)));
}

ENTRY(DeviceEnablePeerAccess, int peer, unsigned flags) {
    return CALL(STATUS_INVALID_DEVICE);
}

ENTRY(DeviceDisablePeerAccess, int peer) {
    return CALL(STATUS_INVALID_DEVICE);
}

ENTRY(RuntimeGetVersion, int *version) {
    return QUERY(GIVE(version, API_VERSION));
}

ENTRY(DriverGetVersion, int *version) {
    return QUERY(GIVE(version, API_VERSION));
}

ENTRY(ProfilerStart, void) {
    recorder_set_paused(device_recorder(), false);
    return GPU(Success);
}

ENTRY(ProfilerStop, void) {
    recorder_set_paused(device_recorder(), true);
    return GPU(Success);
}

// By this the probes' collector tells the emulator from a GPU.
EXPORTED const bool kernhone_is_emulator = true;

// The library that Kernhone injects into NVTX looks for this.
EXPORTED int kernhone_attach_nvtx(nvtx_export_table_getter get_export_table) {
    return nvtx_attach(device_recorder(), get_export_table);
}
