// Makes the moves on the machine function: splits by copies, spills, and assigns.
#ifndef KERNHONE_LEARN_REGALLOC_SURGERY_HPP
#define KERNHONE_LEARN_REGALLOC_SURGERY_HPP

#include "learn/regalloc/survey.hpp"

struct range_moves;

namespace kernhone {

// Each step is checked here against LLVM's own liveness, and left out if it is not legal.
// Gives an instruction that is to be removed once greedy has run.
llvm::MachineInstr *make_moves(const Survey &survey, const range_moves &moves);

} // namespace kernhone

#endif
