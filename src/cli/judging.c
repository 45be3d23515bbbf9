#include "cli/judging.h"

#include <ctype.h>
#include <string.h>

#include "cli/show.h"
#include "validate/candidate.h"
#include "validate/types/declaration.h"

const struct option judging_options[] = {
    {"--candidate-kernel", "REGEX",
     "the kernel's name in the candidates; or one for each, in order", true},
    ARG_OPTION,
    {"--atol", "X",
     "absolute tolerance; by default --rtol times the median of the reference's values", false},
    {"--rtol", "X",
     "relative tolerance; by default by type, from 1e-11 for double to 0.02 for bfloat16", false},
    {"--equal-nan", NULL, "NaN passes where the reference has NaN", false},
    {"--scratch", "ARG", "the candidate may write anywhere in this array", true},
    IGNORE_OPTION,
    {"--no-poison", "ARG", "the candidate may count on what this output held before the launch",
     true},
    {"--no-variation", NULL, "try only the program's own inputs", false},
    {"--min-speedup", "X", "fail unless the whole interval of the speed-up is at least this",
     false},
    {"--no-timing", NULL, "only check", false},
    {"--timeout", "SECONDS",
     "for each program and launch; by default a candidate gets 20 and ten times the reference's",
     false},
    {"--format", "NAME", "text, json, csv or html", false},
    OUTPUT_OPTION,
    {0},
};

// Options ----------------------------------------------------------------------------------------

// ARG=TYPE, or ARG:TYPE. The type is of the elements, and may be written as the parameter's is.
static bool read_type(struct naming *naming, struct arena *arena, struct error *error) {
    const char *value = naming->name, *mark = strchr(value, '=') ?: strchr(value, ':');
    size_t length = mark ? (size_t)(mark - value) : 0;
    while (length && isspace((unsigned char)value[length - 1])) length--;
    if (!length)
        return FAIL_USAGE(error, "--arg needs ARG=TYPE, such as out=float, and was given '%s'",
                          value);
    const struct layout *layout = declaration_parse(arena, mark + 1, strlen(mark + 1)).layout;
    naming->layout =
        layout && layout->fields->scalar == SCALAR_POINTER ? layout->fields->target : layout;
    if (!naming->layout)
        return FAIL_USAGE(error,
                          "--arg %s: the types are int8 to int64, uint8 to uint64, half, bfloat16, "
                          "float and double; C's names "
                          "for them; vectors such as float4; and pointers, as in float**",
                          value);
    return (naming->name = arena_copy(arena, value, length)) || FAIL_NO_MEMORY(error);
}

static bool read_namings(struct rules *rules, struct arguments *arguments, struct error *error) {
    static const char *const options[] = {[NAMING_TYPE] = "--arg",
                                          [NAMING_SCRATCH] = "--scratch",
                                          [NAMING_IGNORE] = "--ignore",
                                          [NAMING_NO_POISON] = "--no-poison"};
    size_t count = 0;
    while (arguments->given[count].name) count++;
    if (!(rules->namings = ARENA_NEW(&arguments->arena, struct naming, count + 1)))
        return FAIL_NO_MEMORY(error);
    for (const struct given_option *given = arguments->given; given->name; given++)
        for (enum naming_kind kind = 0; kind < COUNT_OF(options); kind++) {
            if (strcmp(given->name, options[kind]) != 0) continue;
            struct naming *naming = &rules->namings[rules->naming_count++];
            *naming = (struct naming){.kind = kind,
                                      .option = options[kind],
                                      .name = given->value + strspn(given->value, " ")};
            if (!*naming->name)
                return FAIL_USAGE(error, "%s needs the name or the number of an argument",
                                  given->name);
            if (kind == NAMING_TYPE && !read_type(naming, &arguments->arena, error)) return false;
        }
    return true;
}

// Those options that the command has. They live in the arguments' arena.
static bool rules_read(struct rules *rules, struct arguments *arguments, struct error *error) {
    *rules = (struct rules){.tolerance = {-1, -1},
                            .equal_nan = arguments_value(arguments, "--equal-nan"),
                            .varies = !arguments_value(arguments, "--no-variation"),
                            .times = !arguments_value(arguments, "--no-timing")};
    return arguments_real(arguments, "--atol", 0, 1e300, &rules->tolerance.atol, error) &&
           arguments_real(arguments, "--rtol", 0, 1e300, &rules->tolerance.rtol, error) &&
           arguments_real(arguments, "--min-speedup", 0.001, 1e9, &rules->min_speedup, error) &&
           arguments_real(arguments, "--timeout", 0.001, 1e9, &rules->timeout, error) &&
           (rules->times || !rules->min_speedup ||
            FAIL_USAGE(error, "--min-speedup does not go with --no-timing")) &&
           read_namings(rules, arguments, error);
}

