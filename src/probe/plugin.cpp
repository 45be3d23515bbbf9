// The plugin for clang's -fpass-plugin. When the optimiser is done with device code, it has
// kernhone-probe add the probes, and takes the result in the module's place. ROCm links LLVM into
// its clang statically, so only what every clang itself uses can be called from here.
#include <dlfcn.h>

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/IRMover.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/SourceMgr.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include "probe/catalog.h"

using namespace llvm;

namespace {

bool has_kernel(const Module &module) {
    return any_of(module, [](const Function &function) {
        return !function.isDeclaration() &&
               (function.getCallingConv() == CallingConv::AMDGPU_KERNEL ||
                function.getCallingConv() == CallingConv::PTX_Kernel);
    });
}

std::string tool_path() {
    Dl_info place{};
    dladdr(reinterpret_cast<void *>(&tool_path), &place);
    StringRef own = place.dli_fname ? place.dli_fname : "";
    SmallString<256> path;
    if (sys::fs::real_path(own, path)) path = own;
    sys::path::remove_filename(path);
    sys::path::append(path, "kernhone-probe");
    return std::string(path);
}

// Null, with the reason, on failure. The tool prints its own.
std::unique_ptr<Module> probe(const Module &module, std::string &why) {
    SmallString<128> path;
    int descriptor;
    if (std::error_code failure =
            sys::fs::createTemporaryFile("kernhone", "bc", descriptor, path)) {
        why = "cannot make a temporary file: " + failure.message();
        return nullptr;
    }
    FileRemover remover(path);
    {
        raw_fd_ostream file(descriptor, true);
        WriteBitcodeToFile(module, file, true);
    }
    std::string tool = tool_path();
    if (sys::ExecuteAndWait(tool, {tool, path, path}, std::nullopt, {}, 0, 0, &why) != 0) {
        why = tool + " failed" + (why.empty() ? "" : ": " + why);
        return nullptr;
    }
    SMDiagnostic diagnostic;
    std::unique_ptr<Module> probed = parseIRFile(path, diagnostic, module.getContext());
    why = diagnostic.getMessage();
    return probed;
}

std::vector<GlobalValue *> symbols_of(Module &module) {
    std::vector<GlobalValue *> symbols;
    for (GlobalValue &symbol : module.global_values()) symbols.push_back(&symbol);
    return symbols;
}

Error replace_contents(Module &module, std::unique_ptr<Module> contents) {
    module.dropAllReferences();
    for (GlobalValue *symbol : symbols_of(module)) {
        symbol->removeDeadConstantUsers();
        symbol->eraseFromParent();
    }
    while (!module.named_metadata_empty())
        module.eraseNamedMetadata(&*module.named_metadata_begin());
    module.setModuleInlineAsm("");
    std::vector<GlobalValue *> definitions = symbols_of(*contents);
    erase_if(definitions, [](const GlobalValue *symbol) { return symbol->isDeclaration(); });
    return IRMover(module).move(std::move(contents), definitions, nullptr, false);
}

struct AddProbes : PassInfoMixin<AddProbes> {
    static bool isRequired() {
        return true;
    }

    // A program without probes still works, and the collector says which kernels lack them.
    static PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
        if (!has_kernel(module)) return PreservedAnalyses::all();
        std::string why;
        std::unique_ptr<Module> probed = probe(module, why);
        if (!probed) {
            errs() << module.getSourceFileName() << ": warning: the kernels get no probes: " << why
                   << "\n";
            return PreservedAnalyses::all();
        }
        analyses.invalidate(module, PreservedAnalyses::none());
        if (Error failure = replace_contents(module, std::move(probed)))
            module.getContext().emitError(toString(std::move(failure)));
        return PreservedAnalyses::none();
    }
};

// Once AMD's printf and malloc are inlined, nothing else tells their accesses from the program's.
struct MarkLibraries : PassInfoMixin<MarkLibraries> {
    static bool isRequired() {
        return true;
    }

    static void mark(Function &function, SmallPtrSetImpl<Function *> &seen) {
        if (!seen.insert(&function).second) return;
        for (Instruction &instruction : instructions(function)) {
            auto *call = dyn_cast<CallBase>(&instruction);
            if (call && call->getCalledFunction()) mark(*call->getCalledFunction(), seen);
            instruction.setMetadata(LIBRARY_MARK, MDNode::get(function.getContext(), {}));
        }
    }

    static PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
        SmallPtrSet<Function *, 32> seen;
        for (Function &function : module)
            for (StringRef start : {"__ockl_printf", "__ockl_fprintf", "__ockl_hostcall",
                                    "__ockl_dm_", "__ockl_grid_", "__ockl_wgred", "__printf_alloc"})
                if (function.getName().starts_with(start)) mark(function, seen);
        return PreservedAnalyses::all();
    }
};

} // namespace

extern "C" __attribute__((visibility("default"))) PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "kernhone-probes", "1", [](PassBuilder &builder) {
                builder.registerPipelineStartEPCallback(
                    [](ModulePassManager &passes, auto...) { passes.addPass(MarkLibraries()); });
                builder.registerOptimizerLastEPCallback(
                    [](ModulePassManager &passes, auto...) { passes.addPass(AddProbes()); });
            }};
}
