// Reads IR, as text or bitcode.
#ifndef KERNHONE_LEARN_EMBED_READER_H
#define KERNHONE_LEARN_EMBED_READER_H

#include <llvm-c/Core.h>

#include "base/error.h"
#include "base/text.h"

// The module has a context of its own, and does not refer to `contents`. `name` is for messages.
LLVMModuleRef reader_parse(const char *name, const struct text *contents, struct error *error);
// The same for bitcode, with the bodies left in `contents` (see lazy.h), which must outlive the
// module. NULL if it is anything but sound bitcode; reader_parse then says why.
LLVMModuleRef reader_open(const char *name, const struct text *contents);
// Frees the context too.
void reader_free(LLVMModuleRef module);

#endif
