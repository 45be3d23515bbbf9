// The table of commands, in the order of the help.
#include <string.h>

#include "cli/arguments.h"
#include "cli/command.h"

extern const struct command command_memory, command_heatmap, command_blocks, command_addresses,
    command_trace, command_metrics, command_lines, command_source, command_hotspots,
    command_validate, command_capture, command_replay, command_report, command_import, command_cc,
    command_embed, command_opt, command_train, command_aot, command_devices, command_doctor;
extern const struct command command_build, command_mcp, command_skills, command_completion,
    command_man;

const struct command *const commands[] = {&command_memory,     &command_heatmap, &command_blocks,
                                          &command_addresses,  &command_trace,   &command_metrics,
                                          &command_lines,      &command_source,  &command_hotspots,
                                          &command_validate,   &command_capture, &command_replay,
                                          &command_report,     &command_import,  &command_build,
                                          &command_cc,         &command_embed,   &command_opt,
                                          &command_train,      &command_aot,     &command_devices,
                                          &command_doctor,     &command_mcp,     &command_skills,
                                          &command_completion, &command_man,     NULL};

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
