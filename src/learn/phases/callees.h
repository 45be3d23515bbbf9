// Actions that overrule the inliner for one function each. They follow the reserve.
#ifndef KERNHONE_LEARN_PHASES_CALLEES_H
#define KERNHONE_LEARN_PHASES_CALLEES_H

#include "base/arena.h"
#include "base/text.h"
#include "learn/phases/actions.h"

// Makes `table` a longer copy of itself, in the arena, from the bitcode of an unoptimised module.
// False when memory runs out.
bool callees_extend_table(const struct text *source, struct arena *arena,
                          struct action_table *table);

#endif
