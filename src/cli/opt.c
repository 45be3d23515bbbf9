// `kernhone opt`: the search runs in the plugin, inside clang for C and C++, so that it is measured
// against exactly what clang gives, and inside opt for IR and device code.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/ir_batch.h"
#include "cli/opt_text.h"
#include "cli/output.h"
#include "cli/policy_flags.h"
#include "learn/phases/actions.h"
#include "report/json.h"
#include "toolchain/language.h"
#include "toolchain/tools.h"

static const struct option options[] = {
    {.name = "--goal", .value = "GOAL", .help = "size (the default), balanced or speed"},
    {.name = "--budget", .value = "N", .help = "candidates to try, besides the plain one (15)"},
    {.name = "--model", .value = "RUNNER", .help = "a policy of your own, or random[:SEED]"},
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
static const char *const goals[] = {GOAL_NAMES, NULL};
static const char *const endings[] = {".o", ".s", ".ptx", ".ll", ".bc"};

struct task {
    struct arguments *arguments;
    struct arena *arena;
    const char *file, *clang;
    int goal;
    struct policy_request request;
    const char *folder, *report, *code, *ir; // a temporary one, and files in it
};

static const char *level_flag(const struct task *task) {
    return task->goal == GOAL_SPEED ? "-O3" : "-Oz";
}

static bool check_destination(struct task *task, const char **ending, struct error *error) {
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

static bool prepare(struct task *task, struct error *error) {
    struct arguments *arguments = task->arguments;
    struct arena *arena = task->arena;
    struct words *settings = &task->request.options;
    uint64_t budget = UINT64_MAX;
    const char *ending, *model = arguments_value(arguments, "--model");
    if (arguments->word_count != 1)
        return FAIL_USAGE(error, "opt takes one file: IR, bitcode, C, C++, CUDA or HIP");
    task->file = arguments->words[0];
    if (!arguments_choice(arguments, "--goal", goals, &task->goal, error) ||
        !arguments_count(arguments, "--budget", 0, LARGEST_BUDGET, &budget, error) ||
        !check_destination(task, &ending, error))
        return false;
    struct compiler compiler;
    if (!tools_find_compiler(arena, arguments_value(arguments, "--compiler"), VENDOR_NVIDIA, true,
                             &compiler, error))
        return false;
    task->clang = compiler.path;

    const char *temporary = getenv("TMPDIR");
    char *folder =
        path_join(arena, temporary && *temporary ? temporary : "/tmp", "kernhone-XXXXXX");
    if (!folder || !mkdtemp(folder)) return FAIL_ERRNO(error, "cannot make a temporary folder");
    task->folder = folder;
    task->report = path_join(arena, folder, "report.json");
    task->code = arena_format(arena, "%s/code%s", folder, ending);
    task->ir = path_join(arena, folder, "input");
    if (!task->report || !task->code || !task->ir) return FAIL_NO_MEMORY(error);

    words_add(&task->request.policies, "phases");
    WORDS_ADD(settings, arena_format(arena, "-kernhone-goal=%s", goals[task->goal]),
              arena_format(arena, "-kernhone-report=%s", task->report),
              arena_format(arena, "-kernhone-output=%s", task->code));
    if (budget != UINT64_MAX)
        words_add(settings, arena_format(arena, "-kernhone-budget=%u", (unsigned)budget));
    if (model) words_add(settings, arena_format(arena, "-kernhone-model=phases=%s", model));
    return true;
}

static bool clang_command(struct task *task, struct words *command, struct error *error) {
    if (access(task->file, R_OK) != 0) return FAIL_ERRNO(error, "cannot read %s", task->file);
    const char *cflags = arguments_value(task->arguments, "--cflags");
    WORDS_ADD(command, task->clang, level_flag(task));
    if (!policy_flags_for_clang(&task->request, command, error) ||
        !words_split(command, cflags ? cflags : "", "", error))
        return false;
    for (const struct given_option *given = task->arguments->given; given->name; given++)
        if (strcmp(given->name, "-I") == 0 || strcmp(given->name, "-D") == 0)
            WORDS_ADD(command, given->name, given->value);
    WORDS_ADD(command, "-c", "-o", task->ir, "--", task->file);
    return true;
}

struct intake {
    struct ir_batch batch;
    const char *path;
};

// The embedding library explains a bad file better than opt does, and takes a byte-order mark. This
// process is about to end, and frees nothing.
static bool check_ir(void *context, const char *path, const struct text *ir, FILE *result,
                     struct error *error) {
    const struct embed_library *library = ((const struct intake *)context)->batch.library;
    struct kernhone_error fault;
    struct kernhone_vocabulary *vocabulary = library->open_vocabulary(NULL, &fault);
    if (!vocabulary) return FAIL(error, "%s", fault.message);
    struct kernhone_embed_options quickest = {.size = sizeof quickest,
                                              .mode = KERNHONE_MODE_SYMBOLIC};
    if (!library->embed(vocabulary, path, ir, &quickest, false, &fault))
        return FAIL(error, "%s", fault.message);
    const char *start = past_byte_order_mark(ir->bytes);
    if (!starts_with(start, "BC\xc0\xde") && !starts_with(start, "\xde\xc0\x17\x0b")) {
        // Text that names no source would take the temporary file's name, and so differ every time.
        fputs("source_filename = \"", result);
        for (const char *at = path; *at; at++) fprintf(result, "\\%02x", (unsigned char)*at);
        fputs("\" ", result);
    }
    fwrite(start, 1, ir->length - (size_t)(start - ir->bytes), result);
    return true;
}

static bool keep_ir(void *context, const void *ir, size_t size, struct error *error) {
    return file_replace(((const struct intake *)context)->path, ir, size, error);
}

// The batch takes its flags for clang from the command line, so it gets one that was made for it.
static bool fetch_ir(struct task *task, struct error *error) {
    struct arguments *arguments = task->arguments;
    const char *cflags = arguments_value(arguments, "--cflags");
    size_t count = 0;
    while (arguments->given[count].name) count++;
    struct given_option *given = ARENA_NEW(task->arena, struct given_option, count + 2),
                        *next = given;
    if (!given) return FAIL_NO_MEMORY(error);
    for (size_t at = 0; at < count; at++)
        if (strcmp(arguments->given[at].name, "-o") != 0) *next++ = arguments->given[at];
    *next = (struct given_option){"--cflags",
                                  arena_format(task->arena, "%s -Xclang -disable-llvm-passes %s",
                                               level_flag(task), cflags ? cflags : "")};
    if (!next->value) return FAIL_NO_MEMORY(error);

    struct intake intake = {{.context = &intake, .work = check_ir, .take = keep_ir}, task->ir};
    struct given_option *typed = arguments->given;
    arguments->given = given;
    bool fetched = ir_batch_prepare(&intake.batch, arguments, error) &&
                   ir_batch_run(&intake.batch, arguments, error);
    arguments->given = typed;
    return fetched && (!intake.batch.failure_count || FAIL(error, "nothing was optimised"));
}

static bool opt_command(struct task *task, struct words *command, struct error *error) {
    const char *opt = tools_find_beside(task->arena, task->clang, "opt", error);
    if (!opt || !fetch_ir(task, error)) return false;
    WORDS_ADD(command, opt, "-passes=kernhone-phases", "-disable-output", task->ir);
    return policy_flags_for_opt(&task->request, command, error);
}

static json_t *search(struct task *task, struct error *error) {
    enum language language = language_from_ending(task->file);
    bool is_for_host = language == LANGUAGE_C || language == LANGUAGE_CXX;
    struct words command = {.arena = task->arena};
    if (!(is_for_host ? clang_command : opt_command)(task, &command, error)) return NULL;
    struct text diagnostics = {0};
    struct child_result result;
    progress("Trying candidates");
    bool ran =
        (!command.failed || FAIL_NO_MEMORY(error)) &&
        child_run(&(struct child_options){.arguments = command.items, .errors = &diagnostics},
                  &result, error);
    progress(NULL);
    json_t *document = NULL;
    if (ran && result.status != 0)
        error_set(error, "cannot optimise %s:\n%s", task->file, text_string(&diagnostics));
    else if (ran && !(document = json_load_file(task->report, 0, NULL)))
        error_set(error,
                  "with those flags clang leaves nothing to optimise. The search needs -O1 or "
                  "more and ELF objects, without -flto or -gsplit-dwarf");
    if (document && diagnostics.length) complain("clang says:\n%s", diagnostics.bytes);
    if (document) document_put_text(document, "file", task->file);
    text_free(&diagnostics);
    return document;
}

static bool optimise(struct task *task, struct error *error) {
    struct output output;
    if (!output_prepare(&output, task->arguments, formats, error) || !prepare(task, error))
        return false;
    json_t *document = search(task, error);
    const char *destination = arguments_value(task->arguments, "-o");
    bool done = document && (!destination || file_copy(task->code, destination, error)) &&
                output_begin(&output, error);
    if (done) {
        (output_is(&output, "json") ? report_json : opt_text)(output.file, document);
        done = output_end(&output, error);
    }
    json_decref(document);
    return done;
}

static int run(struct arguments *arguments, struct error *error) {
    struct arena *arena = &arguments->arena;
    struct task task = {.arguments = arguments,
                        .arena = arena,
                        .request = {.policies = {.arena = arena}, .options = {.arena = arena}}};
    bool done = optimise(&task, error);
    if (task.folder) folder_remove(task.folder);
    return done ? 0 : STATUS_ERROR;
}

const struct command command_opt = {
    .name = "opt",
    .summary = "Optimise one file with a learned order of passes, and explain the choice",
    .usage = "[options] FILE",
    .operands = OPERANDS_WORDS,
    .options = {options},
    .run = run,
};
