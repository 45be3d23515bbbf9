#include "cli/show.h"

#include <string.h>
#include <unistd.h>

#include "analysis/hotspots.h"
#include "analysis/memory.h"
#include "report/json.h"

const struct option selection_options[] = {
    {"--kernel", "REGEX", "only kernels in whose demangled name this is found", false},
    {"--launches", "WHICH",
     "of each kernel, counted from 0: all, first, random, N, or N:M without M", false},
    {0},
};

const struct option show_options[] = {
    {"--format", "NAME", "text, json or csv", false},
    OUTPUT_OPTION,
    {"--top", "N", "only the N worst kernels and findings; 0 shows all", false},
    {"--per-launch", NULL, "one entry for each launch, in place of one for each kernel", false},
    {"--fail-on-findings", NULL, "exit with 1 if there is a finding", false},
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
    json_t *(*analyse)(const struct selection *selection);
    const struct view *view;
} subjects[] = {
    {"memory", analyse_memory, &memory_view},
    {"hotspots", analyse_hotspots, &hotspots_view},
};

static bool check_format(const struct output *output, const char *command, struct error *error) {
    for (size_t at = 0; output_is(output, "folded") && at < COUNT_OF(subjects); at++)
        if (strcmp(subjects[at].command, command) == 0 && !subjects[at].view->folded)
            return FAIL_USAGE(error, "--format folded is for call stacks, and %s has none",
                              command);
    return true;
}

bool show_prepare(struct showing *showing, struct arguments *arguments, struct error *error) {
    static const char *const formats[] = {"text", "json", "csv", "folded", NULL};
    *showing = (struct showing){
        .filters.of = {[FILTER_KERNEL] = arguments_value(arguments, "--kernel"),
                       [FILTER_LAUNCHES] = arguments_value(arguments, "--launches")},
        .question.per_launch = arguments_value(arguments, "--per-launch"),
        .shows_all = arguments_value(arguments, "--top"),
        .fails_on_findings = arguments_value(arguments, "--fail-on-findings"),
    };
    return arguments_count(arguments, "--top", 0, UINT32_MAX, &showing->question.top, error) &&
           output_prepare(&showing->output, arguments, formats, error) &&
           check_format(&showing->output, arguments->command->name, error) &&
           filter_parse(&showing->question.filter, &showing->filters, error);
}

void show_release(struct showing *showing) {
    filter_free(&showing->question.filter);
}

static const struct subject *find_subject(struct run *run, struct error *error) {
    const char *command = run_fact(run, "command");
    for (size_t at = 0; command && at < COUNT_OF(subjects); at++)
        if (strcmp(subjects[at].command, command) == 0) return &subjects[at];
    if (!command) run_mark_damaged(run, "it does not say what recorded it");
    if (run_check(run, error))
        error_set(error, "this run was recorded by `%s`, which needs a newer Kernhone", command);
    return NULL;
}

bool show_document(struct output *output, const struct view *view, const json_t *document,
                   bool shows_all, struct error *error) {
    if (!output_begin(output, error)) return false;
    // A run in which nothing happened is explained on stderr, and once is enough.
    bool says_nothing = document_get_size(document, "faults") && !output->path &&
                        json_is_null(json_object_get(document, "origin"));
    char *folder = getcwd(NULL, 0);
    if (output_is(output, "json"))
        report_json(output->file, document);
    else if (output_is(output, "csv"))
        report_csv(output->file, document, &view->csv);
    else if (output_is(output, "folded"))
        view->folded(output->file, document);
    else if (!says_nothing)
        view->text(&(struct page){output->file, output->colour, shows_all, folder}, document);
    free(folder);
    return output_end(output, error);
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

int show_run(struct showing *showing, struct run *run, struct error *error) {
    const struct subject *subject = find_subject(run, error);
    if (!subject || !check_format(&showing->output, subject->command, error)) return STATUS_ERROR;
    struct selection selection;
    selection_make(&selection, run, &showing->question);
    json_t *document = subject->analyse(&selection);
    int status = run_check(run, error) && show_document(&showing->output, subject->view, document,
                                                        showing->shows_all, error)
                     ? judge(showing, document)
                     : STATUS_ERROR;
    json_decref(document);
    selection_free(&selection);
    return status;
}
