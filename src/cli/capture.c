#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/demangle.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/judging.h"
#include "cli/show.h"
#include "toolchain/words.h"
#include "validate/export.h"
#include "validate/types/declaration.h"

static const struct option capture_options[] = {
    {"--kernel", "REGEX", "a kernel in whose demangled name this is found", false},
    {"--launches", "WHICH",
     "of each kernel, from 0: first, all, random, N, or N:M without M; by default only the first "
     "of all",
     false},
    {"--save", "FILE", "where to keep the capture; by default KERNEL.capture", false},
    {"--arrays", "FOLDER", "also save each array that a launch wrote, as a .npy file", false},
    ARG_OPTION,
    IGNORE_OPTION,
    {"--timeout", "SECONDS", "stop the program after this long, and keep what it had launched",
     false},
    {"--format", "NAME", "text, json, csv or html", false},
    OUTPUT_OPTION,
    {0},
};

// What a changed copy of the source needs, wherever it and the user then are.
static const char *build_flags(struct arguments *arguments) {
    struct arena *arena = &arguments->arena;
    struct words flags = {.arena = arena};
    struct error ignored; // the build has read them
    for (const struct given_option *given = arguments->given; given->name; given++) {
        if (strcmp(given->name, "--cflags") == 0) words_split(&flags, given->value, "", &ignored);
        if (strcmp(given->name, "-D") == 0) WORDS_ADD(&flags, "-D", given->value);
        if (strcmp(given->name, "-I") == 0)
            WORDS_ADD(&flags, "-I", path_absolute(arena, given->value));
    }
    for (const char **source = arguments->words; *source; source++)
        WORDS_ADD(&flags, "-I", path_folder(arena, path_absolute(arena, *source) ?: ""));
    struct text line = {0};
    if (flags.count) text_add_command(&line, flags.items);
    const char *copy = flags.failed || line.failed ? NULL : arena_string(arena, text_string(&line));
    text_free(&line);
    return copy;
}

// Types are looked up now, while the program's files are at hand.
static bool complete_launches(struct judging *judging, struct error *error) {
    struct arena *arena = &judging->arguments->arena;
    struct signatures signatures = {0};
    const struct signature *last = NULL;
    const char *flags = build_flags(judging->arguments), *text = NULL;
    bool done = flags || FAIL_NO_MEMORY(error);
    ARRAY_EACH (launch, &judging->side.capture.launches) {
        const struct signature *signature =
            done ? signature_find(&signatures, launch, error) : NULL;
        if (signature && signature != last) text = signature_write(last = signature, arena);
        if (!(done = signature && (text || FAIL_NO_MEMORY(error)))) break;
        launch->texts[TEXT_SIGNATURE] = text;
        launch->texts[TEXT_BUILD_FLAGS] = flags;
    }
    signatures_free(&signatures);
    return done;
}

static const char *choose_path(struct judging *judging, struct error *error) {
    struct arena *arena = &judging->arguments->arena;
    const char *symbol = judging->side.capture.launches.items->texts[TEXT_SYMBOL];
    const char *path = arguments_value(judging->arguments, "--save");
    if (!path) {
        const char *name = declaration_base_name(arena, demangle(arena, symbol) ?: symbol);
        path = arena_format(arena, "%.100s" CAPTURE_ENDING, name && *name ? name : "kernel");
    }
    if (!path) error_set(error, "out of memory");
    return path;
}

// The document ------------------------------------------------------------------------------------

static json_t *three_sizes(const uint32_t sizes[3]) {
    return json_pack("[III]", (json_int_t)sizes[0], (json_int_t)sizes[1], (json_int_t)sizes[2]);
}

static bool describe_array(struct judging *judging, json_t *list, size_t launch,
                           const struct expectation *expectation, const struct array *array,
                           struct error *error) {
    json_t *item = document_append(list, json_object());
    document_put_text(item, "name", array->name);
    document_put(item, "argument",
                 array->argument == NO_ARRAY ? json_null() : json_integer(array->argument));
    document_put_text(item, "type", array->type_source ? array->layout->name : NULL);
    document_put_text(item, "type_source", array->type_source);
    document_put(item, "read_bytes",
                 array->is_guessed ? json_null() : json_integer((json_int_t)array->read_bytes));
    document_put_count(item, "written_bytes", array->written_bytes);
    struct arena *arena = &judging->arguments->arena;
    const char *folder = arguments_value(judging->arguments, "--arrays"), *path = NULL;
    if (folder && array->written_bytes) {
        char *name =
            arena_format(arena, "%zu-%zu-%.100s", launch, json_array_size(list) - 1, array->name);
        for (char *at = name; at && *at; at++)
            if (!isalnum((unsigned char)*at) && *at != '-') *at = '_';
        if (!name || !(path = arena_format(arena, "%s/%s.npy", folder, name)))
            return FAIL_NO_MEMORY(error);
    }
    document_put_text(item, "file", path);
    return !path || export_array(expectation, array, path, error);
}

