// Loads modules, and gives their variables and functions addresses.
#include <stdio.h>
#include <string.h>

#include <llvm-c/Analysis.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>

#include "base/demangle.h"
#include "collect/recorder.h"
#include "device_ir/ir.h"
#include "device_ir/lower.h"
#include "device_ir/sites.h"
#include "emulator/engine/constants.h"
#include "emulator/engine/device.h"
#include "emulator/engine/prepare.h"

// Without a handler, LLVM prints an error and exits.
static void keep_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context) {
    struct engine_module *module = context;
    if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError) return;
    char *description = LLVMGetDiagInfoDescription(diagnostic);
    snprintf(module->diagnostic, sizeof module->diagnostic, "%s", description);
    LLVMDisposeMessage(description);
}

static bool check_image(const struct arch *arch, LLVMModuleRef image, struct error *error) {
    const char *triple = device_ir_triple(arch->vendor);
    if (strncmp(LLVMGetTarget(image), triple, strcspn(triple, "-")) != 0)
        return FAIL(error, "the device code is for '%s', but %s needs %s", LLVMGetTarget(image),
                    arch->name, triple);
    char *message = NULL;
    bool broken = LLVMVerifyModule(image, LLVMReturnStatusAction, &message);
    if (broken) error_set(error, "the device code is not valid IR: %s", message);
    LLVMDisposeMessage(message);
    return !broken;
}

static bool add_image(struct engine_module *module, const struct engine_image *image,
                      struct error *error) {
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(image->bytes, image->size, "image");
    LLVMModuleRef parsed;
    char *message;
    bool unreadable = LLVMParseIRInContext2(module->context, buffer, &parsed, &message);
    LLVMDisposeMemoryBuffer(buffer);
    if (unreadable) {
        error_set(error, "the device code is not LLVM IR that the emulator can read: %.*s",
                  (int)strcspn(message, "\n"), message);
        LLVMDisposeMessage(message);
        return false;
    }
    if (!check_image(module->engine->arch, parsed, error)) {
        LLVMDisposeModule(parsed);
        return false;
    }
    if (!module->ir) {
        module->ir = parsed;
        return true;
    }
    return !LLVMLinkModules2(module->ir, parsed) ||
           FAIL(error, "cannot link the device code: %s", module->diagnostic);
}

static void save_code(struct engine_module *module) {
    struct recorder *recorder = module->engine->recorder;
    bool captures = order_captures(recorder_order(recorder));
    if (!captures && recorder_order(recorder)->subject != SUBJECT_SOURCE) return;
    if (!captures) device_ir_charge_lines(module->ir);
    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(module->ir);
    const char *bytes = LLVMGetBufferStart(bitcode);
    size_t size = LLVMGetBufferSize(bitcode);
    if (captures)
        module->bitcode = (struct engine_image){arena_copy(&module->arena, bytes, size), size};
    else
        module->code = recorder_code(recorder, bytes, size);
    LLVMDisposeMemoryBuffer(bitcode);
}

static bool load(struct engine_module *module, const struct engine_image *images, size_t count,
                 struct error *error) {
    module->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(module->context, keep_diagnostic, module);
    module->folder = LLVMCreateBuilderInContext(module->context);
    if (!count) return FAIL(error, "there is no device code to load");
    for (size_t index = 0; index < count; index++)
        if (!add_image(module, &images[index], error)) return false;
    struct engine *engine = module->engine;
    save_code(module);
    if (!prepare_module(module->ir, engine->arch, error)) return false;
    module->layout = LLVMGetModuleDataLayout(module->ir);

    pthread_mutex_lock(&engine->lock);
    bool kept = ARRAY_PUSH(&engine->modules, module);
    // Each module has its own function addresses, so a pointer from another is not mistaken.
    module->function_addresses = FUNCTION_WINDOW + engine->modules.count * WINDOW_BYTES;
    pthread_mutex_unlock(&engine->lock);
    return kept || FAIL_NO_MEMORY(error);
}

