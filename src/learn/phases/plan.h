// A plan is the actions that were kept, in order. Here it is spelled out for LLVM.
#ifndef KERNHONE_LEARN_PHASES_PLAN_H
#define KERNHONE_LEARN_PHASES_PLAN_H

#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"
#include "learn/phases/actions.h"

enum { LONGEST_PLAN = 127 };

struct plan {
    uint8_t count, actions[LONGEST_PLAN];
};

// Each name appears once. They live in an arena.
struct llvm_options {
    const char **items;
    size_t count;
};

struct recipe {
    const char *pipeline;  // for -passes=, from the source
    const char *last_step; // the passes that the last action adds at the end; may be empty
    const char *skipped;   // for -opt-disable=; may be empty
    enum heat speeds_up;
    struct llvm_options pass_options;
    struct llvm_options codegen_options; // with those for the passes, since it runs some too
};

struct job;

// False when memory runs out.
bool plan_spell(const struct plan *plan, const struct job *job, struct arena *arena,
                struct recipe *recipe);

bool action_restarts(const struct action *action);

// Whether the action would leave the recipe as it is.
bool action_is_in_effect(const struct action *action, const struct recipe *recipe);

#endif
