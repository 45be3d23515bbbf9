#include "cli/record.h"

static int memory(struct arguments *arguments, struct error *error) {
    return record_and_show(arguments, (struct order){.subject = SUBJECT_MEMORY}, NULL, error);
}

const struct command command_memory = {
    .name = "memory",
    .summary = "Name the lines that waste memory transactions or hit bank conflicts",
    .usage = TARGET_USAGE,
    .operands = OPERANDS_PROGRAM,
    .options = {RECORD_OPTION_TABLES, counting_options},
    .run = memory,
};
