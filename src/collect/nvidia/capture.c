#include "collect/nvidia/capture.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "collect/gpus.h"
#include "collect/nvidia/cubin.h"
#include "collect/snapshot.h"

#define DRIVER_FUNCTIONS(EACH)                                                                     \
    EACH(cuCtxGetDevice)                                                                           \
    EACH(cuCtxSynchronize)                                                                         \
    EACH(cuStreamIsCapturing)                                                                      \
    EACH(cuMemcpy)                                                                                 \
    EACH(cuKernelGetFunction)                                                                      \
    EACH(cuFuncGetModule)                                                                          \
    EACH(cuFuncGetName)                                                                            \
    EACH(cuKernelGetName)                                                                          \
    EACH(cuFuncGetParamInfo)                                                                       \
    EACH(cuModuleGetGlobal_v2)                                                                     \
    EACH(cuGetErrorString)

// NOLINTNEXTLINE(bugprone-macro-parentheses): a name being declared
#define DRIVER_MEMBER(name) __typeof__(name) *name;
static struct {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
    bool is_whole;
} driver;

// A module with a kernel that is wanted. The driver shows its code only while it loads.
struct kept_module {
    struct arena arena;
    const void *code;
    size_t size;
    struct cubin cubin;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map modules; // CUmodule to kept_module
static struct gpu gpus[MOST_GPUS];

static void load_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    driver.is_whole = library;
#define FIND(name) driver.is_whole = driver.is_whole && (driver.name = dlsym(library, #name));
    DRIVER_FUNCTIONS(FIND)
}

static void release(struct kept_module *module) {
    if (module) arena_release(&module->arena);
    free(module);
}

void capture_module_loaded(struct recorder *recorder, const Sanitizer_ResourceModuleData *loaded) {
    struct kept_module *module = calloc(1, sizeof *module);
    bool kept = false;
    if (module && cubin_read(loaded->pCubin, loaded->cubinSize, &module->arena, &module->cubin))
        for (size_t at = 0; !kept && at < module->cubin.function_count; at++)
            kept = recorder_wants_kernel(recorder, module->cubin.functions[at].symbol);
    if (kept) {
        module->code = arena_copy(&module->arena, loaded->pCubin, module->size = loaded->cubinSize);
        pthread_mutex_lock(&lock);
        kept = module->code && map_put(&modules, (uintptr_t)loaded->module, module);
        pthread_mutex_unlock(&lock);
    }
    if (!kept) release(module);
}

void capture_module_unloading(CUmodule module) {
    pthread_mutex_lock(&lock);
    release(map_remove(&modules, (uintptr_t)module));
    pthread_mutex_unlock(&lock);
}

static const struct gpu *describe_gpu(CUdevice device) {
    struct gpu *gpu = &gpus[(unsigned)device % MOST_GPUS];
    pthread_mutex_lock(&lock);
    if (!*gpu->arch) gpus_describe_nvidia(device, gpu);
    pthread_mutex_unlock(&lock);
    return gpu;
}

// The calls --------------------------------------------------------------------------------------

struct call {
    CUfunction function;
    struct launch_shape shape;
    CUstream stream;
    void **each, **extra;
};

// The header that declares these functions' parameters is for C++.
static struct call read_plain_call(const Sanitizer_CallbackData *data) {
    const struct {
        CUfunction function;
        unsigned grid[3], block[3], shared_bytes;
        CUstream stream;
        void **each, **extra; // a cooperative launch lacks the last
    } *given = data->functionParams;
    bool cooperative = starts_with(data->functionName, "cuLaunchCooperative");
    struct call call = {given->function,
                        {.shared_bytes = given->shared_bytes, .cooperative = cooperative},
                        given->stream,
                        given->each,
                        cooperative ? NULL : given->extra};
    memcpy(call.shape.grid, given->grid, sizeof given->grid);
    memcpy(call.shape.block, given->block, sizeof given->block);
    return call;
}

