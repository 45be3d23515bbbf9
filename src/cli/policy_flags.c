#include "cli/policy_flags.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/install.h"
#include "learn/phases/actions.h"

#define PREFIX "-fkernhone-"

enum { DEEPEST_RESPONSE_FILE = 8, LARGEST_RESPONSE_FILE = 64 << 20 };

static bool is_budget(const char *value) {
    size_t digits = strspn(value, "0123456789");
    return digits && digits < 9 && !value[digits] && strtol(value, NULL, 10) <= LARGEST_BUDGET;
}

static bool is_goal(const char *value) {
    static const char *const goals[] = {GOAL_NAMES};
    for (size_t at = 0; at < COUNT_OF(goals); at++)
        if (strcmp(value, goals[at]) == 0) return true;
    return false;
}

const char *policy_flags_named(const char *model) {
    static const char *const policies[] = {POLICY_NAMES};
    for (size_t at = 0; at < COUNT_OF(policies); at++)
        if (starts_with(model, policies[at]) && model[strlen(policies[at])] == '=')
            return policies[at];
    return NULL;
}

static bool is_model(const char *value) {
    const char *policy = policy_flags_named(value);
    return policy && value[strlen(policy) + 1];
}

static const struct {
    const char *name, *takes;
    bool (*is_valid)(const char *value);
} flags[] = {
    {"budget=", "a count from 0 to 10000", is_budget},
    {"goal=", "size, balanced or speed", is_goal},
    {"model=", "POLICY=RUNNER, such as phases=onnx:mine.onnx", is_model},
};

bool policy_flags_take(struct policy_request *request, const char *word, bool *taken,
                       struct error *error) {
    *taken = false;
    if (!starts_with(word, PREFIX)) return true;
    const char *flag = word + strlen(PREFIX);
    for (size_t at = 0; at < COUNT_OF(flags); at++) {
        if (!starts_with(flag, flags[at].name)) continue;
        const char *value = flag + strlen(flags[at].name);
        if (!flags[at].is_valid(value))
            return FAIL_USAGE(error, PREFIX "%s takes %s, not '%s'", flags[at].name,
                              flags[at].takes, value);
        // In decimal: LLVM would read a leading zero as octal.
        words_add(&request->options,
                  flags[at].is_valid == is_budget
                      ? arena_format(request->options.arena, "-kernhone-budget=%ld",
                                     strtol(value, NULL, 10))
                      : arena_format(request->options.arena, "-kernhone-%s", flag));
        *taken = true;
    }
    return true;
}

static const char *last_level(const struct words *arguments, int depth, const char *level) {
    bool is_value = false;
    ARRAY_EACH (word, arguments) {
        if (!is_value && starts_with(*word, "-O") && !starts_with(*word, "-ObjC")) level = *word;
        is_value = starts_with(*word, "-X") || strcmp(*word, "-mllvm") == 0;
        if (**word != '@' || depth == DEEPEST_RESPONSE_FILE) continue;
        // Clang has the last word on a file that cannot be read, and a pipe can be read only once.
        struct stat status;
        struct text contents = {0};
        struct words inner = {.arena = arguments->arena};
        struct error ignored;
        if (stat(*word + 1, &status) == 0 && S_ISREG(status.st_mode) &&
            file_read(*word + 1, LARGEST_RESPONSE_FILE, &contents, &ignored) &&
            words_split(&inner, past_byte_order_mark(text_string(&contents)), "", &ignored))
            level = last_level(&inner, depth + 1, level);
        text_free(&contents);
    }
    return level;
}

const char *policy_flags_level(const struct words *arguments) {
    return last_level(arguments, 0, NULL);
}

static const char *find_plugin(struct arena *arena, struct error *error) {
    const char *path = install_library_path(arena, "libkernhone-plugin.so", error);
    if (!path || file_exists(path)) return path;
    error_set(error, "this Kernhone was built without LLVM, which the learned optimisations need. "
                     "Install LLVM 22 (llvm-22-dev), and build it again");
    return NULL;
}

static struct words all_options(const struct policy_request *request) {
    struct words options = {.arena = request->options.arena};
    ARRAY_EACH (policy, &request->policies)
        words_add(&options, arena_format(options.arena, "-kernhone-policies=%s", *policy));
    words_append(&options, &request->options);
    return options;
}

// Through -Xclang the options reach only the compiler proper: the assembler and the linker do not
// load the plugin, and would refuse them.
bool policy_flags_for_clang(const struct policy_request *request, struct words *command,
                            struct error *error) {
    const char *plugin = find_plugin(command->arena, error);
    if (!plugin) return false;
    struct words options = all_options(request);
    WORDS_ADD(command, "--start-no-unused-arguments", "-Xclang",
              arena_format(command->arena, "-fpass-plugin=%s", plugin));
    ARRAY_EACH (option, &options) WORDS_ADD(command, "-Xclang", "-mllvm", "-Xclang", *option);
    words_add(command, "--end-no-unused-arguments");
    return (!options.failed && !command->failed) || FAIL_NO_MEMORY(error);
}

bool policy_flags_for_opt(const struct policy_request *request, struct words *command,
                          struct error *error) {
    const char *plugin = find_plugin(command->arena, error);
    if (!plugin) return false;
    struct words options = all_options(request);
    words_add(command, arena_format(command->arena, "-load-pass-plugin=%s", plugin));
    words_append(command, &options);
    return (!options.failed && !command->failed) || FAIL_NO_MEMORY(error);
}
