// The interposer for HIP, which makes this the AMD collector. A variant is launched by the same
// call as the program used, so that events, flags and attributes keep their meaning.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "collect/probes/collector.h"
#include "collect/probes/vendor.h"
#include "probe/catalog.h"

static int current_device(void) {
    int device = -1;
    RUNTIME(hipGetDevice, int *)(&device);
    return device;
}

uint64_t vendor_place(const struct kernel *kernel, void *stream) {
    (void)kernel;
    int device = current_device();
    bool is_own_stream = (uintptr_t)stream > (uintptr_t)PER_THREAD(NULL);
    int streams_device = is_own_stream ? RUNTIME(hipGetStreamDeviceId, void *)(stream) : device;
    return streams_device == device || streams_device == STATUS_NOT_SUPPORTED
               ? (uint64_t)(device + 1)
               : 0;
}

// The struct changes with each release. The name leads it, and the chip's is its only other text.
void vendor_describe(struct gpu_facts *facts) {
    enum { WALL_CLOCK_KILOHERTZ = 10017 };
    _Alignas(uint64_t) char properties[8192] = {0};
    int (*get)(void *, int) =
        runtime_symbol("hipGetDevicePropertiesR0600") ?: runtime_symbol("hipGetDeviceProperties");
    if (get) get(properties, current_device());
    snprintf(facts->name, sizeof facts->name, "%s", properties);
    const char *arch = memmem(properties + sizeof facts->name,
                              sizeof properties - sizeof facts->name - 1, "gfx", 3)
                           ?: "gfx";
    snprintf(facts->arch, sizeof facts->arch, "%.*s", (int)strcspn(arch, ":"), arch);
    int kilohertz = 0;
    if (!runtime_is_emulator())
        RUNTIME(hipDeviceGetAttribute, int *, int, int)(&kilohertz, WALL_CLOCK_KILOHERTZ,
                                                        current_device());
    facts->tick_nanoseconds =
        kilohertz > 0 && 1000000 % kilohertz == 0 ? 1000000 / (uint32_t)kilohertz : 0;
}

// HIP's streams and events know their own device.
void *vendor_switch(uint64_t place) {
    (void)place;
    return NULL;
}

void vendor_switch_back(void *before) {
    (void)before;
}

// Registered code is reached only through handles, so the two names are registered as their own.
bool vendor_find_probes(const struct kernel *kernel, const struct gpu_facts *gpu,
                        const char *variant, const char *catalog, struct probes_found *found) {
    struct module *module = kernel->module;
    if (!module->wrapper) return find_probes_in_module(module->handle, variant, catalog, found);
    if (!module->was_searched) {
        module->code = code_object_find(module->wrapper, gpu->arch);
        if (!code_object_mentions(&module->code, CATALOG_PREFIX)) code_object_free(&module->code);
        module->was_searched = true;
    }
    if (!code_object_defines(&module->code, catalog)) return false;
    RUNTIME(__hipRegisterFunction, void *, const void *, const char *, const char *, int, void *,
            void *, void *, void *, void *)
    (module->handle, variant, variant, variant, -1, NULL, NULL, NULL, NULL, NULL);
    RUNTIME(__hipRegisterVar, void *, const void *, const char *, const char *, int, size_t, int,
            int)(module->handle, catalog, catalog, catalog, 0, 0, 0, 0);
    found->variant = variant;
    return !RUNTIME(hipGetSymbolAddress, uint64_t *, const void *)(&found->catalog, catalog) &&
           !RUNTIME(hipGetSymbolSize, size_t *, const void *)(&found->catalog_size, catalog);
}

// Modules, whose code `source` and captures want -------------------------------------------------

static bool wants_code(int status) {
    const struct order *order = recorder_order(collector_recorder());
    return !status && (order->subject == SUBJECT_SOURCE || order_captures(order));
}

