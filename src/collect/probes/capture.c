#include "collect/probes/capture.h"

#include "base/file.h"
#include "collect/snapshot.h"
#include "run/amd_metadata.h"
#include "run/spool.h"

enum { COPY_BY_ADDRESS = 4, END_OF_EXTRA = 3 };

static _Thread_local struct {
    struct snapshot snapshot;
    struct code_object registered;
    struct text loaded;
    bool is_under_way;
} own;

static bool read_memory(void *to, uint64_t from, size_t size) {
    return !RUNTIME(GPU(Memcpy), void *, uint64_t, size_t, int)(to, from, size, COPY_BY_ADDRESS);
}

// A loaded module was saved as it loaded, since its image need not last.
static bool find_code(struct snapshot *snapshot, const struct module *module) {
    if (module->wrapper) {
        own.registered = code_object_find(module->wrapper, snapshot->launch.texts[TEXT_ARCH]);
        snapshot->code = own.registered.bytes;
        snapshot->code_size = own.registered.size;
    } else if (module->saved_code) {
        char path[PATH_MAX];
        struct error error;
        spool_code_path(path, recorder_folder(snapshot->recorder), module->saved_code);
        if (file_read(path, INT32_MAX, &own.loaded, &error)) snapshot->code = own.loaded.bytes;
        snapshot->code_size = own.loaded.length;
    }
    return snapshot->code;
}

// The emulator's code is IR, which has no metadata.
static bool ask_emulator(struct snapshot *snapshot, const void *kernel) {
    uint32_t *count = &snapshot->launch.parameter_count;
    return !RUNTIME(kernhone_kernel_parameters, const void *, const struct parameter_place **,
                    uint32_t *)(kernel, &snapshot->launch.parameters, count);
}

static bool list_variables(struct snapshot *snapshot, const struct module *module) {
    for (const struct variable *variable = module->variables; variable; variable = variable->next) {
        struct captured_memory memory = {.kind = MEMORY_VARIABLE, .symbol = variable->name};
        if (!RUNTIME(GPU(GetSymbolAddress), uint64_t *, const void *)(&memory.base,
                                                                      variable->address) &&
            !RUNTIME(GPU(GetSymbolSize), uint64_t *, const void *)(&memory.size,
                                                                   variable->address) &&
            !ARRAY_PUSH(&snapshot->variables, memory))
            return false;
    }
    return true;
}

// Gives the obstacle, or NULL.
static const char *describe(struct snapshot *snapshot, const struct attempt *attempt,
                            const struct kernel *kernel) {
    if (!FOR_HIP) return "--probes is for HIP here; CUDA is captured without it";
    struct captured_launch *launch = &snapshot->launch;
    if (!kernel) return "it was loaded in a way that the collector does not see";
    if (!find_code(snapshot, kernel->module)) return "its code object could not be read";
    launch->runner = runtime_is_emulator() ? RUNNER_EMULATED_HIP : RUNNER_HIP;
    launch->shape.shared_bytes = (uint32_t)attempt->shared_bytes;
    launch->shape.cooperative = attempt->cooperative;
    snapshot->read = read_memory;
    if (runtime_is_emulator() ? !ask_emulator(snapshot, attempt->kernel)
                              : !amd_metadata_read_parameters(snapshot->code, snapshot->code_size,
                                                              &snapshot->arena, launch))
        return "its code object does not describe its parameters";
    if (!snapshot_set_arguments(snapshot, attempt->parameters, attempt->extra, END_OF_EXTRA))
        return "its arguments are missing";
    if (!list_variables(snapshot, kernel->module)) return "out of memory";
    return RUNTIME(GPU(DeviceSynchronize), void)() ? "an earlier kernel had faulted" : NULL;
}

void capture_before(const struct attempt *attempt, const struct kernel *kernel,
                    const struct launch_start *start) {
    if (!(own.is_under_way = snapshot_begin(&own.snapshot, collector_recorder(), start))) return;
    const char *obstacle = describe(&own.snapshot, attempt, kernel);
    if (obstacle) snapshot_abandon(&own.snapshot, obstacle);
    snapshot_take(&own.snapshot);
    code_object_free(&own.registered);
    text_free(&own.loaded);
}

void capture_after(int status) {
    if (!own.is_under_way) return;
    own.is_under_way = false;
    int result = status ?: RUNTIME(GPU(DeviceSynchronize), void)();
    struct error failure;
    error_set(&failure, "the kernel %s, with HIP's error %d", status ? "did not launch" : "faulted",
              result);
    snapshot_end(&own.snapshot, result ? failure.message : NULL);
}
