// kernhone-probe INPUT OUTPUT [CHIP]: adds probes to a file of device IR. The plugin and the Triton
// hook both run it, so neither needs more of LLVM than its host already has, and a fault here
// cannot take their compiler down. OUTPUT is text if it ends in .ll, and else bitcode.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include <llvm-c/BitWriter.h>
#include <llvm-c/IRReader.h>
#include <llvm/Config/llvm-config.h>

#include "base/path.h"
#include "base/text.h"
#include "probe/module.h"

static bool fail_with(char *message, const char *path, struct error *error) {
    error_set(error, "%s: %s", path, message);
    LLVMDisposeMessage(message);
    return false;
}

static bool read_module(LLVMContextRef context, const char *path, LLVMModuleRef *module,
                        struct error *error) {
    LLVMMemoryBufferRef buffer;
    char *message;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message))
        return fail_with(message, path, error);
#if LLVM_VERSION_MAJOR >= 22
    bool unreadable = LLVMParseIRInContext2(context, buffer, module, &message);
    LLVMDisposeMemoryBuffer(buffer);
#else
    bool unreadable = LLVMParseIRInContext(context, buffer, module, &message);
#endif
    return !unreadable || fail_with(message, path, error);
}

// One serves all of NVIDIA's chips. They lie beside this program.
static bool read_library(LLVMContextRef context, const struct arch *arch, LLVMModuleRef *library,
                         struct error *error) {
    char own[PATH_MAX], path[PATH_MAX + 32];
    if (!realpath("/proc/self/exe", own))
        return FAIL_ERRNO(error, "cannot find the probes' device code");
    snprintf(path, sizeof path, "%.*s%s.bc", (int)(path_name(own) - own), own,
             arch->vendor == VENDOR_AMD ? arch->name : "nvptx64");
    if (read_module(context, path, library, error)) return true;
    return FAIL(error, "%s. Build Kernhone with %s in CMAKE_HIP_ARCHITECTURES", error->message,
                arch->name);
}

static bool write_module(LLVMModuleRef module, const char *path, struct error *error) {
    char *message;
    if (ends_with(path, ".ll"))
        return !LLVMPrintModuleToFile(module, path, &message) || fail_with(message, path, error);
    return LLVMWriteBitcodeToFile(module, path) == 0 || FAIL(error, "cannot write %s", path);
}

static bool probe_file(const char *input, const char *output, const char *chip,
                       struct error *error) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module, library;
    const struct arch *arch;
    return read_module(context, input, &module, error) &&
           probe_find_arch(module, chip, &arch, error) &&
           (!arch || (read_library(context, arch, &library, error) &&
                      probe_module(module, library, arch, error))) &&
           write_module(module, output, error);
}

int main(int count, char **words) {
    struct error error = {ERROR_USAGE, "give INPUT OUTPUT [CHIP]"};
    if ((count == 3 || count == 4) && probe_file(words[1], words[2], words[3], &error)) return 0;
    fprintf(stderr, "kernhone-probe: %s\n", error.message);
    return error.kind == ERROR_USAGE ? 2 : 1;
}
