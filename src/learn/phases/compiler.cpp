#include <llvm/Analysis/RuntimeLibcallInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Target/TargetMachine.h>

#include <csignal>

#include "learn/phases/throughput.hpp"

extern "C" {
#include "learn/phases/compiler.h"
}

using namespace llvm;

namespace {

std::pair<StringRef, StringRef> name_and_value(const char *option) {
    return StringRef(option).split(' ').first.ltrim('-').split('=');
}

cl::Option *find_option(const char *option) {
    return cl::getRegisteredOptions().lookup(name_and_value(option).first);
}

// Puts the estimator after the last pass that changes machine code, before that code is freed.
class EstimatingPassManager : public legacy::PassManager {
  public:
    explicit EstimatingPassManager(double *result) : cycles(result) {}

    void add(Pass *pass) override {
        if (cycles && pass->getPassName() == "Free MachineFunction")
            legacy::PassManager::add(kernhone::create_throughput_estimator(cycles));
        legacy::PassManager::add(pass);
    }

  private:
    double *cycles;
};

} // namespace

bool compiler_set_option(const char *option, error *error) {
    auto [name, value] = name_and_value(option);
    cl::Option *found = find_option(option);
    return (found && !found->addOccurrence(0, name, value)) ||
           FAIL(error, "LLVM refuses the option %s", option);
}

bool compiler_option_is_set(const char *option) {
    cl::Option *found = find_option(option);
    return found && found->getNumOccurrences();
}

void compiler_reset_option(const char *option) {
    if (cl::Option *found = find_option(option)) found->reset();
}

bool compiler_run_passes(LLVMModuleRef module, LLVMTargetMachineRef machine, const char *pipeline,
                         const char *skipped, error *error) {
    SmallVector<StringRef> skipped_names;
    StringRef(skipped).split(skipped_names, ',', -1, false);
    PassInstrumentationCallbacks callbacks;
    callbacks.registerShouldRunOptionalPassCallback([&](StringRef pass, const Any &unit) {
        const Function *function = nullptr;
        if (const auto *whole = any_cast<const Function *>(&unit)) function = *whole;
        if (const auto *loop = any_cast<const Loop *>(&unit))
            function = (*loop)->getHeader()->getParent();
        if (function && function->hasOptNone()) return false;
        return !is_contained(skipped_names, callbacks.getPassNameForClassName(pass));
    });

    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager cycles;
    ModuleAnalysisManager modules;
    PassBuilder builder(reinterpret_cast<TargetMachine *>(machine), {}, std::nullopt, &callbacks);
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(cycles);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, cycles, modules);

    ModulePassManager passes;
    if (Error fault = builder.parsePassPipeline(passes, pipeline))
        return FAIL(error, "%s", toString(std::move(fault)).c_str());
    passes.run(*unwrap(module), modules);
    return !verifyModule(*unwrap(module)) || FAIL(error, "it failed the verifier");
}

void compiler_write_bitcode(LLVMModuleRef module, text *bitcode) {
    SmallString<0> bytes;
    raw_svector_ostream stream(bytes);
    WriteBitcodeToFile(*unwrap(module), stream, true);
    text_add_bytes(bitcode, bytes.data(), bytes.size());
}

bool compiler_emit(LLVMModuleRef module, LLVMTargetMachineRef machine, LLVMCodeGenFileType type,
                   text *code, double *cycles, error *error) {
    TargetMachine &target = *reinterpret_cast<TargetMachine *>(machine);
    const TargetOptions &options = target.Options;
    SmallString<0> bytes;
    {
        raw_svector_ostream stream(bytes);
        EstimatingPassManager passes(cycles);
        passes.add(createTargetTransformInfoWrapperPass(target.getTargetIRAnalysis()));
        passes.add(new TargetLibraryInfoWrapperPass(
            TargetLibraryInfoImpl(target.getTargetTriple(), options.VecLib)));
        passes.add(new RuntimeLibraryInfoWrapper(target.getTargetTriple(), options.ExceptionModel,
                                                 options.FloatABIType, options.EABIVersion,
                                                 options.MCOptions.ABIName, options.VecLib));
        auto file =
            type == LLVMObjectFile ? CodeGenFileType::ObjectFile : CodeGenFileType::AssemblyFile;
        if (target.addPassesToEmitFile(passes, stream, nullptr, file))
            return FAIL(error, "LLVM cannot write that kind of file for this target");
        passes.run(*unwrap(module));
    }
    text_add_bytes(code, bytes.data(), bytes.size());
    return !code->failed || FAIL_NO_MEMORY(error);
}

void compiler_leave_host(void) {
    CrashRecoveryContext::Disable();
    // That put back LLVM's earlier handlers, which would remove the host's output file.
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    remove_fatal_error_handler();
    install_fatal_error_handler([](void *, const char *, bool) { abort(); });
}