bool judging_begin(struct judging *judging, struct arguments *arguments, struct error *error) {
    static const char *const formats[] = {"text", "json", "csv", "html", NULL};
    static const char *const unknown[] = {"reason", "origin", "arch", "device", "reference"};
    *judging = (struct judging){
        .arguments = arguments,
        .document = document_new(arguments->command->name),
        .store.descriptor = -1,
        .side.order = {.subject = SUBJECT_CAPTURE, .most_requests = MOST_CAPTURED_LAUNCHES + 1}};
    document_put(judging->document, "valid", json_false());
    for (size_t at = 0; at < COUNT_OF(unknown); at++)
        document_put(judging->document, unknown[at], json_null());
    document_put(judging->document, "arrays", json_array());
    document_put(judging->document, "candidates", json_array());
    document_put(judging->document, "remarks", json_array());
    bool begun = output_prepare(&judging->output, arguments, formats, error) &&
                 rules_read(&judging->rules, arguments, error) &&
                 side_read_filters(&judging->side, arguments, error);
    judging->side.timeout = judging->rules.timeout;
    if (!begun) judging->output.format = NULL;
    return begun;
}

bool judging_check_kernel_names(struct judging *judging, size_t count, struct error *error) {
    const char **names = arguments_values(judging->arguments, "--candidate-kernel");
    if (!names) return FAIL_NO_MEMORY(error);
    size_t given = 0;
    for (struct filter filter; names[given]; given++, filter_free(&filter))
        if (!filter_parse(&filter, &(struct filter_words){.of[FILTER_KERNEL] = names[given]},
                          error))
            return false;
    return given <= 1 || given == count ||
           FAIL_USAGE(error,
                      "give --candidate-kernel once, or once for each of the %zu candidate%s",
                      count, plural(count));
}

const char *judging_kernel_name(struct judging *judging, size_t candidate) {
    const char **names = arguments_values(judging->arguments, "--candidate-kernel");
    return names && *names ? names[names[1] ? candidate : 0] : NULL;
}

// The reference ----------------------------------------------------------------------------------

void judging_name_reference(struct judging *judging, const char *name) {
    json_t *described = document_put(judging->document, "reference", json_object());
    document_put_text(described, "name", name);
    document_put(described, "kernel", json_null());
    document_put(described, "launches", json_null());
}

bool judging_study(struct judging *judging, struct error *error) {
    const struct capture *capture = &judging->side.capture;
    const struct captured_launch *first = capture->launches.items;
    json_t *document = judging->document;
    document_put_text(document, "origin",
                      judging->side.target.device == DEVICE_GPU ? "measured" : "emulated");
    document_put_text(document, "arch", first->texts[TEXT_ARCH]);
    document_put_text(document, "device", first->texts[TEXT_DEVICE]);
    judging->reference = (struct reference){.capture = capture,
                                            .rules = &judging->rules,
                                            .store = &judging->store,
                                            .document = document,
                                            .replays.expects_candidates = !judging->is_alone};
    const char *folder = side_scratch_folder(&judging->arguments->arena, error);
    progress("replaying the reference...");
    bool studied = folder && capture_start_scratch(&judging->store, folder, error) &&
                   reference_study(&judging->reference, error);
    progress(NULL);
    json_t *described = json_object_get(document, "reference");
    if (studied && json_is_object(described)) {
        document_put_text(described, "kernel",
                          judging->reference.expectations[0]->signature->kernel);
        document_put_count(described, "launches", capture->launches.count);
    }
    return studied;
}

bool judging_check_outputs(const struct judging *judging, struct error *error) {
    if (!document_get_size(judging->document, "arrays"))
        return FAIL(error,
                    "no output was found: it writes nothing, or only what --ignore names. So "
                    "nothing could be checked");
    return !judging->reference.capture || judging->reference.demands_work ||
           FAIL(error, "it leaves its outputs as they were, so a kernel that does nothing would "
                       "pass. Pick other launches");
}

