// Inline PTX, which is decoded and not run.
#include "base/text.h"
#include "emulator/engine/decode/decode.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct text ir = {0};
    text_add(
        &ir,
        "target triple = \"nvptx64-nvidia-cuda\"\n"
        "define ptx_kernel void @kernel(ptr %p, i32 %r, float %f, i64 %l, i16 %h, double %d) {\n"
        "%results = call {i32, float, i64} asm sideeffect \"");
    for (size_t at = 0; at < size; at++) text_format(&ir, "\\%02x", bytes[at]);
    text_add(&ir,
             "\", \"=r,=f,=l,l,r,f,l,h,d\"(ptr %p, i32 %r, float %f, i64 %l, i16 %h, double %d)\n"
             "store {i32, float, i64} %results, ptr %p\nret void }");
    struct error error;
    struct engine *engine = engine_open(arch_find("sm_90"), NULL, &error);
    require(engine != NULL);
    struct engine_module *module =
        engine_load(engine, &(struct engine_image){ir.bytes, ir.length}, 1, &error);
    if (module) {
        struct kernel *kernel = (struct kernel *)engine_find_kernel(module, "kernel");
        require(kernel && (kernel->program = decode_kernel(kernel, false, &error)));
    }
    engine_close(engine);
    text_free(&ir);
    return 0;
}
