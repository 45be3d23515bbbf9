#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/demangle.h"
#include "base/install.h"
#include "cli/judging.h"
#include "cli/python.h"
#include "cli/show.h"
#include "validate/functions.h"
#include "validate/types/declaration.h"

enum { DEFAULT_SEEDS = 3, MOST_SEEDS = 10000 };

static const struct option side_options[] = {
    {"--reference", "SIDE", "sources, a command in quotes, a capture, or FILE.py:FUNCTION", false},
    {"--candidate", "SIDE", "likewise", true},
    {"--inputs", "FILE.py:FUNCTION", "gives the arguments for Python functions", false},
    {"--seeds", "N", "how many sets of inputs they are tried on; by default 3", false},
    {0},
};

// FILE.py:NAME, and not a command that ends so.
static bool is_function(const char *value, struct arena *arena) {
    const char *mark = strrchr(value, ':');
    const char *file = mark ? arena_copy(arena, value, (size_t)(mark - value)) : NULL;
    return file && ends_with(file, ".py") && (!strchr(value, ' ') || access(file, F_OK) == 0);
}

static bool blame_reference(struct error *error) {
    if (error->kind != ERROR_USAGE)
        error_set_kind(error, ERROR_FAILED, "the reference failed: %s", error->message);
    return false;
}

// Python functions -------------------------------------------------------------------------------

static bool check_function_options(struct arguments *arguments, const char **candidates,
                                   struct error *error) {
    static const char *const for_kernels[] = {
        "--kernel", "--candidate-kernel", "--launches", "--range",    "--start-paused", "--probes",
        "--arg",    "--device",           "--arch",     "--compiler", "--cflags",       "-I",
        "-D"};
    for (size_t at = 0; at < COUNT_OF(for_kernels); at++)
        if (arguments_value(arguments, for_kernels[at]))
            return FAIL_USAGE(error, "%s is for kernels in programs, and not for Python functions",
                              for_kernels[at]);
    for (; *candidates; candidates++)
        if (!is_function(*candidates, &arguments->arena))
            return FAIL_USAGE(error,
                              "the reference is a Python function, so --candidate must be "
                              "FILE.py:FUNCTION too, and is %s",
                              *candidates);
    if (arguments->rest)
        return FAIL_USAGE(error,
                          "Python functions get their arguments from --inputs, and not after --");
    return is_function(arguments_value(arguments, "--inputs") ?: "", &arguments->arena) ||
           FAIL_USAGE(error, "Python functions need --inputs FILE.py:FUNCTION, which gives their "
                             "arguments as a tuple or a dict");
}

static bool validate_functions(struct judging *judging, const char *reference,
                               const char **candidates, struct error *error) {
    struct arguments *arguments = judging->arguments;
    struct function_judge judge = {.inputs = arguments_value(arguments, "--inputs"),
                                   .rules = &judging->rules,
                                   .seeds = DEFAULT_SEEDS,
                                   .document = judging->document,
                                   .reference.function = reference};
    bool well = check_function_options(arguments, candidates, error) &&
                arguments_count(arguments, "--seeds", 1, MOST_SEEDS, &judge.seeds, error) &&
                (judge.python = python_find_users(&arguments->arena, error)) &&
                (judge.runner = install_library_path(
                     &arguments->arena, "python/kernhone/validate_function/__main__.py", error)) &&
                (judge.folder = side_scratch_folder(&arguments->arena, error)) &&
                ((functions_study(&judge, error) && judging_check_outputs(judging, error)) ||
                 blame_reference(error)) &&
                judging_check_names(judging, error);
    for (; well && *candidates; candidates++) {
        struct judgement judgement = {0};
        well = functions_judge(&judge, *candidates, &judgement, error) || blame_reference(error);
        if (well) judging_add(judging, *candidates, &judgement);
        json_decref(judgement.mismatches);
    }
    functions_close(&judge);
    return well;
}

// Kernels ----------------------------------------------------------------------------------------

static bool check_kernel_options(struct judging *judging, const char *reference,
                                 const char **candidates, struct error *error) {
    struct arguments *arguments = judging->arguments;
    size_t count = 0;
    for (; candidates[count]; count++)
        if (is_function(candidates[count], &arguments->arena))
            return FAIL_USAGE(
                error, "%s is a Python function, so --reference must be FILE.py:FUNCTION too",
                candidates[count]);
    if (arguments_value(arguments, "--inputs") || arguments_value(arguments, "--seeds"))
        return FAIL_USAGE(
            error, "--inputs and --seeds are for Python functions, given as FILE.py:FUNCTION");
    if (!arguments_value(arguments, "--kernel") && !capture_is_file(reference))
        return FAIL_USAGE(error, "say which kernel to compare, with --kernel REGEX");
    return judging_check_kernel_names(judging, count, error);
}

