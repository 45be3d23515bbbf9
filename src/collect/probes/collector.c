#include "collect/probes/collector.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"
#include "collect/live.h"
#include "collect/probes/capture.h"
#include "collect/probes/places.h"
#include "model/arch.h"

#define NO_PROBES "it was built without probes"

// A kernel in one place.
struct known {
    struct probed_kernel probed;
    const char *obstacle; // NULL if it can be probed
    const void *module;
    uint64_t place;
};

static struct {
    pthread_once_t once, first_launch;
    pthread_mutex_t lock;
    struct recorder *recorder;
    struct map known, announced; // the second has the modules whose variables a heatmap knows
    struct arena names;
    char arch_without_probes[32];
    atomic_bool has_met_probes, is_exiting;
} collector = {.once = PTHREAD_ONCE_INIT,
               .first_launch = PTHREAD_ONCE_INIT,
               .lock = PTHREAD_MUTEX_INITIALIZER};

static void open_recorder(void) {
    struct order order;
    order_read(&order, getenv(ORDER_VARIABLE));
    bool is_emulator = runtime_is_emulator();
    if (order.probes || !is_emulator)
        collector.recorder =
            recorder_open(is_emulator ? COLLECTOR_EMULATED_PROBES : COLLECTOR_PROBES);
}

struct recorder *collector_recorder(void) {
    pthread_once(&collector.once, open_recorder);
    return collector.recorder;
}

static void collect(bool waits) {
    if (!places_have_launches()) return;
    struct visit visit = runtime_enter();
    places_collect(waits);
    runtime_leave(visit);
}

static void tell_how_to_rebuild(void) {
    Dl_info own = {0};
    dladdr(&collector, &own);
    struct arena arena = {0};
    const char *folder = path_folder(&arena, own.dli_fname ?: "") ?: "";
    const char *for_rocm = FOR_HIP ? path_join(&arena, folder, "probes/rocm") : NULL;
    bool suits_hipcc = for_rocm && file_exists(for_rocm);
    recorder_fault(collector.recorder,
                   "%s was built without probes. Rebuild it with\n"
                   "  kernhone cc -fkernhone=%sprobes --offload-arch=%s SOURCES -o %s\n"
                   "or add these flags to its %s\n"
                   "  -gline-tables-only -fpass-plugin=%s/probes/%slibkernhone-plugin.so",
                   program_invocation_short_name, runtime_is_emulator() ? "emulator," : "",
                   collector.arch_without_probes, program_invocation_short_name,
                   suits_hipcc ? "hipcc" : "clang 22", folder, suits_hipcc ? "rocm/" : "");
    arena_release(&arena);
}

// It is registered after the runtime's own handlers, so it runs before them.
static void at_exit(void) {
    collector.is_exiting = true;
    collect(true);
    if (*collector.arch_without_probes && !collector.has_met_probes) tell_how_to_rebuild();
}

static void watch_exit(void) {
    if (atexit(at_exit)) collector.is_exiting = true;
}

// Kernels ----------------------------------------------------------------------------------------

bool find_probes_in_module(void *module, const char *variant, const char *catalog,
                           struct probes_found *found) {
    return !RUNTIME(BY_VENDOR(cuModuleGetGlobal_v2, hipModuleGetGlobal), uint64_t *, size_t *,
                    void *, const char *)(&found->catalog, &found->catalog_size, module, catalog) &&
           !RUNTIME(BY_VENDOR(cuModuleGetFunction, hipModuleGetFunction), const void **, void *,
                    const char *)(&found->variant, module, variant);
}

static enum variant ordered_variant(void) {
    switch (recorder_order(collector.recorder)->subject) {
    case SUBJECT_HEATMAP:
    case SUBJECT_ADDRESSES: return VARIANT_WATCH;
    case SUBJECT_BLOCKS: return VARIANT_BLOCKS;
    default: return VARIANT_COUNT;
    }
}

// Gives the obstacle, or NULL.
static const char *examine(const struct place *place, const struct kernel *kernel,
                           const struct launch *launch, struct probed_kernel *probed) {
    const char *variant =
        arena_format(&collector.names, "%s%s", variant_prefix(ordered_variant()), kernel->symbol);
    const char *catalog = arena_format(&collector.names, CATALOG_PREFIX "%s", kernel->symbol);
    struct probes_found found;
    if (!variant || !catalog) return "out of memory";
    if (!vendor_find_probes(kernel, &place->gpu, variant, catalog, &found)) {
        memcpy(collector.arch_without_probes, place->gpu.arch, sizeof place->gpu.arch);
        return NO_PROBES;
    }
    collector.has_met_probes = true;
    if (!(probed->catalog = malloc(found.catalog_size))) return "out of memory";
    if (!runtime_read(place->stream, probed->catalog, found.catalog, found.catalog_size))
        return "its list of probes could not be read";
    if (!catalog_is_valid(probed->catalog, found.catalog_size))
        return "its probes are of another version of Kernhone; build it again";
    probed->variant = found.variant;
    probed->arch = arch_find(catalog_string(probed->catalog, probed->catalog->arch));
    return table_name_parts(collector.recorder, launch, probed) ? NULL : "out of memory";
}

