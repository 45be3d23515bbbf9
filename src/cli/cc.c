// `kernhone cc`: clang, with the features that -fkernhone= names. A feature is one row, whose
// function adds to the compilation. With none, this process becomes clang.
#include <string.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/policy_flags.h"
#include "toolchain/driver.h"
#include "toolchain/tools.h"

#define FEATURE_FLAG "-fkernhone="

struct compilation {
    struct job job;
    struct words arguments; // the user's, less Kernhone's own
    struct policy_request learned;
};

static void use_emulator(struct compilation *compilation, const char *name) {
    (void)name;
    compilation->job.for_emulator = true;
}

static void use_probes(struct compilation *compilation, const char *name) {
    (void)name;
    compilation->job.with_probes = true;
}

static void use_policy(struct compilation *compilation, const char *name) {
    words_add(&compilation->learned.policies, name);
}

static const struct feature {
    const char *name;
    void (*apply)(struct compilation *compilation, const char *name);
} features[] = {
    {"emulator", use_emulator}, {"probes", use_probes},   {"phases", use_policy},
    {"loops", use_policy},      {"regalloc", use_policy},
};

static bool choose_feature(const char *name, bool *chosen, struct error *error) {
    for (size_t at = 0; at < COUNT_OF(features); at++)
        if (strcmp(name, features[at].name) == 0) return chosen[at] = true;
    error_set_kind(error, ERROR_USAGE, FEATURE_FLAG "%s is not a feature. Choose from:", name);
    for (size_t at = 0; at < COUNT_OF(features); at++)
        error_set_kind(error, ERROR_USAGE, "%s %s", error->message, features[at].name);
    return false;
}

// -Os and -Oz ask for `phases`, and `phases` with no -O asks for -Oz.
static bool load_policies(struct compilation *compilation, struct error *error) {
    struct words *policies = &compilation->learned.policies, line = {.arena = policies->arena};
    const char *level = policy_flags_level(&compilation->arguments);
    bool has_phases = words_contain(policies, "phases");
    if (compilation->job.for_emulator || compilation->job.with_probes)
        return !policies->count ||
               FAIL_USAGE(error, FEATURE_FLAG "%s does not go with emulator or probes",
                          policies->items[0]);
    if (!has_phases && level && (strcmp(level, "-Oz") == 0 || strcmp(level, "-Os") == 0))
        words_add(policies, "phases");
    if (!policies->count) return true;
    if (has_phases && !level)
        WORDS_ADD(&line, "--start-no-unused-arguments", "-Oz", "--end-no-unused-arguments");
    if (!policy_flags_for_clang(&compilation->learned, &line, error)) return false;
    // Clang heeds -cc1 and its like only as the first argument.
    if (compilation->arguments.count && starts_with(compilation->arguments.items[0], "-cc1"))
        return true;
    words_append(&line, &compilation->arguments);
    compilation->arguments = line;
    return true;
}

// Each feature applies once, in the table's order, however the flags name them.
static bool prepare(struct compilation *compilation, const char *const *words,
                    struct error *error) {
    struct words names = {.arena = compilation->job.arena};
    for (; *words; words++) {
        bool taken;
        if (!policy_flags_take(&compilation->learned, *words, &taken, error)) return false;
        if (taken) continue;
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
        if (chosen[at]) features[at].apply(compilation, features[at].name);
    if (!load_policies(compilation, error)) return false;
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
    struct words none = {.arena = &arguments->arena};
    struct compilation compilation = {
        .job = {.arena = &arguments->arena}, .arguments = none, .learned = {none, none}};
    if (!prepare(&compilation, arguments->words, error)) return STATUS_ERROR;
    if (compilation.job.for_emulator || compilation.job.with_probes)
        return stand_in_for_vendor(&compilation, error);
    become_clang(&compilation, ends_with(arguments->program_name, "++"), error);
    return STATUS_ERROR;
}

const struct command command_cc = {
    .name = "cc",
    .summary = "Compile as clang does, but smaller or faster; or as nvcc or hipcc, to emulate",
    .usage = "[-fkernhone=emulator,probes] [compiler options] FILE ...\n"
             "[-fkernhone=phases] [-fkernhone-budget=N] [-fkernhone-goal=GOAL] [flags] FILE ...\n"
             "[-fkernhone=loops,regalloc] [-fkernhone-model=POLICY=RUNNER] [flags] FILE ...",
    .operands = OPERANDS_RAW,
    .run = run,
};
