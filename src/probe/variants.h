// Makes the probed variants of a kernel, beside it.
#ifndef KERNHONE_PROBE_VARIANTS_H
#define KERNHONE_PROBE_VARIANTS_H

#include "probe/catalog.h"
#include "probe/plan.h"

// The module must hold the functions of device.cpp, and no debug information. The variant gets
// copies of all that the kernel calls. NULL when memory runs out.
LLVMValueRef variant_make(const struct plan *plan, enum variant variant);

#endif
