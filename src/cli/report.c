#include "cli/show.h"
#include "run/store.h"

static int report(struct arguments *arguments, struct error *error) {
    if (arguments->word_count > 1) {
        error_set_kind(error, ERROR_USAGE, "report shows one run, but got %zu",
                       arguments->word_count);
        return STATUS_ERROR;
    }
    struct showing showing;
    struct run *run =
        show_prepare(&showing, arguments, error) ? store_open(arguments->words[0], error) : NULL;
    int status = run ? show_run(&showing, run, error) : STATUS_ERROR;
    run_close(run);
    show_release(&showing);
    // Showing a run that failed is no failure, unless the status is to vouch for the kernels.
    return status == STATUS_FAILED && !showing.fails_on_findings ? 0 : status;
}

const struct command command_report = {
    .name = "report",
    .summary = "Show a saved run: a path, a run's id, or by default the latest",
    .usage = "[options] [RUN]",
    .operands = OPERANDS_WORDS,
    .options = {selection_options, show_options, handler_options},
    .run = report,
};
