// What is known of a kernel before it is decoded: its parameters, the functions that it may call,
// and the shared arrays that those use.
#include <stdlib.h>
#include <string.h>

#include "device_ir/ir.h"
#include "emulator/engine/decode/decode.h"
#include "emulator/engine/device.h"

enum { SHARED_ARRAY_PADDING = 16 };

struct survey {
    struct kernel *kernel;
    struct map seen;
    bool calls_through_pointer, failed;
};

static uint64_t align_up(uint64_t offset, uint64_t alignment) {
    return (offset + alignment - 1) / alignment * alignment;
}

static bool is_new(struct survey *survey, LLVMValueRef value) {
    if (map_get(&survey->seen, (uintptr_t)value)) return false;
    survey->failed |= !map_put(&survey->seen, (uintptr_t)value, value);
    return !survey->failed;
}

static void add_function(struct survey *survey, LLVMValueRef function) {
    if (!LLVMIsDeclaration(function) && is_new(survey, function))
        survey->failed |= !ARRAY_PUSH(&survey->kernel->functions, function);
}

static void add_shared_array(struct survey *survey, LLVMValueRef variable) {
    struct kernel *kernel = survey->kernel;
    LLVMTargetDataRef layout = kernel->module->layout;
    uint64_t size = LLVMABISizeOfType(layout, LLVMGlobalGetValueType(variable));
    if (LLVMIsDeclaration(variable) || !size) return; // dynamic shared memory
    kernel->public.static_shared_bytes += size;
    struct shared_array array = {variable, (uint32_t)size, kernel->padded_shared_bytes};
    kernel->padded_shared_bytes += (uint32_t)align_up(size, SHARED_ARRAY_PADDING);
    survey->failed |= !ARRAY_PUSH(&kernel->shared_arrays, array);
}

static void visit_constant(struct survey *survey, LLVMValueRef constant) {
    if (LLVMIsAGlobalVariable(constant)) {
        if (ir_address_space(constant) == ADDRESS_SHARED && is_new(survey, constant))
            add_shared_array(survey, constant);
    } else if (!LLVMIsAFunction(constant) && LLVMGetNumOperands(constant) > 0 &&
               is_new(survey, constant)) {
        for (int index = 0; index < LLVMGetNumOperands(constant); index++)
            visit_constant(survey, LLVMGetOperand(constant, (unsigned)index));
    }
}

static void visit_call(struct survey *survey, LLVMValueRef call) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (LLVMIsAFunction(callee)) {
        add_function(survey, callee);
    } else if (!LLVMIsAInlineAsm(callee) && !survey->calls_through_pointer) {
        survey->calls_through_pointer = true;
        for (LLVMValueRef function = LLVMGetFirstFunction(survey->kernel->module->ir); function;
             function = LLVMGetNextFunction(function))
            if (!ir_is_kernel(function) && ir_is_address_taken(function))
                add_function(survey, function);
    }
}

static void visit_function(struct survey *survey, LLVMValueRef function) {
    struct kernel *kernel = survey->kernel;
    for (LLVMValueRef instruction = NULL;
         (instruction = ir_next_instruction(function, instruction));) {
        if (LLVMIsACallInst(instruction)) visit_call(survey, instruction);
        if (LLVMIsAAllocaInst(instruction) && ir_is_kernel(function))
            kernel->public.local_bytes +=
                LLVMABISizeOfType(kernel->module->layout, LLVMGetAllocatedType(instruction));
        for (int index = 0; index < LLVMGetNumOperands(instruction); index++) {
            LLVMValueRef used = LLVMGetOperand(instruction, (unsigned)index);
            if (LLVMIsAConstant(used)) visit_constant(survey, used);
        }
    }
}

static bool lay_out_parameters(struct kernel *kernel, LLVMValueRef function) {
    unsigned count = LLVMCountParams(function);
    struct engine_parameter *parameters =
        ARENA_NEW(&kernel->module->arena, struct engine_parameter, count + 1);
    if (!parameters) return false;
    uint64_t offset = 0;
    for (unsigned index = 0; index < count; index++) {
        LLVMTypeRef type = ir_type_in_memory(function, index);
        if (type) {
            offset = align_up(offset, ir_parameter_alignment(function, index, type));
        } else {
            type = LLVMTypeOf(LLVMGetParam(function, index));
            offset = align_up(offset, LLVMABIAlignmentOfType(kernel->module->layout, type));
        }
        uint64_t size = LLVMABISizeOfType(kernel->module->layout, type);
        parameters[index] = (struct engine_parameter){(uint32_t)offset, (uint32_t)size};
        offset += size;
    }
    kernel->public.parameters = parameters;
    kernel->public.parameter_count = count;
    kernel->public.argument_bytes = offset;
    return true;
}

// NVIDIA's bound is a list of sizes to multiply; AMD's is the least and the most threads.
static uint32_t launch_bound(LLVMValueRef function, enum vendor vendor) {
    const char *name = vendor == VENDOR_AMD ? "amdgpu-flat-work-group-size" : "nvvm.maxntid";
    LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                                               name, (unsigned)strlen(name));
    if (!attribute) return MOST_BLOCK_THREADS;
    unsigned length;
    const char *list = LLVMGetStringAttributeValue(attribute, &length);
    uint64_t bound = 1, number = 0;
    for (unsigned at = 0; at <= length; at++) {
        if (at < length && list[at] != ',') {
            number = number * 10 + (uint64_t)(list[at] - '0');
        } else {
            bound = vendor == VENDOR_AMD ? number : bound * number;
            number = 0;
        }
    }
    return bound && bound < MOST_BLOCK_THREADS ? (uint32_t)bound : MOST_BLOCK_THREADS;
}

static struct kernel *survey_kernel(struct engine_module *module, LLVMValueRef function) {
    struct kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel) return NULL;
    kernel->module = module;
    kernel->public.name = ir_name(function);
    kernel->public.max_threads = launch_bound(function, module->engine->arch->vendor);

    struct survey survey = {.kernel = kernel};
    add_function(&survey, function);
    for (size_t index = 0; index < kernel->functions.count; index++)
        visit_function(&survey, kernel->functions.items[index]);
    map_free(&survey.seen);
    if (!survey.failed && lay_out_parameters(kernel, function) &&
        map_put(&module->kernels, (uintptr_t)function, kernel))
        return kernel;
    kernel_free(kernel);
    return NULL;
}

const struct engine_kernel *engine_find_kernel(struct engine_module *module, const char *name) {
    pthread_mutex_lock(&module->engine->lock);
    struct kernel *kernel = NULL;
    LLVMValueRef function = LLVMGetNamedFunction(module->ir, name);
    if (function && !LLVMIsDeclaration(function) && ir_is_kernel(function)) {
        kernel = map_get(&module->kernels, (uintptr_t)function);
        if (!kernel) kernel = survey_kernel(module, function);
    }
    pthread_mutex_unlock(&module->engine->lock);
    return kernel ? &kernel->public : NULL;
}

const char *engine_next_kernel(struct engine_module *module, const char *previous) {
    LLVMValueRef function = previous
                                ? LLVMGetNextFunction(LLVMGetNamedFunction(module->ir, previous))
                                : LLVMGetFirstFunction(module->ir);
    while (function && (LLVMIsDeclaration(function) || !ir_is_kernel(function)))
        function = LLVMGetNextFunction(function);
    return function ? ir_name(function) : NULL;
}

void kernel_free(struct kernel *kernel) {
    program_free(kernel->program);
    ARRAY_FREE(&kernel->functions);
    ARRAY_FREE(&kernel->shared_arrays);

    free(kernel);
}
