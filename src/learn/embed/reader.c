#include "learn/embed/reader.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/IRReader.h>
#include <llvm/Config/llvm-config.h>
#include <string.h>

#include "base/array.h"

// Without a handler, LLVM prints its warnings, and exits on an error.
static void ignore_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context) {
    (void)diagnostic;
    (void)context;
}

static LLVMContextRef new_context(void) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, ignore_diagnostic, NULL);
    return context;
}

// Compilers sign their IR in its metadata. Bitcode's own messages name its producer.
static void explain(const char *message, const char *text, struct error *error) {
    int length = (int)strnlen(message, 1000);
    while (length && message[length - 1] == '\n') length--;
    error_set(error, "%.*s\nKernhone reads IR with LLVM " LLVM_VERSION_STRING ".", length, message);
    static const char *const signatures[] = {"clang version ", "flang version ", "rustc version "};
    for (size_t at = 0; at < COUNT_OF(signatures); at++) {
        const char *signature = strstr(text, signatures[at]);
        if (!signature) continue;
        size_t start = strlen(signatures[at]);
        error_set(error,
                  "%s This file is from %.*s. Text from another version may not parse, but "
                  "bitcode from an older one does.",
                  error->message, (int)(start + strspn(signature + start, "0123456789.")),
                  signature);
        return;
    }
}

LLVMModuleRef reader_parse(const char *name, const struct text *contents, struct error *error) {
    const char *bytes = text_string(contents);
    size_t skipped = starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0;
    if (!contents->length) {
        error_set(error, "%s is empty", name);
        return NULL;
    }
    if (starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff")) {
        error_set(error, "%s is in UTF-16. Save it as UTF-8", name);
        return NULL;
    }
    if (starts_with(bytes, "\177ELF")) {
        error_set(error, "%s is machine code, not IR. Compile with -emit-llvm", name);
        return NULL;
    }
    LLVMContextRef context = new_context();
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
        bytes + skipped, contents->length - skipped, name, true);
    LLVMModuleRef module = NULL;
    char *message = NULL;
    if (LLVMParseIRInContext2(context, buffer, &module, &message)) {
        explain(message ? message : name, bytes, error);
        LLVMContextDispose(context);
        module = NULL;
    }
    LLVMDisposeMessage(message);
    LLVMDisposeMemoryBuffer(buffer);
    return module;
}

LLVMModuleRef reader_open(const char *name, const struct text *contents) {
    if (!starts_with(text_string(contents), "BC\xc0\xde")) return NULL;
    LLVMContextRef context = new_context();
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(contents->bytes, contents->length, name, false);
    LLVMModuleRef module;
    if (!LLVMGetBitcodeModuleInContext2(context, buffer, &module))
        return module; // it has the buffer
    LLVMDisposeMemoryBuffer(buffer);
    LLVMContextDispose(context);
    return NULL;
}

void reader_free(LLVMModuleRef module) {
    LLVMContextDispose(LLVMGetModuleContext(module));
}
