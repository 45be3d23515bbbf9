// `kernhone opt --policy loops,regalloc`: one compilation, and the decisions that it made.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/opt_task.h"
#include "toolchain/language.h"

enum { LARGEST_DECISIONS = 1 << 30 };

static bool wants_ir(const struct opt_task *task) {
    return ends_with(task->code, ".ll") || ends_with(task->code, ".bc");
}

static bool wants_text(const struct opt_task *task) {
    return ends_with(task->code, ".ll") || ends_with(task->code, ".s");
}

static bool check(const struct opt_task *task, struct error *error) {
    enum language language = language_from_ending(task->file);
    if (language == LANGUAGE_CUDA || language == LANGUAGE_HIP || ends_with(task->code, ".ptx"))
        return FAIL_USAGE(error, "loops and regalloc are for x86-64 and AArch64, not for GPUs");
    if (wants_ir(task) && words_contain(&task->request.policies, "regalloc"))
        return FAIL_USAGE(error, "IR has no registers: with regalloc, -o names a .o or .s file");
    return true;
}

static bool compile_source(struct opt_task *task, struct error *error) {
    struct words command = {.arena = task->arena};
    // Asking for remarks, of no pass, makes clang keep track of lines without changing its output.
    const char *flags[] = {"-Rpass=^$", wants_text(task) ? "-S" : "-c",       "-o",
                           task->code,  wants_ir(task) ? "-emit-llvm" : NULL, NULL};
    return opt_task_clang(task, flags, &command, error) && opt_task_run(task, &command, error);
}

static bool compile_ir(struct opt_task *task, struct error *error) {
    struct words opt = {.arena = task->arena}, llc = opt;
    const char *optimised =
        wants_ir(task) ? task->code : path_join(task->arena, task->folder, "optimised");
    if (!opt_task_tool(task, "opt", &opt, error) || !opt_task_fetch_ir(task, error)) return false;
    WORDS_ADD(&opt, task->level, task->ir, "-o", optimised);
    if (wants_text(task)) words_add(&opt, "-S");
    if (!opt_task_run(task, &opt, error)) return false;
    if (wants_ir(task)) return true;
    if (!opt_task_tool(task, "llc", &llc, error)) return false;
    WORDS_ADD(&llc, task->level, "-relocation-model=pic",
              wants_text(task) ? "-filetype=asm" : "-filetype=obj", optimised, "-o", task->code);
    return opt_task_run(task, &llc, error);
}

struct ranked {
    json_t *decision;
    double kept; // the share of the plain cost
    size_t place;
};

static int by_gain(const void *left, const void *right) {
    const struct ranked *one = left, *other = right;
    if (one->kept != other->kept) return one->kept < other->kept ? -1 : 1;
    return one->place < other->place ? -1 : 1;
}

static double share_kept(const json_t *decision) {
    double plain = document_get_real(decision, "plain_cost");
    if (!document_get_flag(decision, "changed")) return INFINITY;
    return plain > 0 ? document_get_real(decision, "chosen_cost") / plain : 1;
}

// The changes come first, by their gains.
static bool add_decisions(json_t *array, char *lines, struct error *error) {
    ARRAY(struct ranked) all = {0};
    bool done = true;
    for (char *line, *rest = lines; done && (line = strtok_r(rest, "\n", &rest));) {
        json_t *decision = json_loads(line, 0, NULL);
        done = decision &&
               ARRAY_PUSH(&all, ((struct ranked){decision, share_kept(decision), all.count}));
        if (!done) json_decref(decision);
    }
    if (all.count) qsort(all.items, all.count, sizeof *all.items, by_gain);
    ARRAY_EACH (each, &all) document_append(array, each->decision);
    ARRAY_FREE(&all);
    return done || FAIL(error, "cannot read the decisions that the compiler wrote");
}

json_t *opt_decide(struct opt_task *task, struct error *error) {
    words_add(&task->request.options,
              arena_format(task->arena, "-kernhone-decisions=%s", task->report));
    if (!check(task, error) ||
        !(opt_task_is_for_clang(task) ? compile_source : compile_ir)(task, error))
        return NULL;
    json_t *document = document_new("opt-decisions");
    document_put_text(document, "file", task->file);
    json_t *policies = document_put(document, "policies", json_array());
    ARRAY_EACH (name, &task->request.policies) document_append(policies, json_string(*name));
    json_t *decisions = document_put(document, "decisions", json_array());
    struct text lines = {0};
    bool done = !file_exists(task->report) ||
                (file_read(task->report, LARGEST_DECISIONS, &lines, error) &&
                 (!lines.length || add_decisions(decisions, lines.bytes, error)));
    text_free(&lines);
    if (!done) json_decref(document);
    return done ? document : NULL;
}
