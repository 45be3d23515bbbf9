// The calls of CUDA's driver that repeat the runtime's under other names. They live in libcudart,
// so that the two share one device; libcuda only leads there.
#include "emulator/runtime/api/api.h"

#include <stdio.h>
#include <string.h>

static enum status find_module(CUmodule *module, CUfunction function) {
    struct kernel *kernel;
    return THEN(modules_find_kernel(function, &kernel), GIVE(module, OWN(kernel->module)));
}

static enum status find_capture(CUstream handle, CUstreamCaptureStatus *status) {
    struct stream *stream;
    TRY(stream_find(OWN(handle), &stream));
    return GIVE(status, !stream->capture               ? CU_STREAM_CAPTURE_STATUS_NONE
                        : stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                       : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` is a list in parentheses
#define SAME_AS(name, parameters, status)                                                          \
    EXPORTED CUresult name parameters {                                                            \
        return DRIVER_CALL(status);                                                                \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
SAME_AS(cuDriverGetVersion, (int *version), GIVE(version, CUDA_VERSION))
SAME_AS(cuDeviceGetCount, (int *count), GIVE(count, 1))
SAME_AS(cuDeviceGetAttribute, (int *value, CUdevice_attribute attribute, CUdevice device),
        THEN(CHECK_DEVICE(device), api_device_attribute(value, attribute)))
SAME_AS(cuCtxGetLimit, (size_t *value, CUlimit limit), api_limit(value, limit))
SAME_AS(cuCtxSetLimit, (CUlimit limit, size_t value), api_set_limit(limit, value))

SAME_AS(cuMemGetInfo, (size_t *available, size_t *total),
        THEN(OFFER(available, memory_available()), OFFER(total, memory_total())))
SAME_AS(cuMemAlloc, (CUdeviceptr *base, size_t size),
        THEN(VALID(size), api_allocate(OWN(base), size, ALLOCATION_DEVICE, 0)))
SAME_AS(cuMemAllocManaged, (CUdeviceptr *base, size_t size, unsigned flags),
        THEN(VALID(size), api_allocate(OWN(base), size, ALLOCATION_MANAGED, 0)))
SAME_AS(cuMemHostAlloc, (void **base, size_t size, unsigned flags),
        api_allocate(base, size, ALLOCATION_PINNED, flags))
SAME_AS(cuMemAllocAsync, (CUdeviceptr *base, size_t size, CUstream stream),
        stream_allocate(OWN(stream), OWN(base), size))
SAME_AS(cuMemFree, (CUdeviceptr base), api_free(HOST_ADDRESS(base), false))
SAME_AS(cuMemFreeHost, (void *base), api_free(base, true))
SAME_AS(cuMemFreeAsync, (CUdeviceptr base, CUstream stream),
        api_free_in_stream(HOST_ADDRESS(base), stream))
SAME_AS(cuMemHostRegister, (void *base, size_t size, unsigned flags),
        memory_register(base, size, flags))
SAME_AS(cuMemHostUnregister, (void *base), memory_unregister(base))
SAME_AS(cuMemHostGetDevicePointer, (CUdeviceptr *on_device, void *on_host, unsigned flags),
        api_host_pointer(OWN(on_device), on_host))

SAME_AS(cuStreamCreate, (CUstream *stream, unsigned flags), stream_create(OWN(stream), flags, 0))
SAME_AS(cuStreamCreateWithPriority, (CUstream *stream, unsigned flags, int priority),
        stream_create(OWN(stream), flags, priority))
SAME_AS(cuStreamDestroy, (CUstream stream), stream_destroy(OWN(stream)))
SAME_AS(cuStreamSynchronize, (CUstream stream), stream_synchronise(OWN(stream)))
SAME_AS(cuStreamQuery, (CUstream stream), stream_synchronise(OWN(stream)))
SAME_AS(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
        event_await(OWN(event), OWN(stream), flags))
SAME_AS(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void *data),
        api_submit_call(function, data, stream))

SAME_AS(cuEventCreate, (CUevent *event, unsigned flags), event_create(OWN(event), flags))
SAME_AS(cuEventDestroy, (CUevent event), event_destroy(OWN(event)))
SAME_AS(cuEventRecord, (CUevent event, CUstream stream), event_record(OWN(event), OWN(stream), 0))
SAME_AS(cuEventSynchronize, (CUevent event), event_synchronise(OWN(event)))
SAME_AS(cuEventQuery, (CUevent event), event_synchronise(OWN(event)))
SAME_AS(cuEventElapsedTime, (float *milliseconds, CUevent start, CUevent end),
        event_elapsed(milliseconds, OWN(start), OWN(end)))

SAME_AS(cuStreamBeginCapture, (CUstream stream, CUstreamCaptureMode mode),
        capture_begin(OWN(stream), mode))
SAME_AS(cuStreamEndCapture, (CUstream stream, CUgraph *graph), capture_end(OWN(stream), OWN(graph)))
SAME_AS(cuGraphInstantiateWithFlags, (CUgraphExec *executable, CUgraph graph, unsigned long long flags),
        graph_instantiate(OWN(executable), OWN(graph)))
SAME_AS(cuGraphLaunch, (CUgraphExec executable, CUstream stream), api_submit_graph(executable, stream))
SAME_AS(cuGraphDestroy, (CUgraph graph), graph_destroy(OWN(graph), GRAPH_EDITABLE))
SAME_AS(cuGraphExecDestroy, (CUgraphExec executable), graph_destroy(OWN(executable), GRAPH_EXECUTABLE))

SAME_AS(cuModuleLoadFatBinary, (CUmodule *module, const void *code), modules_load_data(OWN(module), code))
SAME_AS(cuLibraryLoadData, (CUlibrary *library, const void *code, CUjit_option *jit_options,
                            void **jit_values, unsigned jit_count, CUlibraryOption *options,
                            void **values, unsigned count),
        modules_load_data(OWN(library), code))
SAME_AS(cuLibraryLoadFromFile, (CUlibrary *library, const char *path, CUjit_option *jit_options,
                                void **jit_values, unsigned jit_count, CUlibraryOption *options,
                                void **values, unsigned count),
        modules_load_file(OWN(library), path))
SAME_AS(cuLibraryUnload, (CUlibrary library), modules_unload(OWN(library)))
SAME_AS(cuLibraryGetModule, (CUmodule *module, CUlibrary library), GIVE(module, OWN(library)))
SAME_AS(cuLibraryGetKernel, (CUkernel *kernel, CUlibrary library, const char *name),
        modules_get_kernel(OWN(library), name, OWN(kernel)))
SAME_AS(cuKernelGetFunction, (CUfunction *function, CUkernel kernel), GIVE(function, OWN(kernel)))
SAME_AS(cuFuncSetAttribute, (CUfunction kernel, CUfunction_attribute attribute, int value),
        api_set_kernel_attribute(kernel, attribute, value))
SAME_AS(cuFuncGetModule, (CUmodule *module, CUfunction kernel), find_module(module, kernel))
SAME_AS(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *mode), capture_exchange_mode(OWN(mode)))
SAME_AS(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *status),
        find_capture(stream, status))
SAME_AS(cuFuncSetCacheConfig, (CUfunction kernel, CUfunc_cache preference), VALID(kernel))
// clang-format on

DRIVER_ENTRY(OccupancyMaxPotentialBlockSize, int *grid, int *block, CUfunction kernel,
             CUoccupancyB2DSize shared_bytes_of, size_t shared_bytes, int most_threads) {
    if (shared_bytes_of)
        return DRIVER_CALL(device_report(STATUS_NOT_SUPPORTED,
                                         "the emulator does not support a function as an argument "
                                         "of cuOccupancyMaxPotentialBlockSize"));
    return DRIVER_CALL(launch_best_shape(grid, block, kernel, shared_bytes, most_threads));
}

static struct region side(CUmemorytype type, const void *host, CUdeviceptr device, size_t x,
                          size_t y, size_t pitch) {
    char *base = type == CU_MEMORYTYPE_HOST ? (char *)host : HOST_ADDRESS(device);
    return (struct region){base && type != CU_MEMORYTYPE_ARRAY ? base + y * pitch + x : NULL, pitch,
                           0, type == CU_MEMORYTYPE_DEVICE};
}

static enum status submit_copy_2d(const CUDA_MEMCPY2D *it, CUstream stream) {
    TRY(VALID(it));
    struct copy copy = {side(it->dstMemoryType, it->dstHost, it->dstDevice, it->dstXInBytes,
                             it->dstY, it->dstPitch),
                        side(it->srcMemoryType, it->srcHost, it->srcDevice, it->srcXInBytes,
                             it->srcY, it->srcPitch),
                        {it->WidthInBytes, it->Height, 1}};
    return stream_submit(OWN(stream), &(struct work){WORK_COPY, .copy = copy});
}

// clang-format off
SAME_AS(cuMemcpy2D, (const CUDA_MEMCPY2D *copy), submit_copy_2d(copy, NULL))
SAME_AS(cuMemcpy2DUnaligned, (const CUDA_MEMCPY2D *copy), submit_copy_2d(copy, NULL))
SAME_AS(cuMemcpy2DAsync, (const CUDA_MEMCPY2D *copy, CUstream stream), submit_copy_2d(copy, stream))
// clang-format on

DRIVER_ENTRY(ProfilerStart, void) {
    api_error cudaProfilerStart(void);
    return (CUresult)cudaProfilerStart();
}

DRIVER_ENTRY(ProfilerStop, void) {
    api_error cudaProfilerStop(void);
    return (CUresult)cudaProfilerStop();
}

// This library has each function in the version that its header names, so the newest is the one.
static void *find_function(const char *name) {
    enum { NEWEST_VERSION = 4 };
    void *function = NULL;
    for (int version = NEWEST_VERSION; version > 0 && !function; version--) {
        char versioned[128];
        snprintf(versioned, sizeof versioned, version > 1 ? "%s_v%d" : "%s", name, version);
        function = api_function(versioned);
    }
    return function;
}

DRIVER_ENTRY(GetProcAddress, const char *name, void **function, int version, cuuint64_t flags,
             CUdriverProcAddressQueryResult *result) {
    if (!name || !function) return CUDA_ERROR_INVALID_VALUE;
    *function = strncmp(name, "cu", 2) == 0 ? find_function(name) : NULL;
    if (result)
        *result = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

ENTRY(GetDriverEntryPointByVersion, const char *name, void **function, unsigned version,
      unsigned long long flags, enum cudaDriverEntryPointQueryResult *result) {
    return (api_error)cuGetProcAddress(name, function, (int)version, flags, OWN(result));
}

ENTRY(GetDriverEntryPoint, const char *name, void **function, unsigned long long flags,
      enum cudaDriverEntryPointQueryResult *result) {
    return (api_error)cuGetProcAddress(name, function, CUDA_VERSION, flags, OWN(result));
}
