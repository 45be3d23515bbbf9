#ifndef KERNHONE_LEARN_EMBED_NAMES_H
#define KERNHONE_LEARN_EMBED_NAMES_H

#include <llvm-c/Core.h>
#include <stdbool.h>

// The empty string if it has none. LLVM owns it.
const char *name_of(LLVMValueRef value);

// Whether `wanted` is the symbol, or its demangled name. For `ns::f<int>(int)` so are `ns::f<int>`,
// `ns::f`, `f<int>` and `f`.
bool name_matches(const char *symbol, const char *wanted);

#endif
