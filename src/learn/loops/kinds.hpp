// What an instruction is, in the terms of body.h.
#ifndef KERNHONE_LEARN_LOOPS_KINDS_HPP
#define KERNHONE_LEARN_LOOPS_KINDS_HPP

#include "learn/loops/lift.hpp"

namespace llvm {
class TargetTransformInfo;
} // namespace llvm

namespace kernhone::loops {

// Whether it only tells the optimiser something, so that a copy of the loop can do without it.
bool is_hint(const llvm::Instruction &instruction);
// Null, or why a loop with this instruction cannot have its work reordered.
const char *obstacle_in(const llvm::Instruction &instruction);

operation_kind kind_of(const llvm::Instruction &instruction);
int fold_of(const llvm::Instruction &instruction, const llvm::TargetTransformInfo &target);
int bytes_of(const llvm::Instruction &instruction);

} // namespace kernhone::loops

#endif
