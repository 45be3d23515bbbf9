// NVIDIA's driver or HIP's runtime as a worker's backend. The two agree in all but their names, and
// are loaded at run time with no header, so one program serves both.
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "validate/worker/backend.h"
#include "validate/worker/descriptors.h"
#include "validate/worker/watcher.h"

// More than any chip's last cache: 126 MB on Blackwell, 256 MB on MI300.
enum { CUDA_EVICTING_BYTES = 256 << 20, HIP_EVICTING_BYTES = 512 << 20 };
enum { ON_DEVICE = 1, PINNED = 1, READ_AND_WRITE = 3, COPY_BY_ADDRESS = 4 };
enum {
    MOST_DYNAMIC_SHARED = 8,
    ALLOW_LARGE_CLUSTERS = 14,
    LAUNCH_COOPERATIVE = 2,
    LAUNCH_CLUSTER = 4
};

static struct {
    bool is_hip;
    void *library, *module, *function, *events[2];
    const struct prepared_launch *launch;
    ARRAY(void *) parameters;
    ARRAY(struct heat_span) reserved, mapped;
    uint64_t evicting;
    watcher_aim_function *aim;
} driver;

static int lacking(void) {
    enum { NOT_SUPPORTED = 801 };
    return NOT_SUPPORTED;
}

static void *find(const char *cuda, const char *hip) {
    return dlsym(driver.library, driver.is_hip ? hip : cuda) ?: (void *)lacking;
}

// Calls the function of either name, whose parameters are given as a list of types.
#define CALL(cuda, hip, ...) ((int (*)(__VA_ARGS__))find(#cuda, #hip))
#define BOTH(name, ...) CALL(cu##name, hip##name, __VA_ARGS__)
#define CUDA(name, ...) CALL(name, name, __VA_ARGS__)

static bool check(int status, const char *what, struct error *error) {
    if (!status) return true;
    const char *cause = NULL;
    if (driver.is_hip)
        cause = ((const char *(*)(int))dlsym(driver.library, "hipGetErrorString"))(status);
    else
        CUDA(cuGetErrorString, int, const char **)(status, &cause);
    return FAIL(error, "%s: %s", what, cause ?: "an unknown error");
}

static void *load_own(const char *name) {
    char path[PATH_MAX];
    struct arena arena = {0};
    const char *folder = realpath("/proc/self/exe", path) ? path_folder(&arena, path) : NULL;
    void *library = dlopen(path_join(&arena, folder, name) ?: name, RTLD_NOW);
    arena_release(&arena);
    return library;
}

static void *load_library(enum runner runner) {
    static const char *const hip_names[] = {"libamdhip64.so", "libamdhip64.so.7",
                                            "libamdhip64.so.6", "/opt/rocm/lib/libamdhip64.so"};
    if (runner == RUNNER_CUDA) return dlopen("libcuda.so.1", RTLD_NOW);
    if (runner == RUNNER_EMULATED_HIP) return load_own("emulator/libamdhip64.so");
    void *library = NULL;
    for (size_t at = 0; !library && at < COUNT_OF(hip_names); at++)
        library = dlopen(hip_names[at], RTLD_NOW);
    return library;
}

// The driver starts it in turn, as it does a collector.
static bool start_watcher(struct error *error) {
    void *library = load_own(WATCHER_LIBRARY);
    Dl_info found;
    if (!library || !(driver.aim = dlsym(library, "kernhone_watcher_aim")))
        return FAIL(error, "%s", dlerror());
    return (dladdr((void *)driver.aim, &found) &&
            setenv("CUDA_INJECTION64_PATH", found.dli_fname, 1) == 0) ||
           FAIL_NO_MEMORY(error);
}

bool backend_open(enum runner runner, const char *arch, bool watches, void *window,
                  struct error *error) {
    driver.is_hip = runner != RUNNER_CUDA;
    if (runner == RUNNER_EMULATED_HIP) setenv("KERNHONE_ARCH", arch, 1);
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1); // each slows the start, and one stream is used
    if (!(driver.library = load_library(runner)))
        return FAIL(error,
                    "it was captured on a GPU, and needs one (%s). Here, %s is not installed", arch,
                    driver.is_hip ? "HIP's runtime" : "NVIDIA's driver");
    if (watches && !start_watcher(error)) return false;
    void *context;
    int status = BOTH(Init, unsigned)(0);
    if (!status && !driver.is_hip)
        status = CUDA(cuDevicePrimaryCtxRetain, void **, int)(&context, 0)
                     ?: CUDA(cuCtxSetCurrent, void *)(context);
    for (int at = 0; at < 2; at++)
        status = status
                     ?: CALL(cuEventCreate, hipEventCreateWithFlags, void **,
                             unsigned)(&driver.events[at], 0);
    // Pinned, the window is copied faster. It works without.
    if (!status)
        CALL(cuMemHostRegister_v2, hipHostRegister, void *, size_t, unsigned)(window, WINDOW_BYTES,
                                                                              0);
    return check(status, "it was captured on a GPU, and none can be used here", error);
}

// Memory -----------------------------------------------------------------------------------------