static struct call read_extended_call(const Sanitizer_CallbackData *data) {
    const struct {
        const CUlaunchConfig *config;
        CUfunction function;
        void **each, **extra;
    } *given = data->functionParams;
    const CUlaunchConfig *config = given->config;
    if (!config) return (struct call){0};
    struct call call = {given->function,
                        {.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                         .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                         .shared_bytes = config->sharedMemBytes},
                        config->hStream,
                        given->each,
                        given->extra};
    for (unsigned at = 0; config->attrs && at < config->numAttrs; at++) {
        const CUlaunchAttribute *attribute = &config->attrs[at];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            call.shape.cooperative = attribute->value.cooperative != 0;
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(call.shape.cluster, &attribute->value.clusterDim, sizeof call.shape.cluster);
    }
    return call;
}

// What is captured -------------------------------------------------------------------------------

static bool read_memory(void *to, uint64_t from, size_t size) {
    return driver.cuMemcpy((uintptr_t)to, from, size) == CUDA_SUCCESS;
}

static bool list_parameters(struct snapshot *snapshot, CUfunction function) {
    size_t count = 0, offset, size;
    while (driver.cuFuncGetParamInfo(function, count, &offset, &size) == CUDA_SUCCESS) count++;
    struct parameter_place *places = ARENA_NEW(&snapshot->arena, struct parameter_place, count + 1);
    for (size_t at = 0; places && at < count; at++) {
        driver.cuFuncGetParamInfo(function, at, &offset, &size);
        places[at] = (struct parameter_place){(uint32_t)offset, (uint32_t)size};
    }
    snapshot->launch.parameters = places;
    snapshot->launch.parameter_count = (uint32_t)count;
    return places;
}

static bool list_variables(struct snapshot *snapshot, CUmodule handle, const struct cubin *cubin) {
    for (size_t at = 0; at < cubin->variable_count; at++) {
        const struct cubin_variable *variable = &cubin->variables[at];
        CUdeviceptr base;
        size_t size;
        if (driver.cuModuleGetGlobal_v2(&base, &size, handle, variable->symbol) == CUDA_SUCCESS &&
            !ARRAY_PUSH(&snapshot->variables,
                        (struct captured_memory){.base = base,
                                                 .size = size,
                                                 .kind = variable->is_constant ? MEMORY_CONSTANT
                                                                               : MEMORY_VARIABLE,
                                                 .symbol = variable->symbol}))
            return false;
    }
    return true;
}

static bool has_unseen_accesses(const struct cubin *cubin, const char *symbol) {
    const uint32_t global = 1 << UNHOOKED_TENSOR_COPY | 1 << UNHOOKED_TEXTURE;
    for (size_t at = 0; at < cubin->function_count; at++) {
        const struct cubin_function *function = &cubin->functions[at];
        if (function->unhooked & global &&
            (!function->is_kernel || strcmp(function->symbol, symbol) == 0))
            return true;
    }
    return false;
}

// Gives the obstacle, or NULL. The handle may be a CUkernel, whose module is then loaded here.
static const char *describe(struct snapshot *snapshot, const struct call *call) {
    CUfunction function = call->function;
    CUmodule handle;
    if (driver.cuFuncGetModule(&handle, function) != CUDA_SUCCESS &&
        (driver.cuKernelGetFunction(&function, (CUkernel)call->function) != CUDA_SUCCESS ||
         driver.cuFuncGetModule(&handle, function) != CUDA_SUCCESS))
        return "the driver did not show its module";
    pthread_mutex_lock(&lock);
    const struct kept_module *module = map_get(&modules, (uintptr_t)handle);
    pthread_mutex_unlock(&lock);
    if (!module) return "the driver did not show its code";
    snapshot->code = module->code;
    snapshot->code_size = module->size;
    snapshot->read = read_memory;
    struct captured_launch *launch = &snapshot->launch;
    launch->runner = RUNNER_CUDA;
    launch->shape = call->shape;
    if (has_unseen_accesses(&module->cubin, launch->texts[TEXT_SYMBOL]))
        launch->flags |= LAUNCH_HAS_UNSEEN_ACCESSES;
    if (!list_parameters(snapshot, function) || !list_variables(snapshot, handle, &module->cubin))
        return "out of memory";
    if (!snapshot_set_arguments(snapshot, call->each, call->extra, (uintptr_t)CU_LAUNCH_PARAM_END))
        return "its arguments are missing";
    return driver.cuCtxSynchronize() == CUDA_SUCCESS ? NULL : "an earlier kernel had faulted";
}

