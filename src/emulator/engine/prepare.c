#include "emulator/engine/prepare.h"

#include <llvm-c/Target.h>

#include "base/text.h"
#include "device_ir/buffers.h"
#include "device_ir/prepare.h"

static bool shorten_pointers(LLVMModuleRef module, struct error *error) {
    struct text layout = {0};
    text_format(&layout, "%s-p3:32:32-p5:32:32", LLVMGetDataLayoutStr(module));
    bool done = !layout.failed;
    if (done) LLVMSetDataLayout(module, text_string(&layout) + (text_string(&layout)[0] == '-'));
    text_free(&layout);
    return done || FAIL_NO_MEMORY(error);
}

bool prepare_module(LLVMModuleRef module, const struct arch *arch, struct error *error) {
    if (!device_ir_prepare(module, arch, error)) return false;
    buffers_expand(module);
    return shorten_pointers(module, error);
}
