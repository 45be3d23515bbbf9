// The calls of HIP that CUDA has no like of, and those of ROCTX, which marks ranges.
#include "emulator/runtime/api/api.h"

#include <string.h>

#include "collect/recorder.h"

ENTRY(HostMalloc, void **base, size_t size, unsigned flags) {
    return CALL(api_allocate(base, size, ALLOCATION_PINNED, flags));
}

ENTRY(HostFree, void *base) {
    return CALL(api_free(base, true));
}

ENTRY(ExtMallocWithFlags, void **base, size_t size, unsigned flags) {
    return hipMalloc(base, size);
}

ENTRY(MemPtrGetInfo, void *address, size_t *size) {
    return hipMemGetAddressRange(NULL, size, address);
}

ENTRY(MemcpyWithStream, void *to, const void *from, size_t size, api_direction direction,
      api_stream stream) {
    return hipMemcpyAsync(to, from, size, direction, stream);
}

ENTRY(OccupancyMaxPotentialBlockSize, int *grid, int *block, const void *kernel,
      size_t shared_bytes, int most_threads) {
    return CALL(launch_best_shape(grid, block, kernel, shared_bytes, most_threads));
}

ENTRY(ModuleOccupancyMaxPotentialBlockSize, int *grid, int *block, hipFunction_t kernel,
      size_t shared_bytes, int most_threads) {
    return hipOccupancyMaxPotentialBlockSize(grid, block, kernel, shared_bytes, most_threads);
}

ENTRY(ModuleOccupancyMaxPotentialBlockSizeWithFlags, int *grid, int *block, hipFunction_t kernel,
      size_t shared_bytes, int most_threads, unsigned flags) {
    return hipOccupancyMaxPotentialBlockSize(grid, block, kernel, shared_bytes, most_threads);
}

ENTRY(ModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int *blocks, hipFunction_t kernel,
      int threads, size_t shared_bytes, unsigned flags) {
    return hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads,
                                                              shared_bytes);
}

ENTRY(ExtGetLastError, void) {
    return hipGetLastError();
}

ENTRY(DrvGetErrorName, api_error error, const char **name) {
    return QUERY(GIVE(name, hipGetErrorName(error)));
}

ENTRY(DrvGetErrorString, api_error error, const char **description) {
    return QUERY(GIVE(description, hipGetErrorString(error)));
}

#if HIP_VERSION >= 60200000
// HIP 6 gave new names to the functions whose structs it changed.
static void *find_function(const char *name) {
    if (strcmp(name, "hipGetDeviceProperties") == 0) return (void *)hipGetDeviceProperties;
    if (strcmp(name, "hipChooseDevice") == 0) return (void *)hipChooseDevice;
    return strncmp(name, "hip", 3) == 0 ? api_function(name) : NULL;
}

ENTRY(GetProcAddress, const char *name, void **function, int version, uint64_t flags,
      hipDriverProcAddressQueryResult *result) {
    if (!name || !function) return QUERY(STATUS_INVALID_VALUE);
    *function = find_function(name);
    if (result)
        *result = *function ? HIP_GET_PROC_ADDRESS_SUCCESS : HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return QUERY(VALID(*function));
}
#endif

static enum status stamp(api_event event, api_stream stream) {
    return event ? event_record(OWN(event), OWN(stream), 0) : STATUS_SUCCESS;
}

static enum status submit_timed(const void *kernel, dim3 grid, dim3 block, size_t shared_bytes,
                                api_stream stream, void **parameters, void **extra, api_event start,
                                api_event end) {
    TRY(stamp(start, stream));
    TRY(api_submit_launch(kernel, grid, block, shared_bytes, stream, parameters, extra, false));
    return stamp(end, stream);
}

ENTRY(ExtLaunchKernel, const void *kernel, dim3 grid, dim3 block, void **parameters,
      size_t shared_bytes, api_stream stream, api_event start, api_event end, int flags) {
    return CALL(
        submit_timed(kernel, grid, block, shared_bytes, stream, parameters, NULL, start, end));
}

static enum status count_blocks(dim3 *grid, dim3 threads, dim3 block) {
    TRY(VALID(block.x && block.y && block.z));
    if (threads.x % block.x || threads.y % block.y || threads.z % block.z)
        return device_report(STATUS_NOT_SUPPORTED,
                             "the emulator does not support a grid that ends in part of a block");
    return GIVE(grid, ((dim3){threads.x / block.x, threads.y / block.y, threads.z / block.z}));
}

// Its grid is given in threads. Before HIP 6 it was declared with C++'s linkage.
#if HIP_RELEASE == 5
EXPORTED
api_error hipExtModuleLaunchKernel(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t,
                                   uint32_t, size_t, api_stream, void **, void **, api_event,
                                   api_event,
                                   uint32_t) __asm__("_Z24hipExtModuleLaunchKernelP18ihipModule"
                                                     "Symbol_tjjjjjjmP12ihipStream_tPPvS4_"
                                                     "P11ihipEvent_tS6_j");
#endif
ENTRY(ExtModuleLaunchKernel, hipFunction_t kernel, uint32_t threads_x, uint32_t threads_y,
      uint32_t threads_z, uint32_t block_x, uint32_t block_y, uint32_t block_z, size_t shared_bytes,
      api_stream stream, void **parameters, void **extra, api_event start, api_event end,
      uint32_t flags) {
    dim3 grid = {0}, threads = {threads_x, threads_y, threads_z},
         block = {block_x, block_y, block_z};
    return CALL(THEN(
        count_blocks(&grid, threads, block),
        submit_timed(kernel, grid, block, shared_bytes, stream, parameters, extra, start, end)));
}

EXPORTED const char *hipKernelNameRef(hipFunction_t function) {
    struct kernel *kernel = NULL;
    return CALL(modules_find_kernel(function, &kernel)) || !kernel ? NULL : kernel->name;
}

EXPORTED const char *hipKernelNameRefByPtr(const void *address, api_stream stream) {
    return hipKernelNameRef(OWN(address));
}

EXPORTED int hipGetStreamDeviceId(api_stream stream) {
    return 0;
}

EXPORTED int roctxRangePushA(const char *name) {
    return recorder_push_range(device_recorder(), name);
}

EXPORTED int roctxRangePop(void) {
    return recorder_pop_range(device_recorder());
}

EXPORTED uint64_t roctxRangeStartA(const char *name) {
    return recorder_start_range(device_recorder(), name);
}

EXPORTED void roctxRangeStop(uint64_t id) {
    recorder_end_range(device_recorder(), id);
}

EXPORTED void roctxMarkA(const char *name) {}