static int save_code(int status, void **module, const void *image) {
    if (!wants_code(status)) return status;
    struct gpu_facts gpu;
    struct visit visit = runtime_enter();
    vendor_describe(&gpu);
    runtime_leave(visit);
    kernels_set_saved_code(*module,
                           collector_save_code(&(struct image_wrapper){.begin = image}, gpu.arch));
    return status;
}

EXPORTED int hipModuleLoadData(void **module, const void *image) {
    return save_code(NEXT(hipModuleLoadData)(module, image), module, image);
}

EXPORTED int hipModuleLoadDataEx(void **module, const void *image, unsigned count, void *options,
                                 void *values) {
    return save_code(NEXT(hipModuleLoadDataEx)(module, image, count, options, values), module,
                     image);
}

EXPORTED int hipModuleLoad(void **module, const char *path) {
    int status = NEXT(hipModuleLoad)(module, path);
    struct text image = {0};
    struct error error;
    if (wants_code(status) && file_read(path, INT32_MAX, &image, &error))
        save_code(status, module, image.bytes);
    text_free(&image);
    return status;
}

// Launches ---------------------------------------------------------------------------------------

#define LAUNCHES_REGISTERED(name, size_type, meant, together)                                      \
    EXPORTED int name(const void *kernel, struct dim3 grid, struct dim3 block, void **parameters,  \
                      size_type shared_bytes, void *stream) {                                      \
        LAUNCH(NEXT(name)(it.kernel, grid, block, it.parameters, shared_bytes, stream),            \
               .kernel = kernel, .grid = grid, .block = block, .stream = (meant),                  \
               .shared_bytes = shared_bytes, .cooperative = (together), .parameters = parameters); \
    }
LAUNCHES_REGISTERED(hipLaunchKernel, size_t, stream, false)
LAUNCHES_REGISTERED(hipLaunchKernel_spt, size_t, PER_THREAD(stream), false)
LAUNCHES_REGISTERED(hipLaunchCooperativeKernel, unsigned, stream, true)
LAUNCHES_REGISTERED(hipLaunchCooperativeKernel_spt, unsigned, PER_THREAD(stream), true)

EXPORTED int hipExtLaunchKernel(const void *kernel, struct dim3 grid, struct dim3 block,
                                void **parameters, size_t shared_bytes, void *stream, void *start,
                                void *end, int flags) {
    LAUNCH(NEXT(hipExtLaunchKernel)(it.kernel, grid, block, it.parameters, shared_bytes, stream,
                                    start, end, flags),
           .kernel = kernel, .grid = grid, .block = block, .stream = stream,
           .shared_bytes = shared_bytes, .parameters = parameters);
}

EXPORTED int hipLaunchKernelExC(const struct runtime_configuration *given, const void *kernel,
                                void **parameters) {
    if (!given) return NEXT(hipLaunchKernelExC)(given, kernel, parameters);
    LAUNCH(NEXT(hipLaunchKernelExC)(given, it.kernel, it.parameters), .kernel = kernel,
           .grid = given->grid, .block = given->block, .stream = given->stream,
           .shared_bytes = given->shared_bytes, .parameters = parameters);
}

EXPORTED int hipDrvLaunchKernelEx(const struct driver_configuration *given, const void *kernel,
                                  void **parameters, void **extra) {
    if (!given) return NEXT(hipDrvLaunchKernelEx)(given, kernel, parameters, extra);
    LAUNCH(NEXT(hipDrvLaunchKernelEx)(given, it.kernel, it.parameters, it.extra), .kernel = kernel,
           .grid = given->grid, .block = given->block, .stream = given->stream,
           .shared_bytes = given->shared_bytes, .parameters = parameters, .extra = extra);
}

