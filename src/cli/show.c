#include "cli/show.h"

#include <string.h>
#include <unistd.h>

#include "analysis/addresses.h"
#include "analysis/blocks.h"
#include "analysis/comparison.h"
#include "analysis/heatmap.h"
#include "analysis/hotspots.h"
#include "analysis/lines.h"
#include "analysis/memory.h"
#include "analysis/metrics.h"
#include "analysis/source.h"
#include "analysis/spread.h"
#include "analysis/trace.h"
#include "report/html.h"
#include "report/json.h"
#include "report/log.h"
#include "report/perfetto.h"

const struct option selection_options[] = {
    {"--kernel", "REGEX", "only kernels in whose demangled name this is found", false},
    {"--launches", "WHICH",
     "of each kernel, counted from 0: all, first, random, N, or N:M without M", false},
    {0},
};

const struct option show_options[] = {
    {"--format", "NAME",
     "text, json, csv or html; also jsonl for addresses, perfetto for trace and folded for "
     "hotspots",
     false},
    OUTPUT_OPTION,
    {"--top", "N", "only the N worst kernels and findings; 0 shows all", false},
    {"--per-launch", NULL, "one entry for each launch, in place of one for each kernel", false},
    {"--fail-on-findings", NULL, "exit with 1 if there is a finding", false},
    {0},
};

const struct option handler_options[] = {
    {"--handler", "LIBRARY", "give every logged request to this shared library of yours", true},
    {"--handler-argument", "TEXT", "for the --handler before it", true},
    {0},
};

const struct option text_or_json_options[] = {
    {"--format", "NAME", "text or json", false},
    OUTPUT_OPTION,
    {0},
};
const char *const text_or_json[] = {"text", "json", NULL};

static const struct subject {
    const char *command;
    analyser *analyse;
    const struct view *view;
} subjects[] = {
    {"memory", analyse_memory, &memory_view},
    {"heatmap", analyse_heatmap, &heatmap_view},
    {"blocks", analyse_blocks, &blocks_view},
    {"addresses", analyse_addresses, &addresses_view},
    {"trace", analyse_trace, &trace_view},
    {"metrics", analyse_metrics, &metrics_view},
    {"lines", analyse_lines, &lines_view},
    {"source", analyse_source, &source_view},
    {"hotspots", analyse_hotspots, &hotspots_view},
};

static const struct subject *subject_named(const char *command) {
    for (size_t at = 0; command && at < COUNT_OF(subjects); at++)
        if (strcmp(subjects[at].command, command) == 0) return &subjects[at];
    return NULL;
}

struct formats {
    const char *names[8]; // ending with NULL
};

// With no subject, all that any has.
static struct formats formats_of(const struct subject *subject) {
    struct formats formats = {{"text", "json", "csv", "html"}};
    const char **next = formats.names + 4;
    if (!subject || subject->view->has_log) *next++ = "jsonl";
    if (!subject || subject->view->has_timeline) *next++ = "perfetto";
    if (!subject || subject->view->folded) *next++ = "folded";
    return formats;
}

static bool has_format(const struct subject *subject, const struct output *output) {
    struct formats formats = formats_of(subject);
    for (const char **name = formats.names; *name; name++)
        if (output_is(output, *name)) return true;
    return false;
}

static bool load_handlers(struct showing *showing, const struct arguments *arguments,
                          struct error *error) {
    showing->question.handlers = &showing->handlers;
    showing->handlers.spares_stdout = !showing->output.path && !output_is(&showing->output, "text");
    const char *path = NULL, *argument = NULL;
    for (const struct given_option *given = arguments->given;; given++) {
        if (!given->name || strcmp(given->name, "--handler") == 0) {
            if (path && !handlers_load(&showing->handlers, path, argument, error)) return false;
            if (!given->name) return true;
            path = given->value;
            argument = NULL;
        } else if (strcmp(given->name, "--handler-argument") == 0) {
            if (!path) return FAIL_USAGE(error, "--handler-argument must follow its --handler");
            argument = given->value;
        }
    }
}

