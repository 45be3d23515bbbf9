// `kernhone cc`: clang, with the features that -fkernhone= names. A feature is one row, whose
// function adds to the compilation. With none, this process becomes clang.
#include <string.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "toolchain/driver.h"
#include "toolchain/tools.h"

#define FEATURE_FLAG "-fkernhone="

struct compilation {
    struct job job;
    struct words arguments; // the user's, less Kernhone's own
};

static bool use_emulator(struct compilation *compilation, struct error *error) {
    (void)error;
    compilation->job.for_emulator = true;
    return true;
}

static const struct feature {
    const char *name;
    bool (*apply)(struct compilation *compilation, struct error *error);
} features[] = {
    {"emulator", use_emulator},
};

static bool choose_feature(const char *name, bool *chosen, struct error *error) {
    for (size_t at = 0; at < COUNT_OF(features); at++)
        if (strcmp(name, features[at].name) == 0) return chosen[at] = true;
    error_set_kind(error, ERROR_USAGE, FEATURE_FLAG "%s is not a feature. Choose from:", name);
    for (size_t at = 0; at < COUNT_OF(features); at++)
        error_set_kind(error, ERROR_USAGE, "%s %s", error->message, features[at].name);
    return false;
}

// Each feature applies once, in the table's order, however the flags name them.
static bool prepare(struct compilation *compilation, const char *const *words,
                    struct error *error) {
    struct words names = {.arena = compilation->job.arena};
    for (; *words; words++) {
        if (!starts_with(*words, FEATURE_FLAG))
            words_add(&compilation->arguments, *words);
        else if (!words_split(&names, *words + strlen(FEATURE_FLAG), ",", error))
            return false;
    }
    bool chosen[COUNT_OF(features)] = {0};
    ARRAY_EACH (name, &names)
        if (!choose_feature(*name, chosen, error)) return false;
    if (!(compilation->job.compiler = tools_find_clang(compilation->job.arena, error)))
        return false;
    for (size_t at = 0; at < COUNT_OF(features); at++)
        if (chosen[at] && !features[at].apply(compilation, error)) return false;
    return !compilation->arguments.failed || FAIL_NO_MEMORY(error);
}

// Returns only if it cannot.
static void become_clang(const struct compilation *compilation, bool for_cxx, struct error *error) {
    struct words command = {.arena = compilation->job.arena};
    words_add(&command, compilation->job.compiler);
    if (for_cxx) words_add(&command, "--driver-mode=g++");
    words_append(&command, &compilation->arguments);
    if (!command.failed) execv(command.items[0], (char *const *)command.items);
    error_set_errno(error, "cannot run %s", compilation->job.compiler);
}

static int stand_in_for_vendor(struct compilation *compilation, struct error *error) {
    struct job *job = &compilation->job;
    struct invocation invocation;
    if (!invocation_parse(job->arena, compilation->arguments.items, NULL, &invocation, error))
        return STATUS_ERROR;
    if (driver_run(job, &invocation, error)) return 0;
    if (!job->status) return STATUS_ERROR;
    if (job->has_advice) complain("%s", error->message);
    return job->status;
}

static int run(struct arguments *arguments, struct error *error) {
    struct compilation compilation = {.job = {.arena = &arguments->arena},
                                      .arguments = {.arena = &arguments->arena}};
    if (!prepare(&compilation, arguments->words, error)) return STATUS_ERROR;
    if (compilation.job.for_emulator) return stand_in_for_vendor(&compilation, error);
    become_clang(&compilation, ends_with(arguments->program_name, "++"), error);
    return STATUS_ERROR;
}

const struct command command_cc = {
    .name = "cc",
    .summary = "Compile as clang does; with -fkernhone=emulator, as nvcc or hipcc for the emulator",
    .usage = "[-fkernhone=emulator] [compiler options] FILE ...",
    .operands = OPERANDS_RAW,
    .run = run,
};
