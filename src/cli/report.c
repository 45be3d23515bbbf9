#include "cli/show.h"
#include "run/store.h"

static const struct option options[] = {
    {"--compare", NULL,
     "show what changed from the run BEFORE to AFTER, which by default is the latest", false},
    {0},
};

static bool check_operands(const struct arguments *arguments, bool compares, struct error *error) {
    size_t count = arguments->word_count;
    if (compares)
        return count == 1 || count == 2 ||
               FAIL_USAGE(error, "--compare takes two runs, BEFORE and AFTER, but got %zu", count);
    return count <= 1 ||
           FAIL_USAGE(error,
                      "report shows one run, but got %zu. --compare shows what changed between two",
                      count);
}

static int report(struct arguments *arguments, struct error *error) {
    bool compares = arguments_value(arguments, "--compare");
    if (!check_operands(arguments, compares, error)) return STATUS_ERROR;
    struct showing showing;
    struct run *run =
        show_prepare(&showing, arguments, error) ? store_open(arguments->words[0], error) : NULL;
    struct run *after = run && compares ? store_open(arguments->words[1], error) : NULL;
    int status = after              ? show_comparison(&showing, run, after, error)
                 : run && !compares ? show_run(&showing, run, error)
                                    : STATUS_ERROR;
    run_close(run);
    run_close(after);
    show_release(&showing);
    // Showing a run that failed is no failure, unless the status is to vouch for the kernels.
    return status == STATUS_FAILED && !showing.fails_on_findings ? 0 : status;
}

const struct command command_report = {
    .name = "report",
    .summary = "Show a saved run (a path, an id, or by default the latest), or compare two",
    .usage = "[options] [RUN]\n[options] --compare BEFORE [AFTER]",
    .operands = OPERANDS_WORDS,
    .options = {options, selection_options, show_options, handler_options},
    .run = report,
};
