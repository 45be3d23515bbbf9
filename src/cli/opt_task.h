// What `kernhone opt` is to do, and the stock tools that do it. The policies run in the plugin:
// inside clang for C and C++, so that they are measured against exactly what clang gives, and
// inside opt and llc for IR and device code.
#ifndef KERNHONE_CLI_OPT_TASK_H
#define KERNHONE_CLI_OPT_TASK_H

#include "base/document.h"
#include "cli/arguments.h"
#include "cli/policy_flags.h"

struct opt_task {
    struct arguments *arguments;
    struct arena *arena;
    const char *file, *clang, *level; // such as -Oz
    struct policy_request request;
    const char *folder, *report, *code, *ir; // a temporary one, and files in it
};

bool opt_task_is_for_clang(const struct opt_task *task);
// Each begins a command line that loads the plugin. Clang's ends with the source, after `flags`.
bool opt_task_clang(struct opt_task *task, const char *const *flags, struct words *command,
                    struct error *error);
bool opt_task_tool(struct opt_task *task, const char *name, struct words *command,
                   struct error *error);
// Writes the file's unoptimised IR to `ir`.
bool opt_task_fetch_ir(struct opt_task *task, struct error *error);
// Passes on the tool's warnings.
bool opt_task_run(const struct opt_task *task, const struct words *command, struct error *error);

// Applies the policies `loops` and `regalloc`, writes `code`, and gives the document.
json_t *opt_decide(struct opt_task *task, struct error *error);

#endif