// A capture has only some of its program's launches, and a candidate's program is to give the same.
static void choose_as_captured(struct filter_words *filters, const struct capture *capture,
                               struct arena *arena) {
    const struct captured_launch *first = capture->launches.items;
    ARRAY_EACH (launch, &capture->launches)
        if (strcmp(launch->texts[TEXT_SYMBOL], first->texts[TEXT_SYMBOL]) != 0) return;
    const char *symbol = first->texts[TEXT_SYMBOL],
               *name = declaration_base_name(arena, demangle(arena, symbol) ?: symbol);
    if (!filters->of[FILTER_KERNEL] && name)
        filters->of[FILTER_KERNEL] = arena_format(arena, "\\b\\Q%s\\E([<(]|$)", name);
    if (!filters->of[FILTER_LAUNCHES])
        filters->of[FILTER_LAUNCHES] = arena_format(arena, "%" PRIu64 ":%" PRIu64, first->number,
                                                    first->number + capture->launches.count);
}

static bool validate_kernels(struct judging *judging, const char *reference,
                             const char **candidates, struct error *error) {
    struct side *side = &judging->side;
    if (!check_kernel_options(judging, reference, candidates, error)) return false;
    if (!side_open(side, judging->arguments, reference, error) ||
        (side->verdict && !FAIL(error, "%s", side->trouble.message)) ||
        !judging_study(judging, error))
        return blame_reference(error);
    if (!judging_check_names(judging, error)) return false;
    if (!judging_check_outputs(judging, error)) return blame_reference(error);
    // How long a captured program took is not known.
    enum { UNKNOWN_SECONDS = 60 };
    for (size_t at = 0; candidates[at]; at++) {
        struct side candidate = {
            .order = side->order,
            .filters = side->filters,
            .peer = side,
            .timeout = rules_patience(&judging->rules, side->seconds ?: UNKNOWN_SECONDS)};
        candidate.order.subject = SUBJECT_INPUTS;
        candidate.filters.of[FILTER_KERNEL] =
            judging_kernel_name(judging, at) ?: side->filters.of[FILTER_KERNEL];
        if (capture_is_file(reference))
            choose_as_captured(&candidate.filters, &side->capture, &judging->arguments->arena);
        if (!side_open(&candidate, judging->arguments, candidates[at], error)) {
            candidate.verdict = VERDICT_UNDECIDED;
            candidate.trouble = *error;
            if (error->kind == ERROR_USAGE) return side_close(&candidate), false;
        }
        judging_add_side(judging, candidates[at], &candidate, NULL);
    }
    return true;
}

static bool validate_sides(struct judging *judging, struct error *error) {
    struct arguments *arguments = judging->arguments;
    const char *reference = arguments_value(arguments, "--reference"),
               **candidates = arguments_values(arguments, "--candidate");
    if (!candidates) return FAIL_NO_MEMORY(error);
    if (arguments->word_count)
        return FAIL_USAGE(error,
                          "%s is not an option's value. A command with arguments goes in quotes, "
                          "as in --candidate './new 1024'",
                          *arguments->words);
    if (!reference || !*candidates)
        return FAIL_USAGE(error, "give both sides: kernhone validate --kernel REGEX --reference "
                                 "OLD.cu --candidate NEW.cu");
    judging_name_reference(judging, reference);
    return (is_function(reference, &arguments->arena) ? validate_functions : validate_kernels)(
        judging, reference, candidates, error);
}

static int validate(struct arguments *arguments, struct error *error) {
    struct judging judging;
    return judging_end(&judging,
                       judging_begin(&judging, arguments, error) && validate_sides(&judging, error),
                       error);
}

const struct command command_validate = {
    .name = "validate",
    .summary = "Prove that a changed kernel or Python function is still right, and faster",
    .usage = "--kernel REGEX --reference SIDE --candidate SIDE ... [options] [-- ARGS]\n"
             "--reference OLD.py:NAME --candidate NEW.py:NAME ... --inputs FILE.py:NAME",
    .operands = OPERANDS_PROGRAM,
    .options = {side_options, selection_options, judging_options, launch_choice_options,
                target_options},
    .run = validate,
};
