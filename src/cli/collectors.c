#include "cli/collectors.h"

#include <dlfcn.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/install.h"
#include "base/path.h"
#include "collect/gpus.h"
#include "run/spool.h"

#define NVTX_RELAY "libkernhone-nvtx.so"

// The driver serves one tool at a time, so each subject has one of two collectors.
static const char *nvidia_collector(struct arena *arena, enum subject subject,
                                    struct error *error) {
    bool uses_cupti = subject == SUBJECT_TRACE || subject == SUBJECT_METRICS ||
                      subject == SUBJECT_LINES || subject == SUBJECT_BLOCKS;
    return install_library_path(
        arena, uses_cupti ? "libkernhone-cupti.so" : "libkernhone-nvidia.so", error);
}

// `first`, and then what the variable already holds. NULL if `first` is.
static const char *put_first(struct arena *arena, const char *first, const char *variable) {
    const char *others = getenv(variable);
    return first && others && *others ? arena_format(arena, "%s:%s", first, others) : first;
}

// For programs that were compiled for the emulator but linked against a vendor's runtime.
static const char *emulator_first(struct arena *arena, const struct target *target) {
    struct error error;
    const char *folder = install_library_path(arena, "emulator", &error);
    if (target->device != DEVICE_EMULATOR || target->build_line) return NULL;
    return put_first(arena, folder, "LD_LIBRARY_PATH");
}

static bool interposes_hip(const struct target *target, const struct order *order) {
    return order->probes || (order_suits_probes(order) && target->device != DEVICE_EMULATOR &&
                             gpus_have_driver(VENDOR_AMD));
}

// LD_PRELOAD cannot hold a space, so the interposers go by name, and are found through the path.
static const char *library_folders(struct arena *arena, const struct target *target,
                                   const struct order *order) {
    struct error error;
    const char *own =
        interposes_hip(target, order) ? install_library_path(arena, "", &error) : NULL;
    const char *rest = emulator_first(arena, target);
    if (!own || !strchr(own, ' ')) return rest;
    return rest ? arena_format(arena, "%s:%s", own, rest)
                : put_first(arena, own, "LD_LIBRARY_PATH");
}

static const char *interposers(struct arena *arena, const struct target *target,
                               const struct order *order) {
    struct error error;
    const char *folder =
        interposes_hip(target, order) ? install_library_path(arena, "", &error) : NULL;
    if (!folder) return NULL;
    if (strchr(folder, ' ')) folder = NULL;
    const char *hip = path_join(arena, folder, "libkernhone-probes-hip.so");
    const char *cuda = path_join(arena, folder, "libkernhone-probes-cuda.so");
    return put_first(arena,
                     order->probes && hip && cuda ? arena_format(arena, "%s:%s", hip, cuda) : hip,
                     "LD_PRELOAD");
}

static const char *triton_hook_first(struct arena *arena, const struct target *target,
                                     const struct order *order) {
    struct error error;
    if (!interposes_hip(target, order)) return NULL;
    return put_first(arena, install_library_path(arena, "python/kernhone/triton_hook", &error),
                     "PYTHONPATH");
}

const char *const *collectors_environment(struct arena *arena, const struct target *target,
                                          const struct order *order,
                                          const struct filter_words *filters,
                                          const char *spool_folder, struct error *error) {
    const char *nvidia = nvidia_collector(arena, order->subject, error);
    const char *nvtx = install_library_path(arena, NVTX_RELAY, error);
    if (!nvidia || !nvtx) return NULL;
    if (filters->of[FILTER_RANGE] && !file_exists(nvtx)) {
        error_set(error, "--range: this Kernhone was built without NVTX's headers; run make build");
        return NULL;
    }
    struct setting {
        const char *name, *value; // NULL leaves it as it is
    } settings[9 + FILTER_OPTION_COUNT] = {
        {SPOOL_VARIABLE, spool_folder},
        {ORDER_VARIABLE, order_write(arena, order)},
        {"KERNHONE_ARCH", target->arch_name},
        {"CUDA_INJECTION64_PATH",
         target->device == DEVICE_EMULATOR || order->probes ? NULL : nvidia},
        {"LD_LIBRARY_PATH", library_folders(arena, target, order)},
        {"LD_PRELOAD", interposers(arena, target, order)},
        {"PYTHONPATH", triton_hook_first(arena, target, order)},
        {"KERNHONE_LIBRARY", install_library_path(arena, "", error)},
        {"NVTX_INJECTION64_PATH", file_exists(nvtx) ? nvtx : NULL},
    };
    for (int option = 0; option < FILTER_OPTION_COUNT; option++)
        settings[9 + option] = (struct setting){filter_names[option].variable,
                                                filters->of[option] ? filters->of[option] : ""};
    const char **variables = ARENA_NEW(arena, const char *, COUNT_OF(settings) + 1),
               **next = variables;
    for (size_t at = 0; variables && at < COUNT_OF(settings); at++)
        if (settings[at].value &&
            !(*next++ = arena_format(arena, "%s=%s", settings[at].name, settings[at].value)))
            variables = NULL;
    if (!variables) error_set(error, "out of memory");
    return variables;
}

bool collectors_check_nvidia(struct arena *arena, enum subject subject, struct error *error) {
    const char *path = nvidia_collector(arena, subject, error);
    if (!path) return false;
    if (!file_exists(path))
        return FAIL(error,
                    "the NVIDIA collector cannot load: %s is missing. make build fetches "
                    "NVIDIA's libraries and builds it",
                    path);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) return FAIL(error, "the NVIDIA collector cannot load: %s", dlerror());
    dlclose(library);
    return true;
}

void collectors_explain_silence(struct arena *arena, const struct target *target,
                                const struct order *order, bool announced, struct error *error) {
    if (!announced && interposes_hip(target, order)) {
        error_set(error,
                  "%s launched no kernel that the probes' collector saw. It sees programs that use "
                  "libamdhip64 or a shared libcudart. Build it with kernhone cc -fkernhone=probes",
                  target->name);
        return;
    }
    enum subject subject = order->subject;
    static const char cure[] =
        "To run it with no GPU, give Kernhone its sources, or build it with kernhone cc "
        "-fkernhone=emulator";
    const char *collector = nvidia_collector(arena, subject, error);
    bool has_driver = gpus_have_driver(VENDOR_NVIDIA);
    bool wants_collector = !announced && target->device != DEVICE_EMULATOR;
    if (wants_collector && (has_driver || (collector && file_exists(collector))) &&
        !collectors_check_nvidia(arena, subject, error))
        return;
    if (announced || (target->build_line && target->device == DEVICE_EMULATOR))
        error_set(error, "%s launched no kernel", target->name);
    else if (!wants_collector)
        error_set(error, "%s launched no kernel in the emulator. %s", target->name, cure);
    else if (!has_driver)
        error_set(
            error,
            "%s launched no kernel, and no collector loaded: this machine has no NVIDIA GPU. %s",
            target->name, cure);
    else
        error_set(error,
                  "%s launched no kernel that Kernhone saw: the collector did not load. Either the "
                  "program never started CUDA, or CUDA_INJECTION64_PATH and " SPOOL_VARIABLE
                  " did not reach the process that did (sudo, env -i and containers drop them)",
                  target->name);
}
