// Foretells how many iterations of a loop LLVM's vectoriser will run at once. Where in doubt it
// hopes for the best from the loop as written, and the worst from a part, so that a doubt is never
// a reason for a change.
#ifndef KERNHONE_LEARN_LOOPS_LANES_H
#define KERNHONE_LEARN_LOOPS_LANES_H

#include "learn/loops/plan.h"

// 1 if it stays scalar.
int lanes_of_part(const struct graph *graph, const struct part *part, bool is_as_written);

#endif
