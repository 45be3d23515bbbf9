// Writes a plan as IR, in front of the loop:
//
//     while a whole strip is left, unless streams of one stride overlap
//         for each iteration of the strip: the first part
//         for each iteration of the strip: the second part ...
//     the loop as written, from the iteration that the strips have reached
//
// So the loop as written is at once the remainder, the fallback for pointers that alias, and the
// source of every value that later code uses. Each part has a constant number of iterations, which
// spares it the vectoriser's own checks and remainders.
#ifndef KERNHONE_LEARN_LOOPS_EMIT_HPP
#define KERNHONE_LEARN_LOOPS_EMIT_HPP

#include "learn/loops/lift.hpp"

extern "C" {
#include "learn/loops/plan.h"
}

namespace kernhone::loops {

// The plan is complete. No analysis of the function is valid afterwards.
void emit(const Lifted &lifted, const struct graph &graph, const struct plan &plan,
          llvm::FunctionAnalysisManager &analyses);

} // namespace kernhone::loops

#endif
