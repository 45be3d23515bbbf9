// What the search needs of LLVM and its C interface does not give.
#ifndef KERNHONE_LEARN_PHASES_COMPILER_H
#define KERNHONE_LEARN_PHASES_COMPILER_H

#include <llvm-c/TargetMachine.h>

#include "base/error.h"
#include "base/text.h"

// An option is written as on a command line, "-name" or "-name=value", and ends at a space. Setting
// one changes the whole process.
bool compiler_set_option(const char *option, struct error *error);
bool compiler_option_is_set(const char *option);
void compiler_reset_option(const char *option);

// Runs a pipeline as `opt -passes=PIPELINE -opt-disable=SKIPPED` would, and then the verifier.
bool compiler_run_passes(LLVMModuleRef module, LLVMTargetMachineRef machine, const char *pipeline,
                         const char *skipped, struct error *error);

// Appends bitcode that keeps the order of uses, on which the results of passes depend.
void compiler_write_bitcode(LLVMModuleRef module, struct text *bitcode);

// Appends the machine code, and leaves the module fit for nothing else. Unless `cycles` is NULL, it
// gets an estimate of the code's run time. Faults in the code go to the context's diagnostics.
bool compiler_emit(LLVMModuleRef module, LLVMTargetMachineRef machine, LLVMCodeGenFileType type,
                   struct text *code, double *cycles, struct error *error);

// For a forked child: LLVM's fatal errors no longer lead back into the host's handlers.
void compiler_leave_host(void);

#endif
