#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

extern "C" {
#include "learn/phases/traits.h"
}

using namespace llvm;

namespace {

bool pins_code(const Function &function) {
    if (function.isDeclaration()) {
        static const Intrinsic::ID frame_readers[] = {
            Intrinsic::addressofreturnaddress, Intrinsic::eh_dwarf_cfa,  Intrinsic::frameaddress,
            Intrinsic::read_register,          Intrinsic::returnaddress, Intrinsic::sponentry,
            Intrinsic::stackaddress,           Intrinsic::stacksave};
        return is_contained(frame_readers, function.getIntrinsicID()) ||
               function.hasFnAttribute(Attribute::ReturnsTwice);
    }
    // An outlined function would lack what these promise.
    static const char *const promises[] = {"implicit-section-name", "interrupt",
                                           "no_caller_saved_registers", "patchable-function-entry"};
    return (function.hasSection() && function.getSection() != ".text.startup") ||
           function.hasFnAttribute(Attribute::FnRetThunkExtern) ||
           function.hasFnAttribute(Attribute::Naked) ||
           any_of(promises, [&](const char *name) { return function.hasFnAttribute(name); });
}

bool leaves_module(const Instruction &instruction) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    const Function *callee = call ? call->getCalledFunction() : nullptr;
    return call && !isa<IntrinsicInst>(call) && (!callee || callee->isDeclaration());
}

enum heat own_heat(Function &function) {
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    enum heat found = loops.empty() ? HEAT_COLD : HEAT_LOOP;
    for (const Loop *loop : loops.getLoopsInPreorder()) {
        if (any_of(loop->blocks(), [](BasicBlock *block) { return any_of(*block, leaves_module); }))
            continue;
        found = std::max(found, loop->getLoopDepth() > 1 ? HEAT_NESTED_LOOP : HEAT_TIGHT_LOOP);
    }
    return found;
}

// The function into which this one is sure to be inlined, if there is one.
Function *sole_caller(Function &function) {
    if (!function.hasLocalLinkage() || !function.hasOneUse()) return nullptr;
    auto *call = dyn_cast<CallBase>(function.user_back());
    return call ? call->getFunction() : nullptr;
}

void list_warm(Module &module, text *warm) {
    DenseMap<const Function *, enum heat> heats;
    for (Function &function : module) {
        if (function.isDeclaration()) continue;
        enum heat own = own_heat(function);
        for (Function *at = &function; at && heats[at] < own; at = sole_caller(*at))
            heats[at] = own;
    }
    for (const Function &function : module) {
        // Other names cannot be written in an option, or not safely in a shell.
        StringRef name = function.getName();
        if (name.empty() || !all_of(name, [](char at) { return isAlnum(at) || at == '_'; }))
            continue;
        for (int least = HEAT_LOOP; least <= heats.lookup(&function); least++)
            text_format(&warm[least], "%s ", name.str().c_str());
    }
}

} // namespace

void traits_read(LLVMModuleRef module, bool wants_warm, traits *traits) {
    traits->pins_code = any_of(*unwrap(module), pins_code);
    if (wants_warm) list_warm(*unwrap(module), traits->warm);
}

void traits_free(traits *traits) {
    for (text &names : traits->warm) text_free(&names);
}
