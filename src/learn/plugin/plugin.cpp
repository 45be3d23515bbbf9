#include "learn/plugin/plugin.hpp"

#include <dlfcn.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/xxhash.h>

using namespace llvm;
using namespace kernhone;

namespace {

const Policy *const policies[] = {&phases_policy, &loops_policy, &regalloc_policy};

// NOLINTBEGIN(bugprone-throwing-static-initialization): this is how LLVM learns of options
cl::OptionCategory category("Kernhone's options");
cl::list<std::string> chosen("kernhone-policies", cl::CommaSeparated, cl::cat(category),
                             cl::desc("The policies to use (default: those that suit the -O)"));
cl::list<std::string> models("kernhone-model", cl::value_desc("POLICY=RUNNER"), cl::cat(category),
                             cl::desc("A policy's model, in place of the shipped one"));
cl::opt<unsigned> budget("kernhone-budget", cl::cat(category),
                         cl::desc("How many candidates to try"));
cl::opt<std::string> goal("kernhone-goal", cl::cat(category), cl::desc("size, balanced or speed"));
cl::opt<std::string> report("kernhone-report", cl::value_desc("FILE"), cl::cat(category),
                            cl::desc("Describe the choice there, in JSON"));
cl::opt<std::string> output("kernhone-output", cl::value_desc("FILE"), cl::cat(category),
                            cl::desc("Write the result there: .ll, .bc, .s, or else an object"));
cl::opt<std::string> decisions("kernhone-decisions", cl::value_desc("FILE"), cl::cat(category),
                               cl::desc("Append each decision there, as a line of JSON"));
// NOLINTEND(bugprone-throwing-static-initialization)

std::string onnx_runner(StringRef path) {
    return "onnx:" + join(split(path, ','), ",,");
}

std::string shipped_model(const Policy &policy) {
    Dl_info library;
    SmallString<256> path;
    if (dladdr(reinterpret_cast<void *>(shipped_model), &library) &&
        !sys::fs::real_path(library.dli_fname, path))
        sys::path::remove_filename(path);
    sys::path::append(path, "models", Twine(policy.name) + ".onnx");
    return std::string(path);
}

void register_passes(PassBuilder &builder) {
    for (const Policy *policy : policies)
        if (policy->register_passes) policy->register_passes(builder);
}

bool generate_code(Module &module, TargetMachine &machine, CodeGenFileType type,
                   raw_pwrite_stream &stream) {
    return any_of(policies, [&](const Policy *policy) {
        return policy->generate_code && policy->generate_code(module, machine, type, stream);
    });
}

} // namespace

bool settings::is_chosen(const Policy &policy, bool otherwise) {
    return chosen.empty() ? otherwise : is_contained(chosen, policy.name);
}

void settings::choose_alone(const Policy &policy) {
    if (chosen.empty()) chosen.push_back(policy.name);
}

std::string settings::runner(const Policy &policy) {
    for (StringRef model : reverse(models)) {
        auto [name, runner] = model.split('=');
        if (name != policy.name) continue;
        if (runner == "random") return "random:0";
        bool is_bare_file = runner.ends_with(".onnx") && !runner.starts_with("onnx:");
        return is_bare_file ? onnx_runner(runner) : runner.str();
    }
    return onnx_runner(shipped_model(policy));
}

unsigned settings::budget(unsigned otherwise) {
    return ::budget.getNumOccurrences() ? ::budget : otherwise;
}

StringRef settings::goal() {
    return ::goal;
}

StringRef settings::report_path() {
    return report;
}

StringRef settings::output_path() {
    return output;
}

StringRef settings::decisions_path() {
    return decisions;
}

uint64_t settings::host_hash() {
    auto line = MemoryBuffer::getFileAsStream("/proc/self/cmdline");
    std::string kept;
    static const char *const irrelevant[] = {"-kernhone-", "-M", "-Xclang", "-mllvm"};
    for (StringRef word : split(line ? (*line)->getBuffer() : "", '\0'))
        if (word.starts_with("-") &&
            none_of(irrelevant, [&](const char *start) { return word.starts_with(start); }))
            kept += word.str() + '\0';
    return xxh3_64bits(kept);
}

void kernhone::report_error(Module &module, const Policy &policy, const char *message) {
    module.getContext().emitError(Twine("kernhone ") + policy.name + ": " + message);
}

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "kernhone", KERNHONE_VERSION, register_passes, generate_code};
}
