// The NVIDIA collector. The driver loads it through CUDA_INJECTION64_PATH, and from then on tells
// it of contexts, modules, launches and waits, on the threads that caused them.
#include <pthread.h>
#include <sanitizer.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "collect/exit_handlers.h"
#include "collect/gpus.h"
#include "collect/live.h"
#include "collect/nvidia/capture.h"
#include "collect/nvidia/counted.h"
#include "collect/nvidia/readback.h"
#include "collect/nvtx.h"
#include "collect/recorder.h"

#define EXPORTED __attribute__((visibility("default")))

struct context {
    CUcontext handle;
    struct gpu gpu;
    char obstacle[200]; // why nothing can be counted here, or empty
    struct readback *readback;
    struct map modules; // CUmodule to module
};

static struct {
    struct recorder *recorder;
    pid_t process;
    pthread_mutex_t lock;     // for the maps; never held across a call to the Sanitizer API
    pthread_mutex_t patching; // which the Sanitizer API lets one thread do at a time
    struct map contexts;      // CUcontext to context
    struct map libraries;     // CUlibrary to the address of its image
} collector = {.lock = PTHREAD_MUTEX_INITIALIZER, .patching = PTHREAD_MUTEX_INITIALIZER};

// The stream of the graph that this thread is launching, and of the copy that it is waiting for.
static _Thread_local Sanitizer_StreamHandle graph_stream, copy_stream;
// The image of the library or module that this thread is loading.
static _Thread_local const void *loading;

static bool counts(void) {
    return recorder_order(collector.recorder)->subject != SUBJECT_SOURCE;
}

static void *get_locked(const struct map *map, const void *handle) {
    pthread_mutex_lock(&collector.lock);
    void *value = map_get(map, (uintptr_t)handle);
    pthread_mutex_unlock(&collector.lock);
    return value;
}

static struct context *find_context(CUcontext handle) {
    return get_locked(&collector.contexts, handle);
}

static struct readback *find_readback(CUcontext handle) {
    const struct context *context = find_context(handle);
    return context ? context->readback : NULL;
}

static void read_everything_at_exit(void) {
    if (getpid() != collector.process) return;
    ARRAY(struct readback *) readbacks = {0};
    pthread_mutex_lock(&collector.lock);
    MAP_EACH (entry, &collector.contexts) {
        const struct context *context = entry->value;
        if (context->readback && !ARRAY_PUSH(&readbacks, context->readback)) break;
    }
    pthread_mutex_unlock(&collector.lock);
    ARRAY_EACH (readback, &readbacks) readback_all(*readback);
    ARRAY_FREE(&readbacks);
}

static bool put_locked(struct map *map, const void *handle, void *value) {
    pthread_mutex_lock(&collector.lock);
    bool put = map_put(map, (uintptr_t)handle, value);
    pthread_mutex_unlock(&collector.lock);
    return put;
}

static void *remove_locked(struct map *map, const void *handle) {
    pthread_mutex_lock(&collector.lock);
    void *value = map_remove(map, (uintptr_t)handle);
    pthread_mutex_unlock(&collector.lock);
    return value;
}

static void prepare_counting(struct context *context) {
    pthread_mutex_lock(&collector.patching);
    const char *reason =
        module_load_callbacks(context->handle, counted_needs_plans(collector.recorder));
    pthread_mutex_unlock(&collector.patching);
    if (reason)
        snprintf(context->obstacle, sizeof context->obstacle,
                 "Kernhone's device code did not load on %s (%s)", context->gpu.arch, reason);
    else if (!(context->readback = readback_open(collector.recorder, context->handle)))
        snprintf(context->obstacle, sizeof context->obstacle, "out of memory");
}

