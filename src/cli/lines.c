#include "cli/record.h"
#include "cli/rocprof.h"

static int lines(struct arguments *arguments, struct error *error) {
    return record_and_show(arguments, (struct order){.subject = SUBJECT_LINES}, NULL, error);
}

const struct command command_lines = {
    .name = "lines",
    .summary = "Show where a kernel's cycles go and why, by line and instruction",
    .usage = TARGET_USAGE,
    .operands = OPERANDS_PROGRAM,
    .options = {RECORD_OPTION_TABLES, replay_options, thread_trace_options},
    .run = lines,
};
