// How a policy tells what it did with one loop or one function, and why.
#ifndef KERNHONE_LEARN_PLUGIN_DECISION_HPP
#define KERNHONE_LEARN_PLUGIN_DECISION_HPP

#include <llvm/IR/DebugLoc.h>

#include <optional>
#include <string>

#include "learn/plugin/plugin.hpp"

namespace llvm {
class Function;
} // namespace llvm

namespace kernhone {

struct Decision {
    const llvm::Function &function;
    llvm::DebugLoc place; // empty for the function as a whole
    bool is_change;       // false if the code is left as LLVM would have it
    std::string message;
    // In the policy's own unit, where it was estimated.
    std::optional<double> plain_cost = std::nullopt, chosen_cost = std::nullopt;
};

// Gives it as a remark of the pass kernhone-POLICY, passed or missed, and to -kernhone-decisions.
void explain(const Policy &policy, const Decision &decision);

} // namespace kernhone

#endif