static bool describe_launch(struct judging *judging, json_t *list, size_t number,
                            struct error *error) {
    const struct captured_launch *launch = &judging->side.capture.launches.items[number];
    const struct expectation *expectation = judging->reference.expectations[number];
    json_t *item = document_append(list, json_object());
    document_put_count(item, "launch", launch->number);
    document_put_text(item, "kernel", expectation->signature->kernel);
    document_put(item, "grid", three_sizes(launch->shape.grid));
    document_put(item, "block", three_sizes(launch->shape.block));
    document_put_count(item, "shared_bytes", launch->shape.shared_bytes);
    json_t *parameters = document_put(item, "parameters", json_array()),
           *arrays = document_put(item, "arrays", json_array());
    for (uint32_t at = 0; at < launch->parameter_count; at++) {
        const struct typed *typed = &expectation->signature->parameters[at];
        json_t *parameter = document_append(parameters, json_object());
        document_put_text(parameter, "name", typed->name);
        document_put_text(parameter, "type", typed->layout ? typed->layout->name : NULL);
        document_put_count(parameter, "bytes", launch->parameters[at].size);
    }
    ARRAY_EACH (array, &expectation->arrays.list)
        if (array->read_bytes + array->written_bytes &&
            !describe_array(judging, arrays, number, expectation, array, error))
            return false;
    return true;
}

static bool show(struct judging *judging, const char *path, uint64_t size, struct error *error) {
    static const char *const shared[] = {"origin", "arch", "device", "remarks"};
    json_t *document = document_new("capture");
    document_put_text(document, "file", path);
    document_put_count(document, "bytes", size);
    for (size_t at = 0; at < COUNT_OF(shared); at++)
        document_put(document, shared[at],
                     json_incref(json_object_get(judging->document, shared[at])));
    document_put_text(document, "program", judging->side.target.description);
    document_put_count(document, "program_exit", (uint64_t)judging->side.program_exit);
    json_t *launches = document_put(document, "launches", json_array());
    bool shown = true;
    for (size_t at = 0; shown && at < judging->side.capture.launches.count; at++)
        shown = describe_launch(judging, launches, at, error);
    shown = shown && (!document_failed() || FAIL_NO_MEMORY(error)) &&
            show_document(&judging->output, &capture_view, document, false, error);
    json_decref(document);
    return shown;
}

// The command ------------------------------------------------------------------------------------

// It is replayed at once, which shows what it touches, and that it can be.
static bool capture_launches(struct judging *judging, struct error *error) {
    struct arguments *arguments = judging->arguments;
    struct side *side = &judging->side;
    const char *folder = arguments_value(arguments, "--arrays"), *path;
    uint64_t size;
    judging->is_alone = true;
    judging->rules.varies = false;
    if (!arguments_value(arguments, "--launches")) side->order.most_requests = 1;
    if (!output_check_target(arguments, "--save", error) ||
        (folder && !folder_make(folder, error)) || !side_record(side, arguments, error))
        return false;
    if (!side->capture.launches.count)
        return FAIL(error, "nothing was captured: %s", side->trouble.message);
    if (side->verdict) judgement_remark(judging->document, "%s", side->trouble.message);
    progress("saving...");
    if (!complete_launches(judging, error) || !(path = choose_path(judging, error)) ||
        !capture_save(&side->capture, path, &size, error))
        return false;
    if (!judging_study(judging, error))
        return FAIL(error, "%s was saved, but %s", path, error->message);
    return judging_check_names(judging, error) && show(judging, path, size, error);
}

static int capture(struct arguments *arguments, struct error *error) {
    struct judging judging;
    bool captured = judging_begin(&judging, arguments, error) && capture_launches(&judging, error);
    const struct side *side = &judging.side;
    int status = side->verdict == VERDICT_TIMED_OUT ? STATUS_TIMED_OUT
                 : !captured ? STATUS_ERROR
                 : side->program_exit ?: side->verdict ? STATUS_FAILED : 0;
    if (!captured && status != STATUS_ERROR) complain("%s", error->message);
    judging_release(&judging);
    return status;
}

const struct command command_capture = {
    .name = "capture",
    .summary = "Lift a launch, with its code, arguments and memory, into one file for replay",
    .usage = TARGET_USAGE,
    .operands = OPERANDS_PROGRAM,
    .options = {capture_options, launch_choice_options, target_options},
    .run = capture,
};