static void on_context_created(const Sanitizer_ResourceContextData *created) {
    struct context *context = calloc(1, sizeof *context);
    if (!context) return;
    context->handle = created->context;
    gpus_describe_nvidia(created->device, &context->gpu);
    if (counts()) prepare_counting(context);
    if (!put_locked(&collector.contexts, created->context, context)) {
        readback_close(context->readback);
        free(context);
    }
    // Registered after the runtime's and the driver's own handlers, so it runs before them.
    static atomic_flag registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&registered)) atexit(read_everything_at_exit);
}

static void on_context_ending(const Sanitizer_ResourceContextData *ending) {
    struct context *context = remove_locked(&collector.contexts, ending->context);
    if (!context) return;
    readback_close(context->readback);
    MAP_EACH (entry, &context->modules) module_release(entry->value);
    map_free(&context->modules);
    free(context);
}

static void on_library_load(const Sanitizer_CallbackData *call) {
    // The first of its parameters; the header that declares them all is for C++.
    const struct {
        CUlibrary *library;
        const void *code;
    } *given = call->functionParams;
    loading = call->callbackSite == SANITIZER_API_ENTER ? given->code : NULL;
    if (!loading && *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS)
        put_locked(&collector.libraries, *given->library, (void *)given->code);
}

static void on_module_loaded(const Sanitizer_ResourceModuleData *loaded) {
    struct context *context = find_context(loaded->context);
    if (!context) return;
    bool wanted = recorder_wants_library(
        collector.recorder, loading ? loading : get_locked(&collector.libraries, loaded->library));
    pthread_mutex_lock(&collector.patching);
    struct module *module = module_open(collector.recorder, loaded, wanted, context->readback);
    pthread_mutex_unlock(&collector.patching);
    if (module && !put_locked(&context->modules, loaded->module, module)) module_release(module);
}

static void on_module_unloading(const Sanitizer_ResourceModuleData *unloading) {
    struct context *context = find_context(unloading->context);
    if (context) module_release(remove_locked(&context->modules, unloading->module));
}

static void on_allocated(const Sanitizer_ResourceMemoryData *memory) {
    live_add(collector.recorder, memory->address, memory->size,
             memory->flags & SANITIZER_MEMORY_FLAG_MODULE    ? "variable"
             : memory->flags & SANITIZER_MEMORY_FLAG_MANAGED ? "managed"
                                                             : "device",
             NULL);
}

static void on_pinned(const Sanitizer_ResourceMemoryData *memory) {
    live_add(collector.recorder, memory->address, memory->size, "pinned", NULL);
}

static void on_freed(const Sanitizer_ResourceMemoryData *memory) {
    live_remove(collector.recorder, memory->address, 1);
}

// Gives the word for the launch's callbacks, or 0 if it goes uncounted.
static uint64_t begin_counting(struct context *context, const Sanitizer_LaunchData *data,
                               Sanitizer_StreamHandle stream) {
    struct module *module = get_locked(&context->modules, data->module);
    struct launch launch;
    struct launch_start start = {
        .symbol = data->functionName ? data->functionName : "(unnamed)",
        .arch = context->gpu.arch,
        .device = context->gpu.name,
        .grid = {data->gridDim_x, data->gridDim_y, data->gridDim_z},
        .block = {data->blockDim_x, data->blockDim_y, data->blockDim_z},
        .library_unwanted = module_is_in_unwanted_library(module),
    };
    if (!recorder_begin_launch(collector.recorder, &start, &launch)) return 0;
    if (!counts()) {
        recorder_end_with_code(collector.recorder, &launch, module_code(module), start.symbol);
        return 0;
    }

    struct kernel_facts facts = {.obstacle = "the driver did not show its module"};
    char no_pool[200];
    const char *why = context->readback ? readback_obstacle(context->readback) : NULL;
    if (!context->readback) {
        facts.obstacle = context->obstacle;
    } else if (why) {
        snprintf(no_pool, sizeof no_pool, "no device memory could be had for counters (%s)", why);
        facts.obstacle = no_pool;
    } else if (module) {
        facts = module_prepare_kernel(module, start.symbol);
    }
    if (facts.obstacle) {
        recorder_abandon_launch(collector.recorder, &launch, facts.obstacle);
        return 0;
    }
    if (data->clusterDim_x * data->clusterDim_y * data->clusterDim_z > 1)
        facts.unhooked |= 1 << UNHOOKED_REMOTE_SHARED;
    for (int kind = 0; kind < UNHOOKED_COUNT; kind++)
        if (facts.unhooked >> kind & 1)
            recorder_uncounted(collector.recorder, &launch, unhooked_description(kind));
    return readback_add(context->readback, &launch, &facts, stream);
}

