#include "cli/opt_task.h"

#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "cli/ir_batch.h"
#include "cli/output.h"
#include "toolchain/language.h"
#include "toolchain/tools.h"

bool opt_task_is_for_clang(const struct opt_task *task) {
    enum language language = language_from_ending(task->file);
    return language == LANGUAGE_C || language == LANGUAGE_CXX;
}

bool opt_task_clang(struct opt_task *task, const char *const *flags, struct words *command,
                    struct error *error) {
    if (access(task->file, R_OK) != 0) return FAIL_ERRNO(error, "cannot read %s", task->file);
    const char *cflags = arguments_value(task->arguments, "--cflags");
    WORDS_ADD(command, task->clang, task->level);
    if (!policy_flags_for_clang(&task->request, command, error) ||
        !words_split(command, cflags ? cflags : "", "", error))
        return false;
    for (const struct given_option *given = task->arguments->given; given->name; given++)
        if (strcmp(given->name, "-I") == 0 || strcmp(given->name, "-D") == 0)
            WORDS_ADD(command, given->name, given->value);
    words_add_list(command, flags);
    WORDS_ADD(command, "--", task->file);
    return true;
}

bool opt_task_tool(struct opt_task *task, const char *name, struct words *command,
                   struct error *error) {
    const char *tool = tools_find_beside(task->arena, task->clang, name, error);
    if (tool) words_add(command, tool);
    return tool && policy_flags_for_opt(&task->request, command, error);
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
bool opt_task_fetch_ir(struct opt_task *task, struct error *error) {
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
                                               task->level, cflags ? cflags : "")};
    if (!next->value) return FAIL_NO_MEMORY(error);

    struct intake intake = {{.context = &intake, .work = check_ir, .take = keep_ir}, task->ir};
    struct given_option *typed = arguments->given;
    arguments->given = given;
    bool fetched = ir_batch_prepare(&intake.batch, arguments, error) &&
                   ir_batch_run(&intake.batch, arguments, error);
    arguments->given = typed;
    return fetched && (!intake.batch.failure_count || FAIL(error, "nothing was optimised"));
}

bool opt_task_run(const struct opt_task *task, const struct words *command, struct error *error) {
    if (command->failed) return FAIL_NO_MEMORY(error);
    struct text diagnostics = {0};
    struct child_result result;
    progress("Trying candidates");
    bool done =
        child_run(&(struct child_options){.arguments = command->items, .errors = &diagnostics},
                  &result, error);
    progress(NULL);
    if (done && result.status != 0)
        done = FAIL(error, "cannot optimise %s:\n%s", task->file, text_string(&diagnostics));
    if (done && diagnostics.length) complain("clang says:\n%s", diagnostics.bytes);
    text_free(&diagnostics);
    return done;
}
