#include "learn/phases/deliver.h"

#include <fcntl.h>
#include <llvm-c/Core.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/document.h"
#include "base/file.h"
#include "learn/phases/candidate.h"

enum product product_of_path(const char *path) {
    if (ends_with(path, ".ll")) return PRODUCT_IR;
    if (ends_with(path, ".bc")) return PRODUCT_BITCODE;
    return ends_with(path, ".s") || ends_with(path, ".ptx") ? PRODUCT_ASSEMBLY : PRODUCT_OBJECT;
}

static bool write_in_place(const char *path, const char *bytes, size_t size, struct error *error) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool written = file >= 0 && file_write_all(file, bytes, size);
    if (!written) error_set_errno(error, "cannot write %s", path);
    if (file >= 0) close(file);
    return written;
}

bool deliver_code(const struct job *job, const struct outcome *outcome, const char *path,
                  struct error *error) {
    enum product product = product_of_path(path);
    if (product == PRODUCT_OBJECT || product == job->measured)
        return write_in_place(path, outcome->code.bytes, outcome->code.length, error);
    struct text code = {0};
    bool delivered = candidate_render(job, &outcome->plan, product, &code, error) &&
                     write_in_place(path, code.bytes, code.length, error);
    text_free(&code);
    return delivered;
}

static json_t *describe_measure(const struct job *job, const struct measure *measure) {
    json_t *object = json_object();
    document_put_count(object, "bytes", measure->footprint.bytes);
    document_put_count(object, "unwind_bytes", measure->footprint.unwind);
    document_put_real(object, "estimated_cycles", job->goal == GOAL_SIZE ? NAN : measure->cycles);
    return object;
}

static void put_options(json_t *document, const char *key, const struct llvm_options *options) {
    json_t *list = document_put(document, key, json_array());
    for (size_t at = 0; at < options->count; at++)
        document_append(list, document_text(options->items[at]));
}

static void put_recipe(json_t *document, const struct recipe *recipe) {
    document_put_text(document, "pipeline", recipe->pipeline);
    put_options(document, "opt_options", &recipe->pass_options);
    if (*recipe->skipped)
        document_append(json_object_get(document, "opt_options"),
                        json_sprintf("-opt-disable=%s", recipe->skipped));
    put_options(document, "llc_options", &recipe->codegen_options);
}

static void put_trials(json_t *document, const struct job *job, const struct outcome *outcome) {
    json_t *list = document_put(document, "candidates", json_array());
    ARRAY_EACH (trial, &outcome->trials) {
        json_t *entry = document_append(list, json_object());
        document_put_text(entry, "action", job->table->items[trial->action].name);
        document_put(entry, "kept", json_boolean(trial->kept));
        document_put(entry, "result",
                     *trial->fault ? json_null() : describe_measure(job, &trial->measure));
        if (*trial->fault) document_put_text(entry, "reason", trial->fault);
    }
}

static double percent_less(double now, double was) {
    return was > 0 ? 100 * (1 - now / was) : NAN;
}

static json_t *describe(const struct job *job, const struct outcome *outcome, const char *file,
                        const struct recipe *recipe) {
    json_t *document = document_new("opt");
    char *target = LLVMGetTargetMachineTriple(job->machine);
    document_put_text(document, "file", file);
    document_put_text(document, "target", target);
    LLVMDisposeMessage(target);
    document_put_text(document, "goal", (const char *[]){GOAL_NAMES}[job->goal]);
    document_put_text(document, "level", job->level);
    document_put_text(document, "model", job->runner);
    document_put_count(document, "budget", job->budget);
    document_put(document, "cached", json_boolean(outcome->was_cached));
    document_put(document, "plain", describe_measure(job, &outcome->plain));
    document_put(document, "best", describe_measure(job, &outcome->best));
    document_put_real(document, "smaller_percent",
                      percent_less((double)outcome->best.footprint.bytes,
                                   (double)outcome->plain.footprint.bytes));
    document_put_real(document, "fewer_cycles_percent",
                      percent_less(outcome->best.cycles, outcome->plain.cycles));
    put_recipe(document, recipe);
    put_trials(document, job, outcome);
    return document;
}

bool deliver_report(const struct job *job, const struct outcome *outcome, const char *file,
                    const char *path, struct error *error) {
    struct arena arena = {0};
    struct recipe recipe;
    json_t *document = plan_spell(&outcome->plan, job, &arena, &recipe)
                           ? describe(job, outcome, file, &recipe)
                           : NULL;
    char *text = document && !document_failed() ? json_dumps(document, JSON_COMPACT) : NULL;
    bool delivered = text ? write_in_place(path, text, strlen(text), error) : FAIL_NO_MEMORY(error);
    free(text);
    json_decref(document);
    arena_release(&arena);
    return delivered;
}
