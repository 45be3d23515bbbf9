#include "cli/target.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/path.h"
#include "cli/rocprof.h"
#include "collect/gpus.h"
#include "toolchain/toolchain.h"

const struct option target_options[] = {
    {"--device", "KIND", "auto (a GPU of the source's vendor, else the emulator), gpu or emulator",
     false},
    {"--arch", "NAME", "the chip to emulate or build for; kernhone devices lists them", false},
    {"--compiler", "PATH", "by default nvcc or hipcc for a GPU, and clang for the emulator", false},
    {"--cflags", "FLAGS", "more flags for the compiler, quoted as for a shell", true},
    {"-I", "FOLDER", "search this folder for headers", true},
    {"-D", "NAME[=VALUE]", "define a macro", true},
    {0},
};

static const char *const vendor_names[] = {[VENDOR_NVIDIA] = "NVIDIA", [VENDOR_AMD] = "AMD"};

static size_t count_words(const char *const *words) {
    size_t count = 0;
    while (words && words[count]) count++;
    return count;
}

static const char *describe(struct arena *arena, const char *const *sources,
                            const char *const *rest) {
    struct text text = {0};
    text_add_command(&text, sources);
    if (*sources && count_words(rest)) text_add(&text, " -- ");
    struct text tail = {0};
    if (rest) text_add_command(&tail, rest);
    const char *description = arena_format(arena, "%s%s", text_string(&text), text_string(&tail));
    text_free(&text);
    text_free(&tail);
    return description;
}

static bool check_program(struct arena *arena, const char *program, struct error *error) {
    if (path_find_program(arena, program)) return true;
    struct stat status;
    bool exists = stat(program, &status) == 0, is_path = strchr(program, '/');
    if (exists && toolchain_is_source(program))
        error_set_kind(error, ERROR_NOT_EXECUTABLE,
                       "%s is a source file, not a program: name it before --, to have it built",
                       program);
    else if (exists && is_path)
        error_set_kind(error, ERROR_NOT_EXECUTABLE, "cannot run %s: %s", program,
                       S_ISDIR(status.st_mode) ? "it is a folder" : "it is not executable");
    else if (is_path)
        error_set_kind(error, errno == EACCES ? ERROR_NOT_EXECUTABLE : ERROR_NOT_FOUND,
                       "cannot run %s: %s", program, strerror(errno));
    else
        error_set_kind(error, ERROR_NOT_FOUND, "cannot run %s: it is not in PATH%s%s", program,
                       exists ? ". Try ./" : "", exists ? program : "");
    return false;
}

static bool take_program(struct target *target, struct arguments *arguments, struct error *error) {
    static const char *const for_sources[] = {"--compiler", "--cflags", "-I", "-D"};
    for (size_t at = 0; !target->is_captured && at < COUNT_OF(for_sources); at++)
        if (arguments_value(arguments, for_sources[at]))
            return FAIL_USAGE(error, "%s is for building sources, and none were given",
                              for_sources[at]);
    target->line = arguments->rest;
    target->name = target->line[0];
    if (!check_program(&arguments->arena, target->name, error)) return false;
    return target->device != DEVICE_GPU || gpus_have_driver(VENDOR_NVIDIA) ||
           gpus_have_driver(VENDOR_AMD) || rocprof_can_serve(arguments) ||
           FAIL(error, "--device gpu: this machine has no GPU with a driver");
}

// A GPU cannot run code for a later chip, but the emulator can.
static bool can_run(const struct gpu *gpu, const struct arch *wanted) {
    const struct arch *own = arch_find(gpu->arch);
    return !wanted || !own || (gpu->vendor == VENDOR_NVIDIA ? wanted <= own : wanted == own);
}

static bool choose_device(struct target *target, enum vendor vendor, struct arguments *arguments,
                          struct error *error) {
    const struct target *peer = target->peer;
    const struct arch *peers = peer ? arch_find(peer->arch_name) : NULL;
    if (peers && peers->vendor == vendor) {
        target->arch_name = target->arch_name ?: peer->arch_name;
        if (target->device == DEVICE_AUTO) target->device = peer->device;
    }
    const struct arch *wanted = target->arch_name ? arch_find(target->arch_name) : NULL;
    if (wanted && wanted->vendor != vendor)
        return FAIL_USAGE(error, "--arch %s is a chip of %s, but %s is for %s", target->arch_name,
                          vendor_names[wanted->vendor], target->name, vendor_names[vendor]);
    struct gpus gpus = {0};
    if (target->device != DEVICE_EMULATOR) gpus_find(vendor, &gpus);
    // Where rocprofv3 does the work, it is also the one to say whether it finds a GPU.
    bool has_rocprof = vendor == VENDOR_AMD && rocprof_can_serve(arguments);
    if (target->device == DEVICE_GPU && !gpus.count && !has_rocprof)
        return FAIL(error, "--device gpu: there is no %s GPU here (%s). Try --device emulator",
                    vendor_names[vendor], gpus.why_none);
    if (target->device == DEVICE_AUTO)
        target->device = gpus.count &&
                                 (vendor == VENDOR_NVIDIA || has_rocprof || target->counts ||
                                  target->is_captured) &&
                                 can_run(gpus.items, wanted)
                             ? DEVICE_GPU
                             : DEVICE_EMULATOR;
    if (!target->arch_name)
        target->arch_name = target->device == DEVICE_GPU && gpus.count
                                ? arena_string(&arguments->arena, gpus.items[0].arch)
                                : arch_default(vendor)->name;
    return target->arch_name || FAIL_NO_MEMORY(error);
}

