// libkernhone-plugin.so holds all the learned policies, for clang's -fpass-plugin and for the
// -load-pass-plugin of opt and llc. A policy is one row in plugin.cpp.
#ifndef KERNHONE_LEARN_PLUGIN_PLUGIN_HPP
#define KERNHONE_LEARN_PLUGIN_PLUGIN_HPP

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/CodeGen.h>

#include <string>

namespace llvm {
class Module;
class PassBuilder;
class TargetMachine;
class raw_pwrite_stream;
} // namespace llvm

namespace kernhone {

// Either function may be null.
struct Policy {
    const char *name;
    void (*register_passes)(llvm::PassBuilder &builder);
    // Runs before the host's code generator. True if it has written the output in its stead.
    bool (*generate_code)(llvm::Module &module, llvm::TargetMachine &machine,
                          llvm::CodeGenFileType type, llvm::raw_pwrite_stream &output);
};

extern const Policy phases_policy, loops_policy, regalloc_policy;

// What the -kernhone-* options say. They are not known until the host has parsed its command line.
namespace settings {

// Whether -kernhone-policies names it; `otherwise` if that option is absent.
bool is_chosen(const Policy &policy, bool otherwise);
// As if -kernhone-policies named it alone, unless that option was given.
void choose_alone(const Policy &policy);
// From -kernhone-model, else the shipped model: a string for the bridge, or "random:SEED".
std::string runner(const Policy &policy);
unsigned budget(unsigned otherwise);
// These are empty unless given.
llvm::StringRef goal();
llvm::StringRef report_path();
llvm::StringRef output_path();
llvm::StringRef decisions_path();

// A hash of the options on the host's command line, less these and the names of files.
uint64_t host_hash();

} // namespace settings

// Makes the host fail, with this message.
void report_error(llvm::Module &module, const Policy &policy, const char *message);

} // namespace kernhone

#endif
