#ifndef KERNHONE_DEVICE_IR_ACCESSES_H
#define KERNHONE_DEVICE_IR_ACCESSES_H

#include <llvm-c/Core.h>

#include "model/arch.h"

// Rewrites every copy, fill, load and store as loads and stores that the vendor's chips have.
// They keep the source line of what they replace.
void split_accesses(LLVMModuleRef module, enum vendor vendor);

#endif
