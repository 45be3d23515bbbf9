// The collector for times, counters and samples on NVIDIA GPUs. The driver loads it through
// CUDA_INJECTION64_PATH.
#include "collect/cupti/collector.h"

#include <cupti_pcsampling.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "collect/exit_handlers.h"
#include "collect/nvtx.h"

#define EXPORTED __attribute__((visibility("default")))

struct recorder *recorder;

static struct {
    CUpti_SubscriberHandle subscriber;
    pid_t process;
    const struct measure *_Atomic measure; // NULL while tracing
    pthread_mutex_t launching;             // held from before a launch until after it
    struct map contexts;                   // CUcontext to context; under that lock
    pthread_mutex_t lock;                  // for the next two, which CUPTI's threads use too
    struct map codes;                      // the checksum of a cubin to its id
    struct map libraries;                  // the hash of a kernel's symbol to 1 if wanted, else 2
} collector = {.launching = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local struct {
    struct context *context; // set while this thread holds `launching`
    struct call call;
} current;

static uint64_t look_up(const struct map *map, uint64_t key) {
    pthread_mutex_lock(&collector.lock);
    uint64_t value = (uintptr_t)map_get(map, key);
    pthread_mutex_unlock(&collector.lock);
    return value;
}

static void remember(struct map *map, uint64_t key, uint64_t value) {
    pthread_mutex_lock(&collector.lock);
    if (value) map_put(map, key, (void *)(uintptr_t)value);
    pthread_mutex_unlock(&collector.lock);
}

uint64_t code_with_checksum(uint32_t checksum) {
    return look_up(&collector.codes, checksum);
}

bool is_in_unwanted_library(const char *symbol) {
    return recorder_has_library_filter(recorder) &&
           look_up(&collector.libraries, hash_string(0, symbol)) == 2;
}

// CUPTI does not say where a module came from, so a kernel belongs to what first launches it.
static void find_library(const char *symbol) {
    if (recorder_has_library_filter(recorder) &&
        !look_up(&collector.libraries, hash_string(0, symbol)))
        remember(&collector.libraries, hash_string(0, symbol),
                 recorder_wants_library(recorder, NULL) ? 1 : 2);
}

void call_abandon(struct call *call, const char *reason) {
    ARRAY_EACH (kernel, &call->selected) recorder_abandon_launch(recorder, &kernel->launch, reason);
    call->selected.count = 0;
}

struct kernel_launch *call_launch_of(struct call *call, const char *function) {
    ARRAY_EACH (kernel, &call->selected)
        if (!call->is_graph || strcmp(kernel->symbol, function) == 0) return kernel;
    return NULL;
}

static void close_context(struct context *context) {
    const struct measure *measure = collector.measure;
    CUcontext popped;
    if (context && measure && context->state == MEASURING &&
        driver.cuCtxPushCurrent_v2(context->handle) == CUDA_SUCCESS) {
        measure->close(context);
        driver.cuCtxPopCurrent_v2(&popped);
    }
    if (context) {
        context->state = REFUSED;
        error_set(&context->refusal, "it was launched while the program was exiting");
    }
}

// What we ask of the driver in one callback causes others.
static _Thread_local bool inside;

static void finish_at_exit(void) {
    if (getpid() != collector.process) return;
    inside = true;
    pthread_mutex_lock(&collector.launching);
    MAP_EACH (entry, &collector.contexts) {
        struct context *context = entry->value;
        CUcontext popped;
        if (!collector.measure && driver.cuCtxPushCurrent_v2(context->handle) == CUDA_SUCCESS) {
            driver.cuCtxSynchronize();
            driver.cuCtxPopCurrent_v2(&popped);
        }
        close_context(context);
    }
    pthread_mutex_unlock(&collector.launching);
    activity_finish();
    inside = false;
}

// Without counters, `metrics` still has times to give.
static void open_context(struct context *context) {
    const struct measure *measure = collector.measure;
    context->state = measure->open(context, &context->refusal) ? MEASURING : REFUSED;
    if (context->state == MEASURING || measure != &counters_measure) return;
    MAP_EACH (entry, &collector.contexts)
        if (((struct context *)entry->value)->state == MEASURING) return;
    struct error error;
    recorder_remark(recorder, context->refusal.message);
    if (activity_start(&error)) collector.measure = NULL;
}

static void on_context_created(const CUpti_ResourceData *created) {
    struct context *context = calloc(1, sizeof *context);
    uint32_t device = 0;
    cuptiGetDeviceId(created->context, &device);
    pthread_mutex_lock(&collector.launching);
    if (context && map_put(&collector.contexts, (uintptr_t)created->context, context)) {
        context->handle = created->context;
        gpus_describe_nvidia((int)device, &context->gpu);
        const struct measure *measure = collector.measure;
        if (measure && measure->opens_with_context) open_context(context);
    } else {
        free(context);
    }
    pthread_mutex_unlock(&collector.launching);
    // Registered after the runtime's, the driver's and CUPTI's own handlers, so it runs before
    // them.
    static atomic_flag registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&registered)) atexit(finish_at_exit);
}

