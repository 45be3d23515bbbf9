// Copies of functions and calls that take more arguments, which LLVM's C interface does not offer.
#ifndef KERNHONE_PROBE_COPY_H
#define KERNHONE_PROBE_COPY_H

#include <llvm-c/Core.h>

#include "base/map.h"

// A copy in the same module, with `added` i64 parameters after its own, and with no debug
// information of its own. `twins` gets the copy of the function and of each parameter, block and
// instruction. It no longer claims to leave memory or the other lanes alone. NULL when memory runs
// out.
LLVMValueRef copy_function(LLVMValueRef function, const char *name, unsigned added,
                           struct map *twins);

// Builds a call like `call`, to `callee`, with the arguments in `added` after its own. NULL when
// memory runs out.
LLVMValueRef copy_call(LLVMBuilderRef builder, LLVMValueRef call, LLVMValueRef callee,
                       const LLVMValueRef *added, unsigned added_count);

#endif
