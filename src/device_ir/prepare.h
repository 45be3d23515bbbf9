// The form of device IR on which both the emulator and the probes count.
#ifndef KERNHONE_DEVICE_IR_PREPARE_H
#define KERNHONE_DEVICE_IR_PREPARE_H

#include <llvm-c/Core.h>

#include "base/error.h"
#include "model/arch.h"

// Lowers a module as device_ir_lower says. Functions from vendors' headers are inlined first, so
// that their callers' lines are known, and no function then writes to an argument passed by value.
bool device_ir_prepare(LLVMModuleRef module, const struct arch *arch, struct error *error);

#endif