static void count_launch(const Sanitizer_LaunchData *data, bool is_node) {
    struct context *context = find_context(data->context);
    if (!context) {
        recorder_fault(collector.recorder, "%s ran in a context that the driver did not show",
                       data->functionName);
        return;
    }
    Sanitizer_StreamHandle stream = is_node ? graph_stream : data->hStream;
    uint64_t table = begin_counting(context, data, stream);
    if (!context->readback) return;
    bool needs_directory = is_node && !readback_obstacle(context->readback);
    uint64_t word = needs_directory
                        ? readback_enter_node(context->readback, data->gridId, table, stream)
                        : table;
    // The word stays with the stream until it is set again, so 0 must be set too.
    SanitizerResult result =
        sanitizerSetLaunchCallbackData(data->hLaunch, data->function, data->hStream, (void *)word);
    if (table && (!word || result != SANITIZER_SUCCESS))
        readback_withdraw("the Sanitizer API refused to give it counters");
    if (needs_directory && !word)
        recorder_fault(collector.recorder, "a graph has more kernels than can be counted at once; "
                                           "pick fewer with --kernel");
}

static void on_launch_begin(const Sanitizer_LaunchData *launch) {
    count_launch(launch, false);
}

static void mark_queued(CUcontext context) {
    struct readback *readback = find_readback(context);
    if (readback) readback_queued(readback);
}

static void on_launch_end(const Sanitizer_LaunchData *launch) {
    mark_queued(launch->context);
}

static void on_graph_begin(const Sanitizer_GraphLaunchData *graph) {
    graph_stream = graph->hStream;
}

static void on_graph_node(const Sanitizer_GraphNodeLaunchData *node) {
    if (node->nodeType == CU_GRAPH_NODE_TYPE_KERNEL && !node->isGraphUpload)
        count_launch(&node->launchData, true);
}

static void on_graph_end(const Sanitizer_GraphLaunchData *graph) {
    mark_queued(graph->context);
}

static void read_stream(CUcontext context, Sanitizer_StreamHandle stream) {
    struct readback *readback = find_readback(context);
    if (readback) readback_stream(readback, stream);
}

static void on_stream_waited(const Sanitizer_SynchronizeData *waited) {
    read_stream(waited->context, waited->hStream);
}

static void on_stream_ending(const Sanitizer_ResourceStreamData *ending) {
    struct readback *readback = find_readback(ending->context);
    if (readback) readback_stream_ending(readback, ending->hStream);
}

static void on_context_wait(const Sanitizer_CallbackData *call) {
    if (call->callbackSite == SANITIZER_API_ENTER) readback_context_waiting();
}

static void on_context_waited(const Sanitizer_SynchronizeData *waited) {
    struct readback *readback = find_readback(waited->context);
    if (readback) readback_context_waited(readback);
}

static void on_copy(const Sanitizer_MemcpyData *copy) {
    copy_stream = copy->hApiStream;
}

// Many programs wait in no other way than by copying their results back.
static void on_copy_to_host(const Sanitizer_CallbackData *call) {
    if (call->callbackSite == SANITIZER_API_EXIT && copy_stream)
        read_stream(call->context, copy_stream);
    copy_stream = NULL;
}

static void on_profiler_start(const Sanitizer_CallbackData *call) {
    if (call->callbackSite == SANITIZER_API_ENTER) recorder_set_paused(collector.recorder, false);
}

