// Tells a host compiler to load the plugin of learned policies, and what the plugin is to do.
#ifndef KERNHONE_CLI_POLICY_FLAGS_H
#define KERNHONE_CLI_POLICY_FLAGS_H

#include "toolchain/words.h"

#define POLICY_NAMES "phases", "loops", "regalloc"

enum { LARGEST_BUDGET = 10000 };

// Starts zeroed, but for the arenas of its lists.
struct policy_request {
    struct words policies;
    struct words options; // the plugin's own, such as -kernhone-budget=4
};

// Takes in `word` if it is -fkernhone-budget=, -fkernhone-goal= or -fkernhone-model=, and says so
// in `taken`. A wrong value is a usage error.
bool policy_flags_take(struct policy_request *request, const char *word, bool *taken,
                       struct error *error);

// The POLICY of POLICY=RUNNER; NULL if the model names none.
const char *policy_flags_named(const char *model);

// The last -O among clang's arguments and in their response files; NULL if there is none.
const char *policy_flags_level(const struct words *arguments);

// These append to a command line.
bool policy_flags_for_clang(const struct policy_request *request, struct words *command,
                            struct error *error);
bool policy_flags_for_opt(const struct policy_request *request, struct words *command,
                          struct error *error);

#endif
