// The table of commands, in the order of the help.
#include <string.h>

#include "cli/arguments.h"
#include "cli/command.h"

#define COMMANDS(ROW)                                                                              \
    ROW(memory)                                                                                    \
    ROW(heatmap) ROW(blocks) ROW(addresses) ROW(trace) ROW(metrics) ROW(lines) ROW(source)         \
        ROW(hotspots) ROW(report) ROW(import) ROW(cc) ROW(embed) ROW(opt) ROW(train) ROW(aot)      \
            ROW(devices) ROW(doctor)

#define DECLARE(name) extern const struct command command_##name;
#define POINT_TO(name) &command_##name,
COMMANDS(DECLARE)
const struct command *const commands[] = {COMMANDS(POINT_TO) NULL};

const struct command *command_find(const char *name, struct error *error) {
    const char *similar = NULL;
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0) return *command;
        if (looks_like(name, (*command)->name)) similar = (*command)->name;
    }
    if (similar)
        error_set_kind(error, ERROR_USAGE, "there is no command %s. Did you mean %s?", name,
                       similar);
    else
        error_set_kind(error, ERROR_USAGE, "there is no command %s. See kernhone --help", name);
    return NULL;
}
