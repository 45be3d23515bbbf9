// `kernhone opt`: its command line, its files, and the search for an order of passes.
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/opt_task.h"
#include "cli/opt_text.h"
#include "cli/output.h"
#include "learn/phases/actions.h"
#include "report/json.h"
#include "toolchain/tools.h"

static const struct option options[] = {
    {.name = "--policy",
     .value = "LIST",
     .help = "phases (the default), or loops, regalloc or both, on top of -O3",
     .repeats = true},
    {.name = "--goal", .value = "GOAL", .help = "size (the default), balanced or speed"},
    {.name = "--budget", .value = "N", .help = "candidates to try, besides the plain one (15)"},
    {.name = "--model",
     .value = "[POLICY=]RUNNER",
     .help = "a model of your own, or random[:SEED]",
     .repeats = true},
    {.name = "-o", .value = "FILE", .help = "write the result: .o, .s, .ptx, .ll or .bc"},
    {.name = "--format", .value = "NAME", .help = "of the report: text or json"},
    OUTPUT_OPTION,
    {.name = "--cflags",
     .value = "FLAGS",
     .help = "for clang, such as --target=thumbv7m-none-eabi"},
    {.name = "-I", .value = "FOLDER", .help = "search it for headers", .repeats = true},
    {.name = "-D", .value = "NAME[=VALUE]", .help = "define a macro", .repeats = true},
    {.name = "--arch", .value = "NAME", .help = "the GPU that CUDA and HIP are compiled for"},
    {.name = "--compiler", .value = "PATH", .help = "the clang that compiles sources"},
    {0},
};

static const char *const formats[] = {"text", "json", NULL};
static const char *const policies[] = {POLICY_NAMES};
static const char *const goals[] = {GOAL_NAMES, NULL};
static const char *const endings[] = {".o", ".s", ".ptx", ".ll", ".bc"};

static bool check_destination(struct opt_task *task, const char **ending, struct error *error) {
    const char *path = arguments_value(task->arguments, "-o");
    const char *report = arguments_value(task->arguments, "--output");
    *ending = ".o";
    if (!path) return true;
    if (report && strcmp(path, report) == 0)
        return FAIL_USAGE(error, "-o is for the code and --output for the report: name two files");
    for (size_t at = 0; at < COUNT_OF(endings); at++)
        if (ends_with(path, *ending = endings[at]))
            return output_check_target(task->arguments, "-o", error);
    return FAIL_USAGE(error, "-o needs a name that ends in .o, .s, .ptx, .ll or .bc, not '%s'",
                      path);
}

static bool orders_passes(const struct opt_task *task) {
    return words_contain(&task->request.policies, "phases");
}

static bool read_policies(struct opt_task *task, struct error *error) {
    struct words named = {.arena = task->arena}, *chosen = &task->request.policies;
    for (const struct given_option *given = task->arguments->given; given->name; given++)
        if (strcmp(given->name, "--policy") == 0 && !words_split(&named, given->value, ",", error))
            return false;
    if (!arguments_value(task->arguments, "--policy")) words_add(&named, "phases");
    for (size_t at = 0; at < COUNT_OF(policies); at++)
        if (words_contain(&named, policies[at])) words_add(chosen, policies[at]);
    ARRAY_EACH (name, &named)
        if (!words_contain(chosen, *name))
            return FAIL_USAGE(error, "--policy takes phases, loops or regalloc, not '%s'", *name);
    if (!chosen->count) return FAIL_USAGE(error, "--policy takes phases, loops or regalloc");
    return !orders_passes(task) || chosen->count == 1 ||
           FAIL_USAGE(error, "phases has a report of its own: ask for it alone");
}

static bool add_model(struct opt_task *task, const char *model, struct error *error) {
    const struct words *chosen = &task->request.policies;
    const char *policy = policy_flags_named(model);
    if (policy && !words_contain(chosen, policy))
        return FAIL_USAGE(error, "--model is for %s, which --policy does not name", policy);
    if (!policy && chosen->count > 1 && strcmp(model, "random") != 0 &&
        !starts_with(model, "random:"))
        return FAIL_USAGE(error, "say whose model it is: --model loops=%s, or regalloc=", model);
    ARRAY_EACH (name, chosen)
        if (!policy || strcmp(policy, *name) == 0)
            words_add(&task->request.options,
                      arena_format(task->arena, "-kernhone-model=%s=%s", *name,
                                   policy ? model + strlen(policy) + 1 : model));
    return true;
}