static void on_profiler_stop(const Sanitizer_CallbackData *call) {
    if (call->callbackSite == SANITIZER_API_ENTER) recorder_set_paused(collector.recorder, true);
}

// Capturing --------------------------------------------------------------------------------------

static void keep_module(const Sanitizer_ResourceModuleData *loaded) {
    capture_module_loaded(collector.recorder, loaded);
}

static void drop_module(const Sanitizer_ResourceModuleData *unloading) {
    capture_module_unloading(unloading->module);
}

static void on_launch_call(const Sanitizer_CallbackData *call) {
    capture_launch_call(collector.recorder, call);
}

static void pass_over_node(const Sanitizer_GraphNodeLaunchData *node) {
    if (node->nodeType == CU_GRAPH_NODE_TYPE_KERNEL && !node->isGraphUpload)
        capture_graph_node(collector.recorder, &node->launchData);
}

static void on_mapping(const Sanitizer_CallbackData *call) {
    const struct {
        CUdeviceptr base;
        size_t size;
    } *given = call->functionParams;
    if (call->callbackSite != SANITIZER_API_EXIT || *(const CUresult *)call->functionReturnValue)
        return;
    if (starts_with(call->functionName, "cuMemMap"))
        live_add_piece(collector.recorder, given->base, given->size);
    else
        live_remove(collector.recorder, given->base, given->size);
}

// Events -----------------------------------------------------------------------------------------

// Each row: the domain, the event in it, and the function that takes the event's data.
#define COMMON_EVENTS(ROW)                                                                         \
    ROW(RESOURCE, DEVICE_MEMORY_ALLOC, on_allocated)                                               \
    ROW(RESOURCE, MEMORY_ALLOC_ASYNC, on_allocated)                                                \
    ROW(RESOURCE, HOST_MEMORY_ALLOC, on_pinned)                                                    \
    ROW(RESOURCE, DEVICE_MEMORY_FREE, on_freed)                                                    \
    ROW(RESOURCE, MEMORY_FREE_ASYNC, on_freed)                                                     \
    ROW(RESOURCE, HOST_MEMORY_FREE, on_freed)                                                      \
    ROW(DRIVER_API, cuProfilerStart, on_profiler_start)                                            \
    ROW(DRIVER_API, cuProfilerStop, on_profiler_stop)

#if CUDA_VERSION >= 13000
#define NEWER_EVENTS(ROW) ROW(DRIVER_API, cuCtxSynchronize_v2, on_context_wait)
#else
#define NEWER_EVENTS(ROW)
#endif

#define COUNTING_EVENTS(ROW)                                                                       \
    NEWER_EVENTS(ROW)                                                                              \
    COMMON_EVENTS(ROW)                                                                             \
    ROW(RESOURCE, CONTEXT_CREATION_FINISHED, on_context_created)                                   \
    ROW(RESOURCE, CONTEXT_DESTROY_STARTING, on_context_ending)                                     \
    ROW(RESOURCE, MODULE_LOADED, on_module_loaded)                                                 \
    ROW(RESOURCE, MODULE_UNLOAD_STARTING, on_module_unloading)                                     \
    ROW(RESOURCE, STREAM_DESTROY_STARTING, on_stream_ending)                                       \
    ROW(DRIVER_API, cuLibraryLoadData, on_library_load)                                            \
    ROW(LAUNCH, BEGIN, on_launch_begin)                                                            \
    ROW(LAUNCH, END, on_launch_end)                                                                \
    ROW(GRAPHS, LAUNCH_BEGIN, on_graph_begin)                                                      \
    ROW(GRAPHS, NODE_LAUNCH_BEGIN, on_graph_node)                                                  \
    ROW(GRAPHS, LAUNCH_END, on_graph_end)                                                          \
    ROW(SYNCHRONIZE, STREAM_SYNCHRONIZED, on_stream_waited)                                        \
    ROW(DRIVER_API, cuCtxSynchronize, on_context_wait)                                             \
    ROW(SYNCHRONIZE, CONTEXT_SYNCHRONIZED, on_context_waited)                                      \
    ROW(MEMCPY, STARTING, on_copy)                                                                 \
    ROW(DRIVER_API, cuMemcpyDtoH_v2, on_copy_to_host)                                              \
    ROW(DRIVER_API, cuMemcpyDtoH_v2_ptds, on_copy_to_host)