// What is put into a graph is not launched yet.
static bool is_being_recorded(const Sanitizer_CallbackData *data, CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!stream && ends_with(data->functionName, "_ptsz")) stream = CU_STREAM_PER_THREAD;
    return driver.cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// The callback's own name for it is garbage when the launch is an extended one (Sanitizer
// API 13.0).
static const char *symbol_of(CUfunction function) {
    const char *symbol = NULL;
    if (driver.cuFuncGetName(&symbol, function) != CUDA_SUCCESS &&
        driver.cuKernelGetName(&symbol, (CUkernel)function) != CUDA_SUCCESS)
        symbol = NULL;
    return symbol ?: "(unnamed)";
}

static bool enter(struct snapshot *snapshot, struct recorder *recorder,
                  const Sanitizer_CallbackData *data) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    if (!driver.is_whole) {
        recorder_remark(recorder, "capturing a launch needs NVIDIA's driver 550 or later");
        return false;
    }
    struct call call = starts_with(data->functionName, "cuLaunchKernelEx")
                           ? read_extended_call(data)
                           : read_plain_call(data);
    CUdevice device;
    if (!call.function || is_being_recorded(data, call.stream) ||
        driver.cuCtxGetDevice(&device) != CUDA_SUCCESS)
        return false;
    const struct gpu *gpu = describe_gpu(device);
    struct launch_start start = {
        .symbol = symbol_of(call.function), .arch = gpu->arch, .device = gpu->name};
    memcpy(start.grid, call.shape.grid, sizeof start.grid);
    memcpy(start.block, call.shape.block, sizeof start.block);
    if (!snapshot_begin(snapshot, recorder, &start)) return false;
    const char *obstacle = describe(snapshot, &call);
    if (obstacle) snapshot_abandon(snapshot, obstacle);
    snapshot_take(snapshot);
    return true;
}

static void leave(struct snapshot *snapshot, CUresult launched) {
    CUresult result = launched ?: driver.cuCtxSynchronize();
    const char *cause = NULL;
    struct error failure;
    if (result) driver.cuGetErrorString(result, &cause);
    error_set(&failure, "the kernel %s: %s", launched ? "did not launch" : "faulted",
              cause ?: "an unknown error");
    snapshot_end(snapshot, result ? failure.message : NULL);
}

void capture_launch_call(struct recorder *recorder, const Sanitizer_CallbackData *call) {
    static _Thread_local struct snapshot snapshot;
    static _Thread_local bool is_under_way;
    if (call->callbackSite == SANITIZER_API_ENTER) {
        is_under_way = enter(&snapshot, recorder, call);
    } else if (is_under_way) {
        is_under_way = false;
        leave(&snapshot, *(const CUresult *)call->functionReturnValue);
    }
}

void capture_graph_node(struct recorder *recorder, const Sanitizer_LaunchData *node) {
    const struct gpu *gpu = describe_gpu(node->device);
    struct launch_start start = {
        .symbol = node->functionName ?: "(unnamed)", .arch = gpu->arch, .device = gpu->name};
    struct launch launch;
    if (recorder_begin_launch(recorder, &start, &launch))
        recorder_abandon_launch(recorder, &launch,
                                "it ran in a graph, where no launch can be captured");
}
