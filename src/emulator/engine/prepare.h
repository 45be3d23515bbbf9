#ifndef KERNHONE_EMULATOR_ENGINE_PREPARE_H
#define KERNHONE_EMULATOR_ENGINE_PREPARE_H

#include <llvm-c/Core.h>

#include "base/error.h"
#include "model/arch.h"

// Brings a linked module into the form that the decoder reads. It is lowered as device_ir_lower
// says; functions from vendors' headers are inlined, so that their callers' lines are known; no
// function writes to an argument passed by value; and shared and private pointers are 32 bits wide.
bool prepare_module(LLVMModuleRef module, const struct arch *arch, struct error *error);

#endif