#define CAPTURING_EVENTS(ROW)                                                                      \
    COMMON_EVENTS(ROW)                                                                             \
    ROW(RESOURCE, MODULE_LOADED, keep_module)                                                      \
    ROW(RESOURCE, MODULE_UNLOAD_STARTING, drop_module)                                             \
    ROW(GRAPHS, NODE_LAUNCH_BEGIN, pass_over_node)                                                 \
    ROW(DRIVER_API, cuMemMap, on_mapping)                                                          \
    ROW(DRIVER_API, cuMemUnmap, on_mapping)                                                        \
    ROW(DRIVER_API, cuLaunchKernel, on_launch_call)                                                \
    ROW(DRIVER_API, cuLaunchKernel_ptsz, on_launch_call)                                           \
    ROW(DRIVER_API, cuLaunchKernelEx, on_launch_call)                                              \
    ROW(DRIVER_API, cuLaunchKernelEx_ptsz, on_launch_call)                                         \
    ROW(DRIVER_API, cuLaunchCooperativeKernel, on_launch_call)                                     \
    ROW(DRIVER_API, cuLaunchCooperativeKernel_ptsz, on_launch_call)

#define CALL(DOMAIN, EVENT, function)                                                              \
    if (domain == SANITIZER_CB_DOMAIN_##DOMAIN && event == SANITIZER_CBID_##DOMAIN##_##EVENT)      \
        function(data);

static void dispatch_counting(void *unused, Sanitizer_CallbackDomain domain,
                              Sanitizer_CallbackId event, const void *data) {
    // What we ask of the Sanitizer API in one callback may cause another.
    static _Thread_local bool inside;
    (void)unused;
    if (inside) return;
    inside = true;
    COUNTING_EVENTS(CALL)
    inside = false;
}

// Here the callbacks that we cause are wanted: a module may load only when we ask for its kernel.
static void dispatch_capturing(void *unused, Sanitizer_CallbackDomain domain,
                               Sanitizer_CallbackId event, const void *data) {
    (void)unused;
    CAPTURING_EVENTS(CALL)
}

EXPORTED int InitializeInjection(void) {
    collector.recorder = recorder_open(COLLECTOR_NVIDIA);
    if (!collector.recorder || collector.process) return 1;
    collector.process = getpid();
    exit_handlers_keep_from_children((const void *)sanitizerSubscribe);
    bool captures = order_captures(recorder_order(collector.recorder));
    Sanitizer_SubscriberHandle subscriber;
    SanitizerResult result =
        sanitizerSubscribe(&subscriber, captures ? dispatch_capturing : dispatch_counting, NULL);
#define ENABLE(DOMAIN, EVENT, function)                                                            \
    if (result == SANITIZER_SUCCESS)                                                               \
        result = sanitizerEnableCallback(1, subscriber, SANITIZER_CB_DOMAIN_##DOMAIN,              \
                                         SANITIZER_CBID_##DOMAIN##_##EVENT);
    if (captures) {
        CAPTURING_EVENTS(ENABLE)
    } else {
        COUNTING_EVENTS(ENABLE)
    }
    if (result != SANITIZER_SUCCESS)
        recorder_fault(
            collector.recorder,
            "the Sanitizer API refused the collector (%s). It serves one tool at a time: "
            "turn off other profilers, such as PyTorch's",
            sanitizer_describe(result));
    return 1;
}

EXPORTED int kernhone_attach_nvtx(nvtx_export_table_getter get_export_table) {
    return nvtx_attach(recorder_open(COLLECTOR_NVIDIA), get_export_table);
}
