// Reads IR, as text or bitcode.
#ifndef KERNHONE_LEARN_EMBED_READER_H
#define KERNHONE_LEARN_EMBED_READER_H

#include <llvm-c/Core.h>

#include "base/error.h"
#include "base/text.h"

// The module has a context of its own, and does not refer to `contents`. `name` is for messages.
LLVMModuleRef reader_parse(const char *name, const struct text *contents, struct error *error);
// Frees the context too.
void reader_free(LLVMModuleRef module);

#endif
