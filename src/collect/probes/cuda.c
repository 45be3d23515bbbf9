// The interposer for CUDA. The runtime cannot launch a kernel that was not registered before main,
// so variants are found and launched through the driver, whichever way the program took.
#include <stdio.h>

#include "collect/nvtx.h"
#include "collect/probes/collector.h"
#include "collect/probes/vendor.h"

// Asking the runtime for it also starts this thread's context. NULL on failure.
static void *function_of(const struct kernel *kernel) {
    void *function = (void *)kernel->handle;
    if (kernel->module->wrapper &&
        RUNTIME(cudaGetFuncBySymbol, void **, const void *)(&function, kernel->handle))
        return NULL;
    return function;
}

uint64_t vendor_place(const struct kernel *kernel, void *stream) {
    (void)stream;
    uint64_t context = 0;
    if (kernel) function_of(kernel);
    RUNTIME(cuCtxGetCurrent, uint64_t *)(&context);
    return context;
}

void vendor_describe(struct gpu_facts *facts) {
    enum { MAJOR = 75, MINOR = 76 };
    int device = 0, major = 0, minor = 0;
    RUNTIME(cuCtxGetDevice, int *)(&device);
    RUNTIME(cuDeviceGetName, char *, int, int)(facts->name, sizeof facts->name, device);
    RUNTIME(cuDeviceGetAttribute, int *, int, int)(&major, MAJOR, device);
    RUNTIME(cuDeviceGetAttribute, int *, int, int)(&minor, MINOR, device);
    snprintf(facts->arch, sizeof facts->arch, "sm_%d%d", major, minor);
    facts->tick_nanoseconds = 1;
}

void *vendor_switch(uint64_t place) {
    return RUNTIME(cuCtxPushCurrent_v2, uint64_t)(place) ? NULL : (void *)place;
}

void vendor_switch_back(void *before) {
    if (before) RUNTIME(cuCtxPopCurrent_v2, void **)(&before);
}

bool vendor_find_probes(const struct kernel *kernel, const struct gpu_facts *gpu,
                        const char *variant, const char *catalog, struct probes_found *found) {
    (void)gpu;
    void *module = kernel->module->handle;
    if (kernel->module->wrapper &&
        RUNTIME(cuFuncGetModule, void **, void *)(&module, function_of(kernel)))
        return false;
    return find_probes_in_module(module, variant, catalog, found);
}

// Launches ---------------------------------------------------------------------------------------

// The variant may have as much dynamic shared memory as the program allowed its own kernel.
static void allow_shared_memory(const struct attempt *it) {
    enum { MOST_DYNAMIC_SHARED_BYTES = 8 };
    const struct kernel *kernel = kernels_find(it->original.kernel);
    int bytes;
    if (kernel && !RUNTIME(cuFuncGetAttribute, int *, int,
                           void *)(&bytes, MOST_DYNAMIC_SHARED_BYTES, function_of(kernel)))
        RUNTIME(cuFuncSetAttribute, const void *, int, int)(it->kernel, MOST_DYNAMIC_SHARED_BYTES,
                                                            bytes);
}

// The runtime's attributes are laid out as the driver's are.
static int launch_variant(const struct attempt *it, size_t shared_bytes, void *attributes,
                          unsigned attribute_count) {
    if (shared_bytes > UINT32_MAX) return STATUS_NOT_SUPPORTED;
    if (shared_bytes) allow_shared_memory(it);
    struct driver_configuration configuration = {it->grid,   it->block,  (unsigned)shared_bytes,
                                                 it->stream, attributes, attribute_count};
    return RUNTIME(cuLaunchKernelEx, const struct driver_configuration *, const void *, void **,
                   void **)(&configuration, it->kernel, it->parameters, it->extra);
}

static int launch_plain(const struct attempt *it, size_t shared_bytes, bool is_cooperative) {
    struct {
        int id;
        _Alignas(8) int value[16];
    } cooperative = {2, {1}};
    return launch_variant(it, shared_bytes, is_cooperative ? &cooperative : NULL, is_cooperative);
}