static bool read_settings(struct opt_task *task, struct error *error) {
    struct arguments *arguments = task->arguments;
    struct words *settings = &task->request.options;
    uint64_t budget = UINT64_MAX;
    int goal = orders_passes(task) ? GOAL_SIZE : GOAL_SPEED;
    if (!arguments_choice(arguments, "--goal", goals, &goal, error) ||
        !arguments_count(arguments, "--budget", 0, LARGEST_BUDGET, &budget, error))
        return false;
    if (!orders_passes(task) && goal != GOAL_SPEED)
        return FAIL_USAGE(error, "the goal of loops and regalloc is speed, not %s", goals[goal]);
    task->level = goal == GOAL_SPEED ? "-O3" : "-Oz";
    words_add(settings, arena_format(task->arena, "-kernhone-goal=%s", goals[goal]));
    if (budget != UINT64_MAX)
        words_add(settings, arena_format(task->arena, "-kernhone-budget=%u", (unsigned)budget));
    for (const struct given_option *given = arguments->given; given->name; given++)
        if (strcmp(given->name, "--model") == 0 && !add_model(task, given->value, error))
            return false;
    return true;
}

static bool prepare(struct opt_task *task, struct error *error) {
    struct arguments *arguments = task->arguments;
    struct arena *arena = task->arena;
    const char *ending;
    if (arguments->word_count != 1)
        return FAIL_USAGE(error, "opt takes one file: IR, bitcode, C, C++, CUDA or HIP");
    task->file = arguments->words[0];
    if (!read_policies(task, error) || !read_settings(task, error) ||
        !check_destination(task, &ending, error))
        return false;
    struct compiler compiler;
    if (!tools_find_compiler(arena, arguments_value(arguments, "--compiler"), VENDOR_NVIDIA, true,
                             &compiler, error))
        return false;
    task->clang = compiler.path;

    char *folder = folder_make_temporary(arena, error);
    if (!folder) return false;
    task->folder = folder;
    task->report = path_join(arena, folder, "report.json");
    task->code = arena_format(arena, "%s/code%s", folder, ending);
    task->ir = path_join(arena, folder, "input");
    return (task->report && task->code && task->ir) || FAIL_NO_MEMORY(error);
}

static bool search_command(struct opt_task *task, struct words *command, struct error *error) {
    WORDS_ADD(&task->request.options,
              arena_format(task->arena, "-kernhone-report=%s", task->report),
              arena_format(task->arena, "-kernhone-output=%s", task->code));
    if (opt_task_is_for_clang(task))
        return opt_task_clang(task, (const char *[]){"-c", "-o", task->ir, NULL}, command, error);
    if (!opt_task_tool(task, "opt", command, error)) return false;
    WORDS_ADD(command, "-passes=kernhone-phases", "-disable-output", task->ir);
    return opt_task_fetch_ir(task, error);
}

static json_t *search(struct opt_task *task, struct error *error) {
    struct words command = {.arena = task->arena};
    if (!search_command(task, &command, error) || !opt_task_run(task, &command, error)) return NULL;
    json_t *document = json_load_file(task->report, 0, NULL);
    if (document)
        document_put_text(document, "file", task->file);
    else
        error_set(error,
                  "with those flags clang leaves nothing to optimise. The search needs -O1 or "
                  "more and ELF objects, without -flto or -gsplit-dwarf");
    return document;
}

static bool optimise(struct opt_task *task, struct error *error) {
    struct output output;
    if (!output_prepare(&output, task->arguments, formats, error) || !prepare(task, error))
        return false;
    json_t *document = (orders_passes(task) ? search : opt_decide)(task, error);
    const char *destination = arguments_value(task->arguments, "-o");
    bool done = document && (!destination || file_copy(task->code, destination, error)) &&
                output_begin(&output, error);
    if (done) {
        if (output_is(&output, "json"))
            report_json(output.file, document);
        else
            (orders_passes(task) ? opt_text : opt_decisions_text)(output.file, document);
        done = output_end(&output, error);
    }
    json_decref(document);
    return done;
}

static int run(struct arguments *arguments, struct error *error) {
    struct arena *arena = &arguments->arena;
    struct opt_task task = {.arguments = arguments,
                            .arena = arena,
                            .request = {.policies = {.arena = arena}, .options = {.arena = arena}}};
    bool done = optimise(&task, error);
    if (task.folder) folder_remove(task.folder);
    return done ? 0 : STATUS_ERROR;
}

const struct command command_opt = {
    .name = "opt",
    .summary = "Optimise one file with learned policies, and explain their choices",
    .usage = "[options] FILE",
    .operands = OPERANDS_WORDS,
    .options = {options},
    .run = run,
};
