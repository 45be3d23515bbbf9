#include "cli/record.h"

static int source(struct arguments *arguments, struct error *error) {
    return record_and_show(arguments, (struct order){.subject = SUBJECT_SOURCE}, NULL, error);
}

const struct command command_source = {
    .name = "source",
    .summary = "Show each kernel's signature, and its assembly beside its source",
    .usage = TARGET_USAGE,
    .operands = OPERANDS_PROGRAM,
    .options = {RECORD_OPTION_TABLES},
    .run = source,
};
