#ifndef KERNHONE_EMULATOR_ENGINE_PREPARE_H
#define KERNHONE_EMULATOR_ENGINE_PREPARE_H

#include <llvm-c/Core.h>

#include "base/error.h"
#include "model/arch.h"

// Brings a linked module into the form that the decoder reads. It is as device_ir_prepare says, it
// has no buffer intrinsics, and shared and private pointers are 32 bits wide.
bool prepare_module(LLVMModuleRef module, const struct arch *arch, struct error *error);

#endif
