#include "cli/hotspots.h"

#include <dlfcn.h>

#include "base/file.h"
#include "base/install.h"
#include "cli/record.h"
#include "collect/cpu/sampler.h"

// A prime, so as not to fall in step with a program's own timers. In a virtual machine a sample
// costs about 25 microseconds, most of it for the interrupt.
static const struct sampling default_sampling = {.frequency = 499};
// The kernel's timer goes no faster.
enum { MOST_FREQUENCY = 100000 };

static const struct option options[] = {
    {"--frequency", "N", "samples for each second of CPU time; 499 by default", false},
    {"--stack-bytes", "N", "how much of the stack a sample copies; 65528 at most", false},
    SAVE_OPTION,
    TIMEOUT_OPTION,
    {"--format", "NAME", "text, json, csv, html or folded", false},
    OUTPUT_OPTION,
    {"--top", "N", "only the N hottest of each list; 0 shows all", false},
    {"--fail-on-findings", NULL, "exit with 1 if there is a finding", false},
    {0},
};

struct session {
    struct arena *arena;
    struct sampling sampling;
    const struct sampler_library *library;
    struct sampler *sampler;
};

static const struct sampler_library *load(struct arena *arena, struct error *error) {
    const char *path = install_library_path(arena, SAMPLER_LIBRARY, error);
    if (!path) return NULL;
    if (!file_exists(path)) {
        error_set(error, "this Kernhone was built without elfutils' libdw, which hotspots needs. "
                         "Install it (libdw-dev), and build again");
        return NULL;
    }
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct sampler_library *library = handle ? dlsym(handle, SAMPLER_SYMBOL) : NULL;
    if (!library) error_set(error, "hotspots needs elfutils' libdw (libdw1): %s", dlerror());
    return library;
}

bool hotspots_check(struct arena *arena, struct text *found, struct error *error) {
    const struct sampler_library *library = load(arena, error);
    return library && library->check(&default_sampling, found, error);
}

static bool start(void *context, const char *spool_folder, struct error *error) {
    struct session *session = context;
    return (session->library = load(session->arena, error)) &&
           (session->sampler = session->library->start(&session->sampling, spool_folder, error));
}

static void finish(void *context) {
    struct session *session = context;
    session->library->finish(session->sampler);
}

static int hotspots(struct arguments *arguments, struct error *error) {
    struct session session = {.arena = &arguments->arena, .sampling = default_sampling};
    struct sampling *sampling = &session.sampling;
    if (!arguments_count(arguments, "--frequency", 1, MOST_FREQUENCY, &sampling->frequency,
                         error) ||
        !arguments_count(arguments, "--stack-bytes", 8, MOST_STACK_BYTES, &sampling->stack_bytes,
                         error))
        return STATUS_ERROR;
    return record_watched(arguments, &(struct watcher){start, finish, &session}, error);
}

const struct command command_hotspots = {
    .name = "hotspots",
    .summary = "Show where a program spends its CPU time, by function, line and call stack",
    .usage =
        "[options] FILE.c|FILE.cpp|FILE.cu|FILE.hip ... [-- ARGS]\n[options] -- PROGRAM [ARGS]",
    .operands = OPERANDS_PROGRAM,
    .options = {options, target_options},
    .run = hotspots,
};
