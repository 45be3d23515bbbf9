// Adds probed variants and a catalog to each kernel of a module.
#ifndef KERNHONE_PROBE_MODULE_H
#define KERNHONE_PROBE_MODULE_H

#include <llvm-c/Core.h>

#include "base/error.h"
#include "model/arch.h"

// The chip that a module's kernels are for, or `fallback` if they do not say; it may be NULL. An
// error if the cost model does not know it. `*arch` is NULL if no kernel is left to probe.
bool probe_find_arch(LLVMModuleRef module, const char *fallback, const struct arch **arch,
                     struct error *error);

// `library` is device.cpp for that chip, in the same context, and is consumed. What the module
// held stays as it was, but that its variables may be aligned further.
bool probe_module(LLVMModuleRef module, LLVMModuleRef library, const struct arch *arch,
                  struct error *error);

#endif