static void on_context_ending(const CUpti_ResourceData *ending) {
    pthread_mutex_lock(&collector.launching);
    struct context *context = map_remove(&collector.contexts, (uintptr_t)ending->context);
    close_context(context);
    free(context);
    pthread_mutex_unlock(&collector.launching);
}

static void on_module_loaded(const CUpti_ResourceData *loaded) {
    const CUpti_ModuleResourceData *module = loaded->resourceDescriptor;
    CUpti_GetCubinCrcParams checksum = {CUpti_GetCubinCrcParamsSize, module->cubinSize,
                                        module->pCubin, 0};
    if (cuptiGetCubinCrc(&checksum) == CUPTI_SUCCESS)
        remember(&collector.codes, (uint32_t)checksum.cubinCrc,
                 recorder_code(recorder, module->pCubin, module->cubinSize));
}

static void number_launch(const struct context *context, struct kernel_launch kernel) {
    struct launch_start start = {.symbol = kernel.symbol,
                                 .arch = context->gpu.arch,
                                 .device = context->gpu.name,
                                 .library_unwanted = is_in_unwanted_library(kernel.symbol)};
    memcpy(start.grid, kernel.grid, sizeof start.grid);
    memcpy(start.block, kernel.block, sizeof start.block);
    if (recorder_begin_launch(recorder, &start, &kernel.launch) &&
        !ARRAY_PUSH(&current.call.selected, kernel))
        recorder_abandon_launch(recorder, &kernel.launch, "out of memory");
}

static bool is_capturing(const CUpti_CallbackData *data, CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!stream && strstr(data->functionName, "_ptsz")) stream = CU_STREAM_PER_THREAD;
    return stream && driver.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS && status;
}

// `kernel` is NULL for a graph.
static void before_launch(const CUpti_CallbackData *data, CUstream stream,
                          const struct kernel_launch *kernel, CUgraphExec graph) {
    if (kernel) find_library(kernel->symbol);
    if (collector.measure && is_capturing(data, stream)) return;
    pthread_mutex_lock(&collector.launching);
    struct context *context = map_get(&collector.contexts, (uintptr_t)data->context);
    if (context && context->state == UNTRIED && collector.measure &&
        (!kernel || recorder_wants_kernel(recorder, kernel->symbol)))
        open_context(context);
    const struct measure *measure = collector.measure;
    if (!context || !measure) {
        pthread_mutex_unlock(&collector.launching);
        activity_mark(data->correlationId);
        return;
    }
    current.context = context;
    current.call.is_graph = !kernel;
    size_t count = 1;
    if (!kernel) kernel = graphs_kernels(graph, &count);
    for (size_t at = 0; at < count; at++) number_launch(context, kernel[at]);
    if (context->state == MEASURING)
        measure->before(context, &current.call);
    else
        call_abandon(&current.call, context->refusal.message);
}