bool show_prepare(struct showing *showing, struct arguments *arguments, struct error *error) {
    struct formats formats = formats_of(subject_named(arguments->command->name));
    *showing = (struct showing){
        .filters.of = {[FILTER_KERNEL] = arguments_value(arguments, "--kernel"),
                       [FILTER_LAUNCHES] = arguments_value(arguments, "--launches")},
        .question.per_launch = arguments_value(arguments, "--per-launch"),
        .shows_all = arguments_value(arguments, "--top"),
        .fails_on_findings = arguments_value(arguments, "--fail-on-findings"),
    };
    if (!arguments_count(arguments, "--top", 0, UINT32_MAX, &showing->question.top, error) ||
        !output_prepare(&showing->output, arguments, formats.names, error))
        return false;
    showing->question.wants_outline =
        output_is(&showing->output, "text") || output_is(&showing->output, "html");
    return filter_parse(&showing->question.filter, &showing->filters, error) &&
           load_handlers(showing, arguments, error);
}

void show_release(struct showing *showing) {
    filter_free(&showing->question.filter);
    handlers_free(&showing->handlers);
}

static const struct subject *find_subject(struct run *run, struct error *error) {
    const char *command = run_fact(run, "command");
    if (subject_named(command)) return subject_named(command);
    if (!command) run_mark_damaged(run, "it does not say what recorded it");
    if (run_check(run, error))
        error_set(error, "this run was recorded by `%s`, which needs a newer Kernhone", command);
    return NULL;
}

// Only a saved run can fail this.
static bool can_answer(const struct subject *subject, const struct showing *showing,
                       struct error *error) {
    if (showing->handlers.loaded.count && !subject->view->has_log)
        return FAIL_USAGE(error, "--handler needs a run of `addresses`, and this is one of `%s`",
                          subject->command);
    return has_format(subject, &showing->output) ||
           FAIL_USAGE(error, "a run of `%s` cannot be shown as %s", subject->command,
                      showing->output.format);
}

bool show_document(struct output *output, const struct view *view, const json_t *document,
                   bool shows_all, struct error *error) {
    if (!output_begin(output, error)) return false;
    // A run in which nothing happened is explained on stderr, and once is enough.
    bool says_nothing = document_get_size(document, "faults") && !output->path &&
                        json_is_null(json_object_get(document, "origin"));
    char *folder = getcwd(NULL, 0);
    json_t *rows =
        view->arrange_rows && output_is(output, "csv") ? view->arrange_rows(document) : NULL;
    struct page page = {output->file, output->colour, shows_all, folder};
    bool written = true;
    if (output_is(output, "json"))
        report_json(output->file, document);
    else if (output_is(output, "html"))
        written = report_html(&page, document, view, NULL) || FAIL_NO_MEMORY(error);
    else if (output_is(output, "csv"))
        report_csv(output->file, rows ? rows : document, &view->csv);
    else if (output_is(output, "folded"))
        view->folded(output->file, document);
    else if (!says_nothing)
        view->text(&page, document);
    json_decref(rows);
    free(folder);
    if (!written) output_abandon(output);
    return written && output_end(output, error);
}

static int judge(const struct showing *showing, const json_t *document) {
    DOCUMENT_EACH (fault, document, "faults") complain("%s", json_string_value(fault));
    if (document_get_size(document, "faults")) return STATUS_FAILED;
    const json_t *unprobed = json_array_get(json_object_get(document, "unprobed"), 0);
    if (unprobed && !document_get_size(document, "kernels")) {
        complain("no launch could be counted: %s", document_get_text(unprobed, "reason"));
        return STATUS_FAILED;
    }
    return showing->fails_on_findings && document_get_size(document, "findings") ? STATUS_FINDINGS
                                                                                 : 0;
}

// These formats are written straight from the run. They have no place to say what they lack, so
// that is said on stderr.
static bool show_stream(struct output *output, const struct selection *selection,
                        const json_t *document, struct error *error) {
    if (!output_begin(output, error)) return false;
    if (output_is(output, "perfetto"))
        report_perfetto(output->file, selection);
    else
        report_log(output->file, selection, output_is(output, "csv") ? LOG_CSV : LOG_JSON_LINES);
    if (!run_check(selection->run, error)) {
        output_abandon(output);
        return false;
    }
    if (!output_end(output, error)) return false;
    DOCUMENT_EACH (reason, document, "partial_reasons")
        complain("this run is partial: %s", json_string_value(reason));
    DOCUMENT_EACH (kernel, document, "unprobed")
        complain("some launches of %s were not logged: %s", document_get_text(kernel, "name"),
                 document_get_text(kernel, "reason"));
    DOCUMENT_EACH (kernel, document, "kernels") {
        DOCUMENT_EACH (what, kernel, "uncounted")
            if (!document_get_count(kernel, "kernel_launch"))
                complain("not logged in %s: %s", document_get_text(kernel, "name"),
                         json_string_value(what));
    }
    return true;
}

