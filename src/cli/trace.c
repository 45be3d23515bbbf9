#include "cli/record.h"

static int trace(struct arguments *arguments, struct error *error) {
    return record_and_show(arguments, (struct order){.subject = SUBJECT_TRACE}, NULL, error);
}

const struct command command_trace = {
    .name = "trace",
    .summary = "List each launch and copy, with its time, stream, shape and range",
    .usage = TARGET_USAGE,
    .operands = OPERANDS_PROGRAM,
    .options = {RECORD_OPTION_TABLES},
    .run = trace,
};