static bool succeeded(const CUpti_CallbackData *data) {
    return *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS;
}

static void after_launch(const CUpti_CallbackData *data) {
    struct context *context = current.context;
    if (!context) return;
    if (!succeeded(data)) call_abandon(&current.call, "the driver refused the launch");
    if (context->state == MEASURING)
        collector.measure->after(context, &current.call, succeeded(data));
    ARRAY_FREE(&current.call.selected);
    current.context = NULL;
    pthread_mutex_unlock(&collector.launching);
}

#define KERNEL_OF(data, shape)                                                                     \
    (&(struct kernel_launch){                                                                      \
        .symbol = (data)->symbolName ? (data)->symbolName : "(unnamed)",                           \
        .grid = {(shape)->gridDimX, (shape)->gridDimY, (shape)->gridDimZ},                         \
        .block = {(shape)->blockDimX, (shape)->blockDimY, (shape)->blockDimZ}})

// A cooperative launch's parameters start alike.
static void on_launch(const CUpti_CallbackData *data) {
    const cuLaunchKernel_params *given = data->functionParams;
    if (data->callbackSite == CUPTI_API_ENTER)
        before_launch(data, given->hStream, KERNEL_OF(data, given), NULL);
    else
        after_launch(data);
}

static void on_configured_launch(const CUpti_CallbackData *data) {
    const CUlaunchConfig *given = ((const cuLaunchKernelEx_params *)data->functionParams)->config;
    if (data->callbackSite == CUPTI_API_EXIT)
        after_launch(data);
    else if (given)
        before_launch(data, given->hStream, KERNEL_OF(data, given), NULL);
}

static void on_graph_launch(const CUpti_CallbackData *data) {
    const cuGraphLaunch_params *given = data->functionParams;
    if (data->callbackSite == CUPTI_API_ENTER)
        before_launch(data, given->hStream, NULL, given->hGraph);
    else
        after_launch(data);
}

// The parameters of all its forms start alike.
static void on_graph_ready(const CUpti_CallbackData *data) {
    const cuGraphInstantiateWithFlags_params *given = data->functionParams;
    if (data->callbackSite != CUPTI_API_EXIT || !succeeded(data)) return;
    pthread_mutex_lock(&collector.launching);
    graphs_add(*given->phGraphExec, given->hGraph);
    pthread_mutex_unlock(&collector.launching);
}

static void on_graph_ending(const CUpti_CallbackData *data) {
    pthread_mutex_lock(&collector.launching);
    graphs_remove(((const cuGraphExecDestroy_params *)data->functionParams)->hGraphExec);
    pthread_mutex_unlock(&collector.launching);
}

static void on_profiler_start(const CUpti_CallbackData *data) {
    if (data->callbackSite == CUPTI_API_ENTER) recorder_set_paused(recorder, false);
}

static void on_profiler_stop(const CUpti_CallbackData *data) {
    if (data->callbackSite == CUPTI_API_ENTER) recorder_set_paused(recorder, true);
}

enum need { ALWAYS, FOR_LAUNCHES, FOR_MEASURES, FOR_CODE };

static const struct {
    CUpti_CallbackId id;
    enum need need;
    void (*take)(const CUpti_CallbackData *data);
} calls[] = {
#define CALL(name, need, take) {CUPTI_DRIVER_TRACE_CBID_##name, need, take}
#define BOTH(name, need, take) CALL(name, need, take), CALL(name##_ptsz, need, take)
    BOTH(cuLaunchKernel, FOR_LAUNCHES, on_launch),
    BOTH(cuLaunchCooperativeKernel, FOR_LAUNCHES, on_launch),
    BOTH(cuLaunchKernelEx, FOR_LAUNCHES, on_configured_launch),
    BOTH(cuGraphLaunch, FOR_LAUNCHES, on_graph_launch),
    CALL(cuGraphInstantiate_v2, FOR_MEASURES, on_graph_ready),
    CALL(cuGraphInstantiateWithFlags, FOR_MEASURES, on_graph_ready),
    BOTH(cuGraphInstantiateWithParams, FOR_MEASURES, on_graph_ready),
    CALL(cuGraphExecDestroy, FOR_MEASURES, on_graph_ending),
    CALL(cuProfilerStart, ALWAYS, on_profiler_start),
    CALL(cuProfilerStop, ALWAYS, on_profiler_stop),
};