static bool show_html(struct showing *showing, const struct view *view, const json_t *document,
                      struct run *run, struct error *error) {
    struct output *output = &showing->output;
    if (!output_begin(output, error)) return false;
    char *folder = getcwd(NULL, 0);
    struct page page = {.file = output->file, .shows_all = showing->shows_all, .folder = folder};
    bool written =
        (report_html(&page, document, view, run) || FAIL_NO_MEMORY(error)) && run_check(run, error);
    free(folder);
    if (!written) output_abandon(output);
    return written && output_end(output, error);
}

static bool show_answer(struct showing *showing, const struct subject *subject,
                        const struct selection *selection, const json_t *document,
                        struct error *error) {
    struct output *output = &showing->output;
    if (!run_check(selection->run, error)) return false;
    if (showing->handlers.failed) return FAIL(error, "%s", showing->handlers.error.message);
    if (output_is(output, "perfetto") || output_is(output, "jsonl") ||
        (output_is(output, "csv") && subject->view->has_log))
        return show_stream(output, selection, document, error);
    if (output_is(output, "html"))
        return show_html(showing, subject->view, document, selection->run, error);
    return show_document(output, subject->view, document, showing->shows_all, error);
}

int show_run(struct showing *showing, struct run *run, struct error *error) {
    const struct subject *subject = find_subject(run, error);
    if (!subject || !can_answer(subject, showing, error)) return STATUS_ERROR;
    struct selection selection;
    selection_make(&selection, run, &showing->question);
    json_t *document = subject->analyse(&selection);
    spread_add(document, &selection, subject->analyse);
    int status = show_answer(showing, subject, &selection, document, error)
                     ? judge(showing, document)
                     : STATUS_ERROR;
    json_decref(document);
    selection_free(&selection);
    return status;
}

// Whatever `--top` cuts from one run would seem to be new in the other.
static json_t *analyse_whole(const struct subject *subject, struct run *run,
                             struct question question) {
    question.top = 0;
    question.wants_outline = true;
    struct selection selection;
    selection_make(&selection, run, &question);
    json_t *document = subject->analyse(&selection);
    selection_free(&selection);
    return document;
}

static bool can_compare(const struct subject *first, const struct subject *second,
                        const struct showing *showing, struct error *error) {
    if (first->analyse != second->analyse)
        return FAIL_USAGE(error,
                          "the first run is one of `%s` and the second one of `%s`; record both "
                          "with the same command",
                          first->command, second->command);
    if (!measures_of(first->command))
        return FAIL_USAGE(error, "runs of `%s` cannot be compared", first->command);
    if (showing->handlers.loaded.count)
        return FAIL_USAGE(error, "--handler does not go with --compare");
    return has_format(&(struct subject){.view = &comparison_view}, &showing->output) ||
           FAIL_USAGE(error, "a comparison cannot be shown as %s", showing->output.format);
}

int show_comparison(struct showing *showing, struct run *before, struct run *after,
                    struct error *error) {
    const struct subject *subject = find_subject(before, error);
    const struct subject *other = subject ? find_subject(after, error) : NULL;
    if (!other || !can_compare(subject, other, showing, error)) return STATUS_ERROR;
    json_t *earlier = analyse_whole(subject, before, showing->question);
    json_t *later = analyse_whole(subject, after, showing->question);
    json_t *document =
        analyse_comparison(measures_of(subject->command), (struct compared_run){before, earlier},
                           (struct compared_run){after, later}, showing->question.top);
    bool shown = run_check(before, error) && run_check(after, error) &&
                 (output_is(&showing->output, "html")
                      ? show_html(showing, &comparison_view, document, after, error)
                      : show_document(&showing->output, &comparison_view, document,
                                      showing->shows_all, error));
    int status = shown ? judge(showing, document) : STATUS_ERROR;
    json_decref(document);
    json_decref(earlier);
    json_decref(later);
    return status;
}
