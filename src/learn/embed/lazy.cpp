#include "learn/embed/lazy.h"

#include <llvm/IR/Function.h>
#include <llvm/Support/Error.h>

bool lazy_load(LLVMValueRef function) {
    return !llvm::errorToBool(llvm::unwrap<llvm::Function>(function)->materialize());
}

void lazy_drop(LLVMValueRef value) {
    llvm::Function &function = *llvm::unwrap<llvm::Function>(value);
    if (llvm::any_of(function, [](llvm::BasicBlock &block) { return block.hasAddressTaken(); }))
        return;
    for (llvm::BasicBlock &block : function) block.dropAllReferences();
    while (!function.empty()) function.back().eraseFromParent();
    llvm::BasicBlock::Create(function.getContext(), "", &function);
}