EXPORTED int hipModuleLaunchKernel(const void *kernel, SHAPE_PARAMETERS, unsigned shared_bytes,
                                   void *stream, void **parameters, void **extra) {
    LAUNCH(NEXT(hipModuleLaunchKernel)(it.kernel, SHAPE_ARGUMENTS, shared_bytes, stream,
                                       it.parameters, it.extra),
           .kernel = kernel, SHAPE_MEMBERS, .stream = stream, .shared_bytes = shared_bytes,
           .parameters = parameters, .extra = extra);
}

EXPORTED int hipModuleLaunchCooperativeKernel(const void *kernel, SHAPE_PARAMETERS,
                                              unsigned shared_bytes, void *stream,
                                              void **parameters) {
    LAUNCH(NEXT(hipModuleLaunchCooperativeKernel)(it.kernel, SHAPE_ARGUMENTS, shared_bytes, stream,
                                                  it.parameters),
           .kernel = kernel, SHAPE_MEMBERS, .stream = stream, .shared_bytes = shared_bytes,
           .cooperative = true, .parameters = parameters);
}

static uint32_t blocks_for(uint32_t threads, uint32_t block) {
    return block ? (threads - 1) / block + 1 : 0;
}

// Its grid is given in threads. Before HIP 6 it had C++'s linkage.
#define LAUNCHES_THREADS(name)                                                                     \
    EXPORTED int name(const void *kernel, SHAPE_PARAMETERS, size_t shared_bytes, void *stream,     \
                      void **parameters, void **extra, void *start, void *end, uint32_t flags) {   \
        LAUNCH(NEXT(name)(it.kernel, SHAPE_ARGUMENTS, shared_bytes, stream, it.parameters,         \
                          it.extra, start, end, flags),                                            \
               .kernel = kernel,                                                                   \
               .grid = {blocks_for(grid_x, block_x), blocks_for(grid_y, block_y),                  \
                        blocks_for(grid_z, block_z)},                                              \
               .block = {block_x, block_y, block_z}, .stream = stream,                             \
               .shared_bytes = shared_bytes, .parameters = parameters, .extra = extra);            \
    }
LAUNCHES_THREADS(hipExtModuleLaunchKernel)
LAUNCHES_THREADS(
    _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j)

// Callers that look functions up, as Triton does -------------------------------------------------

EXPORTED int hipDriverGetVersion(int *version) {
    return NEXT(hipDriverGetVersion)(version);
}

// With flags, the runtime may answer with the per-thread form of what was named.
EXPORTED int hipGetProcAddress(const char *name, void **function, int version, uint64_t flags,
                               int *result) {
    int status = NEXT(hipGetProcAddress)(name, function, version, flags, result);
    // HIP has had this call since 6.1, but a caller that finds it here takes it to work.
    if (status == STATUS_NOT_SUPPORTED && (*function = runtime_symbol(name))) {
        status = 0;
        if (result) *result = 0;
    }
    Dl_info theirs, ours;
    if (status || !*function || !dladdr(*function, &theirs) ||
        !dladdr((void *)current_device, &ours))
        return status;
    void *library = dlopen(ours.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    void *own =
        library ? dlsym(library, flags && theirs.dli_sname ? theirs.dli_sname : name) : NULL;
    if (own) *function = own;
    return status;
}

// Ranges -----------------------------------------------------------------------------------------

EXPORTED int roctxRangePushA(const char *name) {
    return recorder_push_range(collector_recorder(), name), NEXT(roctxRangePushA)(name);
}

EXPORTED int roctxRangePop(void) {
    return recorder_pop_range(collector_recorder()), NEXT(roctxRangePop)();
}

// The id is the runtime's only where the collector has no use for one.
EXPORTED uint64_t roctxRangeStartA(const char *name) {
    struct recorder *recorder = collector_recorder();
    return recorder ? recorder_start_range(recorder, name) : NEXT(roctxRangeStartA)(name);
}

EXPORTED void roctxRangeStop(uint64_t id) {
    if (collector_recorder())
        recorder_end_range(collector_recorder(), id);
    else
        NEXT(roctxRangeStop)(id);
}
