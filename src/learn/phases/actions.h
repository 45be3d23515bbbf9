// What the search chooses from. A model knows an action by its place in the table, so a change to
// the order or the number of those that it knows needs a new model.
#ifndef KERNHONE_LEARN_PHASES_ACTIONS_H
#define KERNHONE_LEARN_PHASES_ACTIONS_H

#include <stdbool.h>
#include <stddef.h>

enum goal { GOAL_SIZE, GOAL_BALANCED, GOAL_SPEED, GOAL_COUNT };
#define GOAL_NAMES "size", "balanced", "speed"

enum family { FAMILY_X86, FAMILY_AARCH64, FAMILY_ARM, FAMILY_GPU, FAMILY_OTHER, FAMILY_COUNT };

// How likely a function is to matter for speed. A tight loop calls nothing outside the module.
enum heat { HEAT_COLD, HEAT_LOOP, HEAT_TIGHT_LOOP, HEAT_NESTED_LOOP, HEAT_COUNT };

enum { MOST_ACTIONS = 256 };

// This option adds to a list, so it overrides nothing.
#define FORCE_ATTRIBUTE "-force-attribute="

// One change to the best recipe so far. Any of the strings may be NULL. Options are LLVM's, with a
// space between them, and each overrides an earlier action's option of the same name.
struct action {
    const char *name;
    unsigned goals, families; // a bit for each that it suits
    // These four change what the default pipeline does, so the candidate starts from the source.
    const char *before;  // passes that run ahead of it
    const char *options; // for all passes
    const char *skipped; // passes that are left out, with commas between them
    enum heat speeds_up; // unless cold, functions this warm lose their `minsize`
    // These two build on the best module so far.
    const char *after;   // passes that run at the end
    const char *codegen; // options for the code generator
    bool moves_code;     // from one function to another
};

struct action_table {
    const struct action *items;
    size_t count;
    // The policy chooses among so many of the first. The rest are the reserve: they help too seldom
    // to be learned, and are tried in order once the policy has none left.
    size_t modelled;
};

extern const struct action_table phase_actions;

#endif
