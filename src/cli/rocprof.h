// On an AMD GPU, `trace`, `metrics` and `lines` run the program under rocprofv3, and import what
// that writes.
#ifndef KERNHONE_CLI_ROCPROF_H
#define KERNHONE_CLI_ROCPROF_H

#include "base/child.h"
#include "cli/target.h"
#include "run/import/import.h"

// For `lines`.
extern const struct option thread_trace_options[];

// Whether this command would use rocprofv3 on an AMD GPU, and rocprofv3 is installed.
bool rocprof_can_serve(struct arguments *arguments);

// Whether the target runs on an AMD GPU under such a command.
bool rocprof_is_needed(struct arguments *arguments, const struct target *target);

struct rocprof_run {
    const char *folder; // of rocprofv3's output; NULL until it has run
    struct import_options options;
    const char *remark; // what was asked for and could not be recorded; may be NULL
};

// In place of child_run, with the program in `options`. It runs the program once for each pass
// that the counters take. Strings live in the arguments' arena.
bool rocprof_run(struct rocprof_run *run, struct arguments *arguments, const struct target *target,
                 const char *spool_folder, struct child_options options,
                 struct child_result *ending, struct error *error);

// Adds the output to a run that has no kernels yet. Output that cannot be read leaves a fault.
void rocprof_import(const struct rocprof_run *rocprof, struct run *run);

// Sets the error for a run that still has none.
void rocprof_explain_silence(const struct target *target, struct error *error);

#endif