bool backend_reserve(const struct heat_span *spans, size_t count) {
    ARRAY_EACH (old, &driver.reserved) BOTH(MemAddressFree, uint64_t, size_t)(old->base, old->size);
    driver.reserved.count = 0;
    for (const struct heat_span *span = spans; span < spans + count; span++) {
        uint64_t base = 0;
        if (driver.is_hip) munmap((void *)(uintptr_t)span->base, span->size);
        if (BOTH(MemAddressReserve, uint64_t *, size_t, size_t, uint64_t,
                 uint64_t)(&base, span->size, 0, span->base, 0) ||
            base != span->base || !ARRAY_PUSH(&driver.reserved, *span))
            return false;
    }
    return true;
}

static int map(struct heat_span span) {
    const struct {
        int type, handle_types, location[2];
        uint64_t unused[2];
    } properties = {.type = PINNED, .location = {ON_DEVICE, 0}};
    const int access[] = {ON_DEVICE, 0, READ_AND_WRITE};
    uint64_t piece;
    int status = BOTH(MemCreate, uint64_t *, size_t, const void *, uint64_t)(&piece, span.size,
                                                                             &properties, 0);
    if (status) return status;
    status = BOTH(MemMap, uint64_t, size_t, size_t, uint64_t, uint64_t)(span.base, span.size, 0,
                                                                        piece, 0)
                 ?: BOTH(MemSetAccess, uint64_t, size_t, const void *, size_t)(span.base, span.size,
                                                                               access, 1);
    BOTH(MemRelease, uint64_t)(piece);
    return status;
}

bool backend_place(const struct heat_span *memories, size_t count, const struct heat_span *mapped,
                   size_t mapped_count, struct error *error) {
    (void)memories, (void)count;
    if (mapped_count && mapped_count == driver.mapped.count &&
        memcmp(mapped, driver.mapped.items, mapped_count * sizeof *mapped) == 0)
        return true;
    ARRAY_EACH (old, &driver.mapped) BOTH(MemUnmap, uint64_t, size_t)(old->base, old->size);
    driver.mapped.count = 0;
    for (size_t at = 0; at < mapped_count; at++) {
        if (!check(map(mapped[at]), "its memory cannot be mapped", error)) return false;
        if (!ARRAY_PUSH(&driver.mapped, mapped[at])) return FAIL_NO_MEMORY(error);
    }
    return true;
}

static int wait_for_device(void) {
    return CALL(cuCtxSynchronize, hipDeviceSynchronize, void)();
}

static int fill(uint64_t address, size_t size, unsigned char value) {
    return BOTH(MemsetD8Async, uint64_t, unsigned char, size_t, void *)(address, value, size, NULL);
}

bool backend_allocate(uint64_t *address, size_t size, struct error *error) {
    *address = 0;
    int status = CALL(cuMemAlloc_v2, hipMalloc, uint64_t *, size_t)(address, size);
    return check(status ?: fill(*address, size, 0), "the GPU has no room for the replay", error);
}

void backend_free(uint64_t address, size_t size) {
    (void)size;
    if (address) CALL(cuMemFree_v2, hipFree, uint64_t)(address);
}

// The window is written again as soon as this returns, so the copy must have ended.
bool backend_copy(uint64_t to, uint64_t from, size_t size, struct error *error) {
    int status =
        size ? BOTH(Memcpy, uint64_t, uint64_t, size_t, int)(to, from, size, COPY_BY_ADDRESS) : 0;
    return check(status ?: wait_for_device(), "its memory cannot be copied", error);
}

// Code -------------------------------------------------------------------------------------------