static const struct {
    CUpti_CallbackId id;
    enum need need;
    void (*take)(const CUpti_ResourceData *data);
} resources[] = {
    {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, ALWAYS, on_context_created},
    {CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, ALWAYS, on_context_ending},
    {CUPTI_CBID_RESOURCE_MODULE_LOADED, FOR_CODE, on_module_loaded},
};

static void dispatch(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                     const void *data) {
    (void)unused;
    if (inside) return;
    inside = true;
    bool known = false;
    for (size_t at = 0; domain == CUPTI_CB_DOMAIN_RESOURCE && at < COUNT_OF(resources); at++)
        if (resources[at].id == id) resources[at].take(data);
    for (size_t at = 0; domain == CUPTI_CB_DOMAIN_DRIVER_API && !known && at < COUNT_OF(calls);
         at++)
        if ((known = calls[at].id == id)) calls[at].take(data);
    // The rest are copies and fills.
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && !known)
        activity_mark(((const CUpti_CallbackData *)data)->correlationId);
    inside = false;
}

static void enable(enum need need) {
    for (size_t at = 0; at < COUNT_OF(calls); at++)
        if (calls[at].need == need)
            cuptiEnableCallback(1, collector.subscriber, CUPTI_CB_DOMAIN_DRIVER_API, calls[at].id);
    for (size_t at = 0; at < COUNT_OF(resources); at++)
        if (resources[at].need == need)
            cuptiEnableCallback(1, collector.subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                resources[at].id);
}

// A trace needs to hear of calls only once there are ranges to put them in.
static void hear_launches_and_copies(void) {
    enable(FOR_LAUNCHES);
    for (CUpti_CallbackId id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++) {
        const char *name = "";
        cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
        if (name && (starts_with(name, "cuMemcpy") || starts_with(name, "cuMemset")))
            cuptiEnableCallback(1, collector.subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
}

static bool start(struct error *error) {
    enum subject subject = recorder_order(recorder)->subject;
    if (!driver_load(error) || !cupti_check(cuptiSubscribe(&collector.subscriber, dispatch, NULL),
                                            "CUPTI refused the collector", error))
        return false;
    enable(ALWAYS);
    if (subject == SUBJECT_TRACE) {
        if (recorder_has_library_filter(recorder)) enable(FOR_LAUNCHES);
        recorder_on_first_epoch(recorder, hear_launches_and_copies);
        return activity_start(error);
    }
    if (recorder_block_filter(recorder))
        return FAIL(error, "machine code cannot be measured by thread block: leave out --filter-x, "
                           "-y and -z, or build it with --probes");
    collector.measure = subject == SUBJECT_METRICS ? &counters_measure
                        : subject == SUBJECT_LINES ? &sampling_measure
                                                   : &executions_measure;
    enable(FOR_LAUNCHES);
    enable(FOR_MEASURES);
    if (subject != SUBJECT_METRICS) enable(FOR_CODE);
    return true;
}

EXPORTED int InitializeInjection(void) {
    recorder = recorder_open(COLLECTOR_CUPTI);
    if (!recorder || collector.process) return 1;
    collector.process = getpid();
    exit_handlers_keep_from_children((const void *)cuptiSubscribe);
    struct error error;
    if (!start(&error)) recorder_fault(recorder, "%s", error.message);
    return 1;
}

EXPORTED int kernhone_attach_nvtx(nvtx_export_table_getter get_export_table) {
    return nvtx_attach(recorder_open(COLLECTOR_CUPTI), get_export_table);
}
