#include "cli/record.h"

const struct command command_memory = {
    .name = "memory",
    .summary = "Name the lines that waste memory transactions or hit bank conflicts",
    .usage = TARGET_USAGE,
    .operands = OPERANDS_PROGRAM,
    .options = {RECORD_OPTION_TABLES},
    .run = record_and_show,
};
