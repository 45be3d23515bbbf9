#include "emulator/engine/run/capturing.h"

#include <string.h>

#include <llvm-c/DebugInfo.h>

#include "base/path.h"
#include "device_ir/ir.h"

static bool read_memory(void *to, uint64_t from, size_t size) {
    return memcpy(to, (const void *)(uintptr_t)from, size);
}

// Only a variable that has been used has a home. Literals and true constants belong to the code.
static bool list_variables(struct snapshot *snapshot, const struct engine_module *module) {
    for (LLVMValueRef global = LLVMGetFirstGlobal(module->ir); global;
         global = LLVMGetNextGlobal(global)) {
        struct captured_memory variable = {
            .base = (uintptr_t)map_get(&module->addresses, (uintptr_t)global),
            .kind =
                ir_address_space(global) == ADDRESS_CONSTANT ? MEMORY_CONSTANT : MEMORY_VARIABLE,
            .symbol = ir_name(global),
        };
        if (!variable.base ||
            (LLVMIsGlobalConstant(global) && !LLVMIsExternallyInitialized(global)))
            continue;
        variable.size = LLVMABISizeOfType(module->layout, LLVMGlobalGetValueType(global));
        if (!ARRAY_PUSH(&snapshot->variables, variable)) return false;
    }
    return true;
}

static void find_source(struct snapshot *snapshot, LLVMValueRef function) {
    unsigned name_length = 0, folder_length = 0;
    const char *name = LLVMGetDebugLocFilename(function, &name_length);
    const char *folder = LLVMGetDebugLocDirectory(function, &folder_length);
    if (!name_length || !(name = arena_copy(&snapshot->arena, name, name_length))) return;
    folder = folder_length ? arena_copy(&snapshot->arena, folder, folder_length) : NULL;
    snapshot->launch.texts[TEXT_SOURCE] = path_join(&snapshot->arena, folder, name);
    snapshot->launch.source_line = LLVMGetDebugLocLine(function);
}

void capturing_take(struct snapshot *snapshot, const struct kernel *kernel,
                    const struct engine_launch *launch) {
    struct captured_launch *captured = &snapshot->launch;
    const struct engine_kernel *public = &kernel->public;
    struct parameter_place *places =
        ARENA_NEW(&snapshot->arena, struct parameter_place, public->parameter_count + 1);
    if (!places || !kernel->module->bitcode.bytes || !list_variables(snapshot, kernel->module)) {
        snapshot_abandon(snapshot, "out of memory");
        return;
    }
    for (size_t at = 0; at < public->parameter_count; at++)
        places[at] =
            (struct parameter_place){public->parameters[at].offset, public->parameters[at].size};
    captured->runner = RUNNER_EMULATOR;
    captured->shape.shared_bytes = (uint32_t)launch->dynamic_shared_bytes;
    captured->shape.cooperative = launch->cooperative;
    captured->parameters = places;
    captured->parameter_count = (uint32_t)public->parameter_count;
    captured->arguments = launch->arguments;
    captured->argument_bytes = (uint32_t)public->argument_bytes;
    find_source(snapshot, kernel->functions.items[0]);
    snapshot->code = kernel->module->bitcode.bytes;
    snapshot->code_size = kernel->module->bitcode.size;
    snapshot->read = read_memory;
    snapshot_take(snapshot);
}