// Each call has a second form, for programs in which the default stream is the thread's own.
#define BOTH_FORMS(DEFINE, name, ...)                                                              \
    DEFINE(name, , ##__VA_ARGS__) DEFINE(name##_ptsz, PER_THREAD, ##__VA_ARGS__)

#define RUNTIME_LAUNCH(name, MEANT, is_cooperative)                                                \
    EXPORTED int name(const void *kernel, struct dim3 grid, struct dim3 block, void **parameters,  \
                      size_t shared_bytes, void *stream) {                                         \
        LAUNCH(it.slot ? launch_plain(&it, shared_bytes, is_cooperative)                           \
                       : NEXT(name)(kernel, grid, block, parameters, shared_bytes, stream),        \
               .kernel = kernel, .grid = grid, .block = block, .stream = MEANT(stream),            \
               .parameters = parameters);                                                          \
    }
BOTH_FORMS(RUNTIME_LAUNCH, cudaLaunchKernel, false)
BOTH_FORMS(RUNTIME_LAUNCH, __cudaLaunchKernel, false)
BOTH_FORMS(RUNTIME_LAUNCH, cudaLaunchCooperativeKernel, true)

#define RUNTIME_LAUNCH_EXTENDED(name, MEANT)                                                       \
    EXPORTED int name(const struct runtime_configuration *given, const void *kernel,               \
                      void **parameters) {                                                         \
        if (!given) return NEXT(name)(given, kernel, parameters);                                  \
        LAUNCH(it.slot ? launch_variant(&it, given->shared_bytes, given->attributes,               \
                                        given->attribute_count)                                    \
                       : NEXT(name)(given, kernel, parameters),                                    \
               .kernel = kernel, .grid = given->grid, .block = given->block,                       \
               .stream = MEANT(given->stream), .parameters = parameters);                          \
    }
BOTH_FORMS(RUNTIME_LAUNCH_EXTENDED, cudaLaunchKernelExC)

#define DRIVER_LAUNCH(name, MEANT)                                                                 \
    EXPORTED int name(const void *kernel, SHAPE_PARAMETERS, unsigned shared_bytes, void *stream,   \
                      void **parameters, void **extra) {                                           \
        LAUNCH(it.slot                                                                             \
                   ? launch_plain(&it, shared_bytes, false)                                        \
                   : NEXT(name)(kernel, SHAPE_ARGUMENTS, shared_bytes, stream, parameters, extra), \
               .kernel = kernel, SHAPE_MEMBERS, .stream = MEANT(stream), .parameters = parameters, \
               .extra = extra);                                                                    \
    }
BOTH_FORMS(DRIVER_LAUNCH, cuLaunchKernel)

#define DRIVER_LAUNCH_COOPERATIVE(name, MEANT)                                                     \
    EXPORTED int name(const void *kernel, SHAPE_PARAMETERS, unsigned shared_bytes, void *stream,   \
                      void **parameters) {                                                         \
        LAUNCH(it.slot ? launch_plain(&it, shared_bytes, true)                                     \
                       : NEXT(name)(kernel, SHAPE_ARGUMENTS, shared_bytes, stream, parameters),    \
               .kernel = kernel, SHAPE_MEMBERS, .stream = MEANT(stream),                           \
               .parameters = parameters);                                                          \
    }
BOTH_FORMS(DRIVER_LAUNCH_COOPERATIVE, cuLaunchCooperativeKernel)

#define DRIVER_LAUNCH_EXTENDED(name, MEANT)                                                        \
    EXPORTED int name(const struct driver_configuration *given, const void *kernel,                \
                      void **parameters, void **extra) {                                           \
        if (!given) return NEXT(name)(given, kernel, parameters, extra);                           \
        LAUNCH(it.slot ? launch_variant(&it, given->shared_bytes, given->attributes,               \
                                        given->attribute_count)                                    \
                       : NEXT(name)(given, kernel, parameters, extra),                             \
               .kernel = kernel, .grid = given->grid, .block = given->block,                       \
               .stream = MEANT(given->stream), .parameters = parameters, .extra = extra);          \
    }
BOTH_FORMS(DRIVER_LAUNCH_EXTENDED, cuLaunchKernelEx)

// The rest ---------------------------------------------------------------------------------------

// Code from nvcc launches by a second handle.
EXPORTED int __cudaGetKernel(const void **alias, const void *handle) {
    int status = NEXT(__cudaGetKernel)(alias, handle);
    if (!status) kernels_add_alias(*alias, handle);
    return status;
}

EXPORTED int cuCtxDestroy_v2(uint64_t context) {
    collector_before_reset(context);
    return NEXT(cuCtxDestroy_v2)(context);
}

EXPORTED int cuCtxSynchronize(void) {
    return collector_after_wait(NEXT(cuCtxSynchronize)());
}

EXPORTED int cuDevicePrimaryCtxReset_v2(int device) {
    collector_before_reset(vendor_place(NULL, NULL));
    return NEXT(cuDevicePrimaryCtxReset_v2)(device);
}

// If the context outlives this call, the collector sets itself up there again.
EXPORTED int cuDevicePrimaryCtxRelease_v2(int device) {
    collector_before_reset(vendor_place(NULL, NULL));
    return NEXT(cuDevicePrimaryCtxRelease_v2)(device);
}

// The library that Kernhone injects into NVTX looks for this.
EXPORTED int kernhone_attach_nvtx(nvtx_export_table_getter get_export_table) {
    return nvtx_attach(collector_recorder(), get_export_table);
}
