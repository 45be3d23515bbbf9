#include <malloc.h>

#include "cli/show.h"
#include "run/merge.h"
#include "run/store.h"

static const struct option options[] = {
    {"--compare", NULL,
     "show what changed from the run BEFORE to AFTER, which by default is the latest", false},
    {0},
};

static struct run *open_merged(const struct arguments *arguments, struct error *error) {
    struct run *whole = run_open_scratch(error);
    for (size_t at = 0; whole && at < arguments->word_count; at++) {
        struct run *part = store_open(arguments->words[at], error);
        if (!part || !run_merge(whole, part, at, arguments->word_count, error)) {
            run_close(whole);
            whole = NULL;
        }
        run_close(part);
    }
    return whole;
}

static int report(struct arguments *arguments, struct error *error) {
    // glibc's fast bins make a second pass over all that is freed: an eighth of a large report.
    mallopt(M_MXFAST, 0);
    bool compares = arguments_value(arguments, "--compare");
    size_t count = arguments->word_count;
    if (compares && count != 1 && count != 2) {
        error_set_kind(error, ERROR_USAGE,
                       "--compare takes two runs, BEFORE and AFTER, but got %zu", count);
        return STATUS_ERROR;
    }
    struct showing showing;
    struct run *run = NULL;
    if (show_prepare(&showing, arguments, error))
        run = count > 1 && !compares ? open_merged(arguments, error)
                                     : store_open(arguments->words[0], error);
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
    .summary = "Show a saved run (by default the latest), merge a job's ranks, or compare two",
    .usage = "[options] [RUN ...]\n[options] --compare BEFORE [AFTER]",
    .operands = OPERANDS_WORDS,
    .options = {options, selection_options, show_options, handler_options},
    .run = report,
};
