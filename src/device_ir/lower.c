// The back ends do their work on memory accesses in two places. IR passes infer address spaces,
// drop repeated loads and merge neighbours; those are run here as they are. Instruction selection
// then expands copies and splits what is too wide or too loosely aligned, and accesses.c does that
// on the IR. Last, AMD's own analysis marks the loads that its scalar unit will serve.
#include "device_ir/lower.h"

#include <pthread.h>

#include <llvm-c/Error.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>

#include "base/map.h"
#include "device_ir/accesses.h"
#include "device_ir/ir.h"

#define MERGE_ACCESSES                                                                             \
    "infer-address-spaces,separate-const-offset-from-gep,slsr,gvn,nary-reassociate,early-cse,"     \
    "infer-alignment,load-store-vectorizer"

// Before LLVM 21 this analysis cannot be named in a pipeline, and then fewer loads count as scalar.
#if LLVM_VERSION_MAJOR >= 21
#define MARK_SCALAR_LOADS ",amdgpu-annotate-uniform"
#else
#define MARK_SCALAR_LOADS ""
#endif

static const struct {
    const char *triple, *before_splitting, *after_splitting;
} targets[] = {
    [VENDOR_NVIDIA] = {"nvptx64-nvidia-cuda", "function(sroa," MERGE_ACCESSES ")", "function(dce)"},
    [VENDOR_AMD] = {"amdgcn-amd-amdhsa",
                    "function(sroa,amdgpu-promote-alloca-to-vector," MERGE_ACCESSES ")",
                    "function(dce" MARK_SCALAR_LOADS ")"},
};

const char *device_ir_triple(enum vendor vendor) {
    return targets[vendor].triple;
}

static void register_targets(void) {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
}

static LLVMTargetMachineRef create_machine(const struct arch *arch, struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_targets);

    const char *triple = device_ir_triple(arch->vendor);
    LLVMTargetRef target;
    char *message;
    if (LLVMGetTargetFromTriple(triple, &target, &message)) {
        error_set(error, "this LLVM cannot compile for %s: %s", triple, message);
        LLVMDisposeMessage(message);
        return NULL;
    }
    return LLVMCreateTargetMachine(target, triple, arch->name, "", LLVMCodeGenLevelAggressive,
                                   LLVMRelocDefault, LLVMCodeModelDefault);
}

bool device_ir_run_passes(LLVMModuleRef module, const struct arch *arch, const char *pipeline,
                          struct error *error) {
    LLVMTargetMachineRef machine = create_machine(arch, error);
    if (!machine) return false;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(module, pipeline, machine, options);
    LLVMDisposePassBuilderOptions(options);
    LLVMDisposeTargetMachine(machine);
    if (!failure) return true;

    char *message = LLVMGetErrorMessage(failure);
    error_set(error, "cannot lower the device code: %s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static bool is_shared_array(LLVMValueRef value) {
    return LLVMIsAGlobalVariable(value) && ir_address_space(value) == ADDRESS_SHARED &&
           LLVMTypeIsSized(LLVMGlobalGetValueType(value));
}

static bool is_ragged(LLVMValueRef array) {
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(array));
    return LLVMABISizeOfType(layout, LLVMGlobalGetValueType(array)) % 16 != 0;
}

// Adds the function's ragged arrays to the map if it has more than one.
static bool find_crowded_arrays(LLVMValueRef function, struct map *crowded) {
    LLVMValueRef first = NULL;
    for (LLVMValueRef instruction = NULL;
         (instruction = ir_next_instruction(function, instruction));) {
        for (int index = 0; index < LLVMGetNumOperands(instruction); index++) {
            LLVMValueRef array = ir_pointer_origin(LLVMGetOperand(instruction, (unsigned)index));
            if (array == first || !is_shared_array(array) || !is_ragged(array)) continue;
            if (!first)
                first = array;
            else if (!map_put(crowded, (uintptr_t)first, first) ||
                     !map_put(crowded, (uintptr_t)array, array))
                return false;
        }
    }
    return true;
}

// ptxas lays shared memory out itself, so it knows more of an array's alignment than the IR says,
// and merges accesses by that. An array is taken to start on a multiple of 16 bytes unless it is
// ragged, with a size that is no such multiple, and may come after another that is.
static bool align_shared_arrays(LLVMModuleRef module) {
    struct map crowded = {0};
    bool complete = true;
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function && complete;
         function = LLVMGetNextFunction(function))
        complete = find_crowded_arrays(function, &crowded);
    for (LLVMValueRef array = LLVMGetFirstGlobal(module); array && complete;
         array = LLVMGetNextGlobal(array))
        if (is_shared_array(array) && LLVMGetAlignment(array) < 16 &&
            !map_get(&crowded, (uintptr_t)array))
            LLVMSetAlignment(array, 16);
    map_free(&crowded);
    return complete;
}

bool device_ir_lower(LLVMModuleRef module, const struct arch *arch, struct error *error) {
    if (arch->vendor == VENDOR_NVIDIA && !align_shared_arrays(module)) return FAIL_NO_MEMORY(error);
    if (!device_ir_run_passes(module, arch, targets[arch->vendor].before_splitting, error))
        return false;
    split_accesses(module, arch->vendor);
    return device_ir_run_passes(module, arch, targets[arch->vendor].after_splitting, error);
}