// A name after --scratch may be a candidate's own.
bool judging_check_names(const struct judging *judging, struct error *error) {
    const struct rules *rules = &judging->rules;
    for (const struct naming *naming = rules->namings;
         naming < rules->namings + rules->naming_count; naming++) {
        if (naming->was_used || naming->kind == NAMING_SCRATCH) continue;
        error_set_kind(error, ERROR_USAGE, "%s %s: the reference has no such argument",
                       naming->option, naming->name);
        const struct expectation *first =
            judging->reference.expectations ? judging->reference.expectations[0] : NULL;
        for (size_t at = 0; first && at < LEAST(first->arrays.list.count, 20); at++)
            error_set_kind(error, ERROR_USAGE, "%s%s%s", error->message,
                           at ? ", " : ". Its arrays are ", first->arrays.list.items[at].name);
        return false;
    }
    return true;
}

// Candidates -------------------------------------------------------------------------------------

void judging_add(struct judging *judging, const char *name, struct judgement *judgement) {
    judgement_gate(judgement, &judging->rules);
    document_append(json_object_get(judging->document, "candidates"),
                    judgement_describe(judgement, name));
}

// A program that finds its own results wrong exits with an error, and then the mismatch tells more.
void judging_add_side(struct judging *judging, const char *name, struct side *candidate,
                      const struct filter *choice) {
    struct judgement judgement = {0};
    size_t count = candidate->capture.launches.count, wanted = judging->side.capture.launches.count;
    bool only_exited = candidate->verdict == VERDICT_CRASHED &&
                       starts_with(candidate->trouble.message, "its program exited");
    if (candidate->verdict && !(only_exited && count == wanted))
        judgement_rule(&judgement, candidate->verdict, "%s", candidate->trouble.message);
    else if (count != wanted)
        judgement_rule(
            &judgement, VERDICT_WRONG,
            "it launches the kernel %s time%s, and the reference %s. If that is meant, pick "
            "launches with --launches",
            GROUPED(count), plural(count), GROUPED(wanted));
    if (!judgement.verdict) {
        bool times = judging->rules.times;
        judging->rules.times &= !only_exited;
        progress("judging a candidate...");
        candidate_judge(&judging->reference, &candidate->capture, choice, &judgement);
        progress(NULL);
        judging->rules.times = times;
        if (only_exited)
            judgement_rule(&judgement, candidate->verdict, "%s", candidate->trouble.message);
        if (only_exited) judgement.why_untimed = (struct error){0};
    }
    judging_add(judging, name, &judgement);
    side_close(candidate);
}

static int status_of(const json_t *document) {
    int status = 0;
    DOCUMENT_EACH (candidate, document, "candidates") {
        const char *verdict = document_get_text(candidate, "verdict");
        if (strcmp(verdict, "undecided") == 0 || strcmp(verdict, "inputs-differ") == 0)
            status = STATUS_FAILED;
        else if (!document_get_flag(candidate, "valid"))
            return STATUS_FINDINGS;
    }
    return status;
}

void judging_release(struct judging *judging) {
    reference_close(&judging->reference);
    side_close(&judging->side);
    chunk_file_close(&judging->store);
    json_decref(judging->document);
}

// A program that reads the document gets one even when the reference has failed.
int judging_end(struct judging *judging, bool well, struct error *error) {
    json_t *document = judging->document;
    const struct rules *rules = &judging->rules;
    for (size_t at = 0; well && at < rules->naming_count; at++)
        if (!rules->namings[at].was_used)
            judgement_remark(document, "%s %s names no argument of any side",
                             rules->namings[at].option, rules->namings[at].name);
    int status = well ? status_of(document) : STATUS_ERROR;
    document_put(document, "valid", json_boolean(!status));
    if (!well) document_put_text(document, "reason", error->message);
    struct error own = {.message = "out of memory"};
    bool shows = well || (judging->output.format && error->kind != ERROR_USAGE &&
                          (judging->output.path || !output_is(&judging->output, "text")));
    if (shows && (document_failed() ||
                  !show_document(&judging->output, &validation_view, document, true, &own))) {
        if (!well) complain("%s", error->message);
        *error = own;
        status = STATUS_ERROR;
    }
    judging_release(judging);
    return status;
}
