#include "cli/record.h"

static int blocks(struct arguments *arguments, struct error *error) {
    return record_and_show(arguments, (struct order){.subject = SUBJECT_BLOCKS}, NULL, error);
}

const struct command command_blocks = {
    .name = "blocks",
    .summary = "Show which basic blocks run, how often, and with how many lanes",
    .usage = TARGET_USAGE,
    .operands = OPERANDS_PROGRAM,
    .options = {RECORD_OPTION_TABLES, counting_options, replay_options},
    .run = blocks,
};
