// Function bodies that stay in the bitcode until they are needed. LLVM's C interface can make such
// a module, but cannot load a body.
#ifndef KERNHONE_LEARN_EMBED_LAZY_H
#define KERNHONE_LEARN_EMBED_LAZY_H

#include <llvm-c/Types.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// Does nothing if the body is there. False if it cannot be read.
bool lazy_load(LLVMValueRef function);

// Frees the instructions for good. The function keeps its metadata, and is still no declaration.
void lazy_drop(LLVMValueRef function);

#ifdef __cplusplus
}
#endif

#endif
