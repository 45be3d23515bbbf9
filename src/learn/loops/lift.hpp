// From a loop in LLVM's IR to a `struct body`, and what it takes to turn that into IR again.
#ifndef KERNHONE_LEARN_LOOPS_LIFT_HPP
#define KERNHONE_LEARN_LOOPS_LIFT_HPP

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/PassManager.h>

extern "C" {
#include "learn/loops/body.h"
}

namespace llvm {
class Instruction;
class Loop;
class PHINode;
class SCEV;
class Type;
class Value;
} // namespace llvm

namespace kernhone::loops {

// False on a loop that is not to be distributed, or not again.
constexpr const char *DISTRIBUTE_OPTION = "llvm.loop.distribute.enable";

// An operation's value, or one from outside the loop.
struct Input {
    int operation = ABSENT;
    llvm::Value *invariant = nullptr;
};

struct Origin {
    llvm::Instruction *instruction; // null for a select that stands for control flow
    llvm::Type *type;
    // The instruction's operands, with nothing for an address in a stream. A carry has its source.
    llvm::SmallVector<Input, 3> inputs;
};

struct Lifted {
    struct body body;
    llvm::Loop *loop;
    const llvm::SCEV *backedges;
    llvm::SmallVector<Origin> origins;                   // of each operation
    llvm::SmallVector<const llvm::SCEV *> stream_starts; // of each stream
    llvm::SmallVector<std::pair<llvm::PHINode *, const llvm::SCEV *>> inductions; // with steps
    bool has_own_scopes; // its alias scopes hold only within one iteration
};

// Changes no IR. Gives null, or why the loop cannot be distributed. `lifted` starts zeroed.
const char *lift(llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses, Lifted &lifted);

// Fills in what only the estimate needs, and is too slow to ask about every loop.
void ask_vectoriser(Lifted &lifted, llvm::FunctionAnalysisManager &analyses);

} // namespace kernhone::loops

#endif
