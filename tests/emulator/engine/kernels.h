// Runs IR that a test has written. Its kernel is called `kernel` and takes one pointer.
#ifndef KERNHONE_TESTS_EMULATOR_ENGINE_KERNELS_H
#define KERNHONE_TESTS_EMULATOR_ENGINE_KERNELS_H

#include <string.h>

#include "base/text.h"
#include "emulator/engine/engine.h"
#include "unit.h"

#define NVIDIA_TARGET "target triple = \"nvptx64-nvidia-cuda\"\n"
#define AMD_TARGET "target triple = \"amdgcn-amd-amdhsa\"\n"

static inline struct engine *open_engine(const char *arch) {
    struct error error;
    struct engine *engine = engine_open(arch_find(arch), NULL, &error);
    if (!engine) fail_msg("%s", error.message);
    return engine;
}

static inline struct engine_module *load_ir(struct engine *engine, const char *ir) {
    struct error error;
    struct engine_module *module =
        engine_load(engine, &(struct engine_image){ir, strlen(ir)}, 1, &error);
    if (!module) fail_msg("%s\n%s", error.message, ir);
    return module;
}

static inline enum fault_kind launch_block(struct engine *engine, struct engine_module *module,
                                           uint32_t threads, void *memory, struct error *error) {
    struct engine_launch launch = {
        .grid = {1, 1, 1}, .block = {threads, 1, 1}, .arguments = (void *)&memory};
    enum fault_kind fault;
    engine_launch(engine, engine_find_kernel(module, "kernel"), &launch, &fault, error);
    return fault;
}

static inline void run_ir(struct engine *engine, const char *ir, uint32_t threads, void *memory) {
    struct error error;
    if (launch_block(engine, load_ir(engine, ir), threads, memory, &error))
        fail_msg("%s\n%s", error.message, ir);
}

#endif
