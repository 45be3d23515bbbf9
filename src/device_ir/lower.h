// The one step that brings device IR near to machine code before anything is counted on it.
#ifndef KERNHONE_DEVICE_IR_LOWER_H
#define KERNHONE_DEVICE_IR_LOWER_H

#include <llvm-c/Core.h>

#include "base/error.h"
#include "model/arch.h"

// Lowers a module for nvptx64 or amdgcn as the back end will, without changing what it computes.
// Afterwards pointers have the address space that can be inferred for them, neighbouring accesses
// are merged, no memcpy, memmove or memset is left, and each load and store is one that the chip
// has: of a scalar or a vector, and 1, 2, 4, 8, 12 or 16 bytes wide.
bool device_ir_lower(LLVMModuleRef module, const struct arch *arch, struct error *error);

// Runs a pipeline in the syntax of `opt -passes`, knowing the chip.
bool device_ir_run_passes(LLVMModuleRef module, const struct arch *arch, const char *pipeline,
                          struct error *error);

// The target triple of a vendor's device code.
const char *device_ir_triple(enum vendor vendor);

#endif