struct engine_module *engine_load(struct engine *engine, const struct engine_image *images,
                                  size_t count, struct error *error) {
    struct engine_module *module = calloc(1, sizeof *module);
    if (!module) {
        error_set(error, "out of memory");
        return NULL;
    }
    module->engine = engine;
    if (load(module, images, count, error)) return module;
    module_free(module);
    return NULL;
}

void module_free(struct engine_module *module) {
    MAP_EACH (entry, &module->kernels) kernel_free(entry->value);
    map_free(&module->kernels);
    map_free(&module->addresses);
    LLVMDisposeBuilder(module->folder);
    if (module->ir) LLVMDisposeModule(module->ir);
    LLVMContextDispose(module->context);
    arena_release(&module->arena);
    free(module);
}

uint64_t module_function_address(struct engine_module *module, LLVMValueRef function) {
    void *address = map_get(&module->addresses, (uintptr_t)function);
    if (address) return (uintptr_t)address;
    address = (void *)(module->function_addresses += 16);
    return map_put(&module->addresses, (uintptr_t)function, address) ? (uintptr_t)address : 0;
}

// Variables ----------------------------------------------------------------------------------

static size_t variable_size(const struct engine_module *module, LLVMValueRef variable) {
    return LLVMABISizeOfType(module->layout, LLVMGlobalGetValueType(variable));
}

static enum allocation_kind variable_kind(LLVMValueRef variable) {
    return ir_address_space(variable) == ADDRESS_CONSTANT || LLVMIsGlobalConstant(variable)
               ? ALLOCATION_CONSTANT
               : ALLOCATION_VARIABLE;
}

// The address comes first, since an initial value may point at its own variable.
static bool settle(struct engine_module *module, LLVMValueRef variable, char *home) {
    if (!map_put(&module->addresses, (uintptr_t)variable, home)) return false;
    struct evaluation evaluation = {.module = module};
    constant_write(&evaluation, LLVMGetInitializer(variable), home);
    if (evaluation.obstacle) {
        map_remove(&module->addresses, (uintptr_t)variable);
        return false;
    }
    if (LLVMGetLinkage(variable) != LLVMPrivateLinkage)
        engine_announce(
            module->engine,
            (struct allocation){home, variable_size(module, variable), ALLOCATION_VARIABLE, false},
            demangle(&module->arena, ir_name(variable)));
    return true;
}

char *module_variable(struct engine_module *module, LLVMValueRef variable) {
    char *home = map_get(&module->addresses, (uintptr_t)variable);
    if (home || LLVMIsDeclaration(variable)) return home;
    home = allocations_add(&module->engine->allocations, variable_size(module, variable),
                           variable_kind(variable));
    return home && settle(module, variable, home) ? home : NULL;
}

static LLVMValueRef named_variable(const struct engine_module *module, const char *name) {
    LLVMValueRef variable = LLVMGetNamedGlobal(module->ir, name);
    bool usable =
        variable && !LLVMIsDeclaration(variable) && ir_address_space(variable) != ADDRESS_SHARED;
    return usable ? variable : NULL;
}

bool engine_find_variable(struct engine_module *module, const char *name,
                          struct allocation *variable) {
    pthread_mutex_lock(&module->engine->lock);
    LLVMValueRef found = named_variable(module, name);
    char *home = found ? module_variable(module, found) : NULL;
    if (home)
        *variable =
            (struct allocation){home, variable_size(module, found), variable_kind(found), false};
    pthread_mutex_unlock(&module->engine->lock);
    return home;
}

bool engine_place_variable(struct engine_module *module, const char *name, void *storage) {
    struct engine *engine = module->engine;
    pthread_mutex_lock(&engine->lock);
    LLVMValueRef variable = named_variable(module, name);
    bool placed = variable && !map_get(&module->addresses, (uintptr_t)variable);
    if (placed) {
        size_t size = variable_size(module, variable);
        // This is refused if the storage is an allocation already, which serves as well.
        allocations_register(&engine->allocations, storage, size, ALLOCATION_MANAGED);
        memset(storage, 0, size);
        placed = settle(module, variable, storage);
    }
    pthread_mutex_unlock(&engine->lock);
    return placed;
}