static void announce_variables(const struct place *place, const struct module *module) {
    uint64_t key = hash_bytes(place->key, (const void *)&module, sizeof module);
    if (recorder_order(collector.recorder)->subject != SUBJECT_HEATMAP ||
        map_get(&collector.announced, key))
        return;
    map_put(&collector.announced, key, &collector);
    for (const struct variable *variable = module->variables; variable; variable = variable->next) {
        uint64_t base, size;
        if (!RUNTIME(GPU(GetSymbolAddress), uint64_t *, const void *)(&base, variable->address) &&
            !RUNTIME(GPU(GetSymbolSize), uint64_t *, const void *)(&size, variable->address))
            live_add(collector.recorder, base, size, "variable", variable->name);
    }
}

static const struct known *find_known(const struct place *place, const struct kernel *kernel,
                                      const struct launch *launch) {
    uint64_t key = hash_bytes(place->key, (const void *)&kernel, sizeof kernel);
    pthread_mutex_lock(&collector.lock);
    struct known *known = map_get(&collector.known, key);
    if (!known && (known = calloc(1, sizeof *known))) {
        *known = (struct known){.module = kernel->module->handle, .place = place->key};
        known->obstacle = examine(place, kernel, launch, &known->probed);
        if (!known->obstacle) announce_variables(place, kernel->module);
        map_put(&collector.known, key, known);
    }
    pthread_mutex_unlock(&collector.lock);
    return known;
}

static void forget_known(const void *module, uint64_t place) {
    ARRAY(uint64_t) keys = {0};
    pthread_mutex_lock(&collector.lock);
    MAP_EACH (entry, &collector.known) {
        const struct known *known = entry->value;
        if ((known->module == module || known->place == place) && !ARRAY_PUSH(&keys, entry->key))
            break;
    }
    if (keys.count) collect(true);
    ARRAY_EACH (key, &keys) {
        struct known *known = map_remove(&collector.known, *key);
        free(known->probed.catalog);
        free(known->probed.ids);
        free(known);
    }
    if (keys.count) map_free(&collector.announced);
    pthread_mutex_unlock(&collector.lock);
    ARRAY_FREE(&keys);
}

// Launches ---------------------------------------------------------------------------------------

// The probes' words follow the kernel's own arguments, in whichever form those were given.
static bool add_arguments(struct attempt *attempt, const struct catalog *catalog) {
    enum { BUFFER = 1, SIZE = 2, END = BY_VENDOR(0, 3) };
    const void *buffer = NULL;
    size_t given = catalog->argument_bytes, offset = (given + 7) / 8 * 8;
    for (void **extra = attempt->extra; extra && extra[0] && (uintptr_t)extra[0] != END;
         extra += 2) {
        if ((uintptr_t)extra[0] == BUFFER) buffer = extra[1];
        if ((uintptr_t)extra[0] == SIZE && extra[1] && *(size_t *)extra[1] < given)
            given = *(size_t *)extra[1];
    }
    if (buffer && !attempt->parameters) {
        attempt->argument_bytes = offset + sizeof attempt->arguments;
        if (!(attempt->memory = calloc(1, attempt->argument_bytes))) return false;
        memcpy(attempt->memory, buffer, given);
        memcpy((char *)attempt->memory + offset, &attempt->arguments, sizeof attempt->arguments);
        void *extra[] = {(void *)BUFFER, attempt->memory, (void *)SIZE, &attempt->argument_bytes,
                         (void *)END};
        attempt->extra = memcpy((void *)attempt->own_extra, (void *)extra, sizeof extra);
        return true;
    }
    uint32_t own = catalog->parameter_count;
    void **parameters =
        !own || attempt->parameters ? calloc(own + PROBE_WORDS, sizeof *parameters) : NULL;
    if (!parameters) return false;
    for (uint32_t at = 0; at < own + PROBE_WORDS; at++)
        parameters[at] =
            at < own ? attempt->parameters[at] : (uint64_t *)&attempt->arguments + (at - own);
    attempt->memory = (void *)(attempt->parameters = parameters);
    return true;
}