// Only a file tells HIP how long the code is.
static int load_from_file(const void *code, size_t size) {
    char path[64];
    int descriptor = memfd_create("code", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    int status = file_write_all(descriptor, code, size)
                     ? BOTH(ModuleLoad, void **, const char *)(&driver.module, path)
                     : lacking();
    close(descriptor);
    return status;
}

static void list_kernels(struct text *kernels) {
    unsigned count = 0;
    CUDA(cuModuleGetFunctionCount, unsigned *, void *)(&count, driver.module);
    void **functions = (void **)calloc(count + 1, sizeof *functions);
    if (functions && !CUDA(cuModuleEnumerateFunctions, void **, unsigned, void *)(functions, count,
                                                                                  driver.module))
        for (unsigned at = 0; at < count; at++) {
            const char *name;
            if (!CUDA(cuFuncGetName, const char **, void *)(&name, functions[at]))
                text_format(kernels, "%s\n", name);
        }
    free((void *)functions);
}

// HIP cannot list them. But a code object names each kernel's descriptor, NAME.kd.
static void list_amd_kernels(const char *code, size_t size, struct text *kernels) {
    const char *(*next)(void *, const char *) = dlsym(driver.library, "kernhone_next_kernel");
    for (const char *name = NULL; next && (name = next(driver.module, name));)
        text_format(kernels, "%s\n", name);
    if (!next) descriptors_list(code, size, kernels);
}

bool backend_load(const void *code, size_t size, struct text *kernels, struct error *error) {
    if (driver.module) BOTH(ModuleUnload, void *)(driver.module);
    driver.module = NULL;
    int status = driver.is_hip
                     ? load_from_file(code, size)
                     : CUDA(cuModuleLoadData, void **, const void *)(&driver.module, code);
    if (!status && !driver.is_hip) list_kernels(kernels);
    if (!status && driver.is_hip) list_amd_kernels(code, size, kernels);
    return check(status, "its code does not load on this GPU", error);
}

bool backend_variable(const char *symbol, uint64_t *address, uint64_t *size) {
    return !CALL(cuModuleGetGlobal_v2, hipModuleGetGlobal, uint64_t *, uint64_t *, void *,
                 const char *)(address, size, driver.module, symbol);
}

static bool check_parameters(const struct prepared_launch *launch, struct error *error) {
    size_t at = 0, offset, size;
    for (; !CUDA(cuFuncGetParamInfo, void *, size_t, size_t *, size_t *)(driver.function, at,
                                                                         &offset, &size);
         at++)
        if (!prepared_launch_agrees(launch, at, offset, size, error)) return false;
    return prepared_launch_agrees(launch, at, 0, 0, error);
}

bool backend_prepare(const struct prepared_launch *launch, struct error *error) {
    if (BOTH(ModuleGetFunction, void **, void *, const char *)(&driver.function, driver.module,
                                                               launch->symbol))
        return FAIL(error, "its code has no kernel %s", launch->symbol);
    driver.launch = launch;
    driver.parameters.count = 0;
    for (uint32_t at = 0; at < launch->parameter_count; at++)
        if (!ARRAY_PUSH(&driver.parameters, launch->arguments + launch->parameters[at].offset))
            return FAIL_NO_MEMORY(error);
    if (driver.is_hip) return true;
    // The program must have asked for these, if it needed them.
    CUDA(cuFuncSetAttribute, void *, int, int)(driver.function, MOST_DYNAMIC_SHARED,
                                               (int)launch->shape.shared_bytes);
    if (launch->shape.cluster[0])
        CUDA(cuFuncSetAttribute, void *, int, int)(driver.function, ALLOW_LARGE_CLUSTERS, 1);
    return check_parameters(launch, error);
}

// Launches ---------------------------------------------------------------------------------------

static int launch_on_nvidia(const struct launch_shape *shape) {
    struct attribute {
        uint64_t id;
        uint32_t value[16];
    } attributes[2];
    struct {
        uint32_t grid[3], block[3], shared_bytes;
        void *stream;
        struct attribute *attributes;
        unsigned count;
    } config = {.shared_bytes = shape->shared_bytes, .attributes = attributes};
    memcpy(config.grid, shape->grid, sizeof config.grid);
    memcpy(config.block, shape->block, sizeof config.block);
    if (shape->cooperative)
        attributes[config.count++] = (struct attribute){LAUNCH_COOPERATIVE, {1}};
    if (shape->cluster[0])
        attributes[config.count++] = (struct attribute){
            LAUNCH_CLUSTER, {shape->cluster[0], shape->cluster[1], shape->cluster[2]}};
    return CUDA(cuLaunchKernelEx, const void *, void *, void **,
                void **)(&config, driver.function, driver.parameters.items, NULL);
}

// The cooperative form only lacks the last parameter.
static int launch_on_amd(const struct launch_shape *shape) {
    int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  void *, void **, void **) =
        find("", shape->cooperative ? "hipModuleLaunchCooperativeKernel" : "hipModuleLaunchKernel");
    return launch(driver.function, shape->grid[0], shape->grid[1], shape->grid[2], shape->block[0],
                  shape->block[1], shape->block[2], shape->shared_bytes, NULL,
                  driver.parameters.items, NULL);
}

static bool start(struct error *error) {
    return check((driver.is_hip ? launch_on_amd : launch_on_nvidia)(&driver.launch->shape),
                 "the kernel did not launch", error);
}

bool backend_launch(uint64_t footprint, bool is_unkind, struct watched *watched,
                    struct error *error) {
    (void)is_unkind, (void)watched;
    return (!driver.aim || driver.aim(footprint, error)) && start(error) &&
           check(wait_for_device(), "the kernel faulted", error);
}

static int mark_time(int event) {
    return BOTH(EventRecord, void *, void *)(driver.events[event], NULL);
}

// The fills also keep the GPU busy while the launch is queued, so the host's time is not measured.
bool backend_time(uint64_t *nanoseconds, struct error *error) {
    size_t size = driver.is_hip ? HIP_EVICTING_BYTES : CUDA_EVICTING_BYTES;
    if (!driver.evicting && !backend_allocate(&driver.evicting, size, error)) return false;
    float milliseconds = 0;
    bool timed =
        check(fill(driver.evicting, size, 1) ?: fill(driver.evicting, size, 2) ?: mark_time(0), "it cannot be timed", error) &&
        start(error) && check(mark_time(1) ?: wait_for_device(), "the kernel faulted", error) &&
        check(BOTH(EventElapsedTime, float *, void *, void *)(&milliseconds, driver.events[0], driver.events[1]),
              "it cannot be timed", error);
    *nanoseconds = (uint64_t)((double)milliseconds * 1e6);
    return timed;
}