bool target_gather_flags(struct arguments *arguments, struct build_request *request) {
    size_t count = 0;
    while (arguments->given[count].name) count++;
    const char **flags = ARENA_NEW(&arguments->arena, const char *, count + 1);
    request->flags = flags;
    for (const struct given_option *given = arguments->given; flags && given->name; given++) {
        if (strcmp(given->name, "--cflags") == 0) {
            request->cflags = arena_format(&arguments->arena, "%s %s",
                                           request->cflags ? request->cflags : "", given->value);
            if (!request->cflags) return false;
        } else if (strcmp(given->name, "-I") == 0 || strcmp(given->name, "-D") == 0) {
            if (!(*flags++ = arena_format(&arguments->arena, "%s%s", given->name, given->value)))
                return false;
        }
    }
    return flags;
}

bool target_build(struct target *target, const struct build_request *request, struct arena *arena,
                  struct build_result *result, struct error *error) {
    struct text diagnostics = {0};
    progress("building...");
    bool built = toolchain_build(request, arena, result, &diagnostics, error);
    progress(NULL);
    fputs(text_string(&diagnostics), stderr);
    target->diagnostics = arena_string(arena, text_string(&diagnostics));
    text_free(&diagnostics);
    return built;
}

static bool build_sources(struct target *target, struct arguments *arguments, bool allows_cpu,
                          struct error *error) {
    for (const char **word = arguments->words; *word; word++)
        if (!toolchain_is_source(*word))
            return FAIL_USAGE(
                error,
                "%s is not a source file. A program, or the arguments for a source, go "
                "after --: kernhone %s %s-- %s",
                *word, arguments->command->name, word == arguments->words ? "" : "FILE.cu ", *word);
    enum vendor vendor;
    target->name = arguments->words[0];
    if (!toolchain_vendor(arguments->words, &vendor, error)) return false;
    bool for_cpu = allows_cpu && vendor != VENDOR_AMD && target->device == DEVICE_AUTO &&
                   !target->arch_name && toolchain_is_host_code(arguments->words);
    if (!for_cpu && !choose_device(target, vendor, arguments, error)) return false;
    struct build_request request = {
        .sources = arguments->words,
        .compiler = arguments_value(arguments, "--compiler"),
        .arch_name = target->arch_name,
        .for_emulator = target->device == DEVICE_EMULATOR,
        .for_cpu = for_cpu,
        .with_types = target->is_captured,
        .with_probes = (arguments_value(arguments, "--probes") && !target->is_captured) ||
                       (target->counts && vendor == VENDOR_AMD && target->device == DEVICE_GPU),
    };
    size_t count = count_words(arguments->rest);
    const char **line = ARENA_NEW(&arguments->arena, const char *, count + 2);
    if (!line || !target_gather_flags(arguments, &request)) return FAIL_NO_MEMORY(error);

    struct build_result result;
    if (!target_build(target, &request, &arguments->arena, &result, error)) return false;
    line[0] = result.program;
    for (size_t at = 0; at < count; at++) line[at + 1] = arguments->rest[at];
    target->line = line;
    target->build_line = result.build_line;
    return true;
}

bool target_prepare(struct target *target, struct arguments *arguments, bool allows_cpu,
                    struct error *error) {
    static const char *const devices[] = {"auto", "gpu", "emulator", NULL};
    int device = DEVICE_AUTO;
    if (!arguments_choice(arguments, "--device", devices, &device, error)) return false;
    *target = (struct target){
        .counts = target->counts,
        .is_captured = target->is_captured,
        .peer = target->peer,
        .device = device,
        .arch_name = arguments_value(arguments, "--arch"),
        .description = describe(&arguments->arena, arguments->words, arguments->rest),
    };
    if (target->arch_name && !arch_find(target->arch_name))
        return FAIL_USAGE(error, "--arch: there is no chip %s. kernhone devices lists them",
                          target->arch_name);
    if (arguments->word_count) return build_sources(target, arguments, allows_cpu, error);
    if (count_words(arguments->rest)) return take_program(target, arguments, error);
    const char *name = arguments->command->name;
    return FAIL_USAGE(error, "nothing to run. Try kernhone %s FILE.cu, or kernhone %s -- PROGRAM",
                      name, name);
}