static struct launch_start describe_launch(const struct attempt *attempt,
                                           const struct kernel *kernel, struct place **place) {
    uint64_t key = vendor_place(kernel, attempt->stream);
    *place = key ? places_find(collector.recorder, key) : NULL;
    pthread_once(&collector.first_launch, watch_exit);
    return (struct launch_start){
        .symbol = kernel ? kernel->symbol : "(a kernel of unknown name)",
        .arch =
            *place ? (*place)->gpu.arch : arch_default(BY_VENDOR(VENDOR_NVIDIA, VENDOR_AMD))->name,
        .device = runtime_is_emulator() ? "emulator"
                  : *place              ? (*place)->gpu.name
                                        : NULL,
        .grid = {attempt->grid.x, attempt->grid.y, attempt->grid.z},
        .block = {attempt->block.x, attempt->block.y, attempt->block.z},
        .library_unwanted = kernel && kernel->library_unwanted,
    };
}

static bool number_launch(const struct attempt *attempt, const struct kernel *kernel,
                          struct place **place, struct launch *launch) {
    struct launch_start start = describe_launch(attempt, kernel, place);
    return recorder_begin_launch(collector.recorder, &start, launch);
}

// For `source`. Loaded modules are saved as they load, since their image need not last.
static void record_code(const struct place *place, const struct kernel *kernel,
                        struct launch *launch) {
    struct module *module = kernel->module;
    pthread_mutex_lock(&collector.lock);
    if (module->wrapper && !module->saved_code)
        module->saved_code = collector_save_code(module->wrapper, place->gpu.arch);
    uint64_t code = module->saved_code;
    pthread_mutex_unlock(&collector.lock);
    if (code)
        recorder_end_with_code(collector.recorder, launch, code, kernel->symbol);
    else
        recorder_abandon_launch(collector.recorder, launch, "its code object could not be read");
}

uint64_t collector_save_code(const struct image_wrapper *wrapper, const char *arch) {
    struct code_object code = code_object_find(wrapper, arch);
    uint64_t id = code.bytes ? recorder_code(collector.recorder, code.bytes, code.size) : 0;
    code_object_free(&code);
    return id;
}

static void swap_in_variant(struct attempt *attempt) {
    const struct kernel *kernel = kernels_find(attempt->kernel);
    struct place *place;
    struct launch launch;
    if (order_captures(recorder_order(collector.recorder))) {
        struct launch_start start = describe_launch(attempt, kernel, &place);
        capture_before(attempt, kernel, &start);
        return;
    }
    if (!number_launch(attempt, kernel, &place, &launch)) return;
    if (kernel && place && recorder_order(collector.recorder)->subject == SUBJECT_SOURCE) {
        record_code(place, kernel, &launch);
        return;
    }
    const struct known *known = kernel && place ? find_known(place, kernel, &launch) : NULL;
    if (!known || known->obstacle) {
        recorder_abandon_launch(collector.recorder, &launch,
                                known ? known->obstacle
                                : !kernel
                                    ? "it was loaded in a way that the collector does not see"
                                    : "the collector cannot work on the device of its stream");
        return;
    }
    if (!(attempt->slot = places_begin(place, &launch, &known->probed, &attempt->arguments)))
        return;
    if (add_arguments(attempt, known->probed.catalog)) {
        attempt->kernel = known->probed.variant;
        return;
    }
    places_abandon(attempt->slot, "its arguments are missing");
    attempt->slot = NULL;
}

// What is captured is not launched yet; graphs.c numbers it when it is.
void collector_begin(struct attempt *attempt) {
    if (!collector_recorder()) return;
    attempt->original.kernel = attempt->kernel;
    attempt->original.parameters = attempt->parameters;
    attempt->original.extra = attempt->extra;
    attempt->visit = runtime_enter();
    if (!runtime_is_capturing(attempt->stream)) swap_in_variant(attempt);
    if (!attempt->slot) runtime_leave(attempt->visit);
}

bool collector_must_retry(struct attempt *attempt, int status) {
    capture_after(status);
    if (!attempt->slot) return false;
    if (status)
        places_abandon(
            attempt->slot,
            "it did not launch with probes; a cooperative grid may have become too large");
    else
        places_queued(attempt->slot, attempt->stream);
    if (collector.is_exiting) places_collect(true);
    runtime_leave(attempt->visit);
    free(attempt->memory);
    attempt->slot = NULL;
    attempt->kernel = attempt->original.kernel;
    attempt->parameters = attempt->original.parameters;
    attempt->extra = attempt->original.extra;
    return status;
}

void collector_pass_over(const struct attempt *attempt, const char *reason) {
    if (!collector_recorder()) return;
    struct visit visit = runtime_enter();
    struct place *place;
    struct launch launch;
    if (!runtime_is_capturing(attempt->stream) &&
        number_launch(attempt, kernels_find(attempt->kernel), &place, &launch))
        recorder_abandon_launch(collector.recorder, &launch, reason);
    runtime_leave(visit);
}

int collector_after_wait(int status) {
    collect(false);
    return status;
}

void collector_before_unload(void *module) {
    forget_known(module, 0);
    kernels_remove_module(module);
}

void collector_before_reset(uint64_t place) {
    if (!place) return;
    forget_known(NULL, place);
    places_forget(place);
}
