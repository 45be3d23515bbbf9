// `kernhone build`: what every command does with sources, with the compiler's messages as data. It
// builds in a folder of its own, so a failure leaves the old program, and nvcc, which pastes paths
// into shell commands, never sees the name that the user chose.
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/show.h"
#include "cli/target.h"
#include "collect/gpus.h"
#include "toolchain/diagnostics.h"
#include "toolchain/toolchain.h"

static const struct option options[] = {
    {"-o", "FILE", "keep the result; without it, the sources are only checked", false},
    {"-c", NULL, "compile one source to an object, so that it needs no main", false},
    {0},
};

// Unlike a command that runs the program, this one can build for a GPU that is not here.
static bool choose_chip(struct build_request *request, struct arguments *arguments,
                        struct error *error) {
    static const char *const devices[] = {"auto", "gpu", "emulator", NULL};
    int device = DEVICE_AUTO;
    enum vendor vendor;
    if (!arguments_choice(arguments, "--device", devices, &device, error) ||
        !toolchain_vendor(request->sources, &vendor, error))
        return false;
    const char *name = arguments_value(arguments, "--arch");
    if (name && (!arch_find(name) || arch_find(name)->vendor != vendor))
        return FAIL_USAGE(error, "--arch: there is no chip %s for %s. kernhone devices lists them",
                          name, vendor == VENDOR_AMD ? "HIP" : "CUDA");
    struct gpus gpus = {0};
    if (device != DEVICE_EMULATOR) gpus_find(vendor, &gpus);
    if (!name && gpus.count && arch_find(gpus.items[0].arch))
        name = arena_string(&arguments->arena, gpus.items[0].arch);
    request->for_emulator = device != DEVICE_GPU && !gpus.count;
    request->arch_name = name ?: arch_default(vendor)->name;
    return true;
}

static bool read_request(struct build_request *request, struct arguments *arguments,
                         struct error *error) {
    *request = (struct build_request){.sources = arguments->words,
                                      .compiler = arguments_value(arguments, "--compiler"),
                                      .object_only = arguments_value(arguments, "-c")};
    if (!arguments->word_count) return FAIL_USAGE(error, "name a CUDA or HIP source to build");
    if (request->object_only && arguments->word_count > 1)
        return FAIL_USAGE(error, "-c compiles one source, but got %zu", arguments->word_count);
    for (const char **word = arguments->words; *word; word++)
        if (!toolchain_is_source(*word))
            return FAIL_USAGE(error, "%s is not a source file, by its ending", *word);
    return output_check_target(arguments, "-o", error) && choose_chip(request, arguments, error) &&
           (target_gather_flags(arguments, request) || FAIL_NO_MEMORY(error));
}

static bool deliver(const char *built, const char *file, struct error *error) {
    struct stat status;
    if (!file_copy(built, file, error)) return false;
    return (stat(built, &status) == 0 && chmod(file, status.st_mode & 0777) == 0) ||
           FAIL_ERRNO(error, "cannot set the mode of %s", file);
}

// NULL if the compiler never had its say.
static json_t *build(const struct build_request *request, const char *file, struct arena *arena,
                     struct error *error) {
    struct build_result result;
    struct text log = {0};
    progress("building...");
    bool built = toolchain_build(request, arena, &result, &log, error);
    progress(NULL);
    json_t *document = NULL;
    if (built ? !file || deliver(result.program, file, error) : log.length != 0) {
        document = document_new("build");
        document_put(document, "built", json_boolean(built));
        document_put_text(document, "reason", built ? NULL : error->message);
        document_put_text(document, "file", built ? file : NULL);
        document_put_text(document, "device", request->for_emulator ? "emulator" : "gpu");
        document_put_text(document, "arch", request->arch_name);
        document_put_text(document, "build_line", result.build_line);
        document_put(document, "diagnostics", diagnostics_parse(text_string(&log)));
        document_put_text(document, "log", text_string(&log));
    }
    text_free(&log);
    return document;
}

static int run(struct arguments *arguments, struct error *error) {
    struct arena *arena = &arguments->arena;
    struct output output;
    struct build_request request;
    if (!output_prepare(&output, arguments, text_or_json, error) ||
        !read_request(&request, arguments, error))
        return STATUS_ERROR;
    char *folder = folder_make_temporary(arena, error);
    if (!folder) return STATUS_ERROR;
    request.output = path_join(arena, folder, "built");
    json_t *document = request.output || FAIL_NO_MEMORY(error)
                           ? build(&request, arguments_value(arguments, "-o"), arena, error)
                           : NULL;
    folder_remove(folder);
    int status = !document || !show_document(&output, &build_view, document, true, error)
                     ? STATUS_ERROR
                 : document_get_flag(document, "built") ? 0
                                                        : STATUS_FINDINGS;
    json_decref(document);
    return status;
}

const struct command command_build = {
    .name = "build",
    .summary = "Build CUDA or HIP sources as the other commands do, and list the errors",
    .usage = "[options] FILE.cu|FILE.hip ...",
    .operands = OPERANDS_WORDS,
    .options = {options, target_options, text_or_json_options},
    .run = run,
};
