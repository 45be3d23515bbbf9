// Turns the types in a kernel's IR into DWARF, so that one reader serves the emulator too. It makes
// an object for this machine that has the IR's debug information and, for code, one empty function.
// Usage: kernhone-ir-types BITCODE SYMBOL > OBJECT
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/TargetMachine.h>

static void copy_units(LLVMModuleRef from, LLVMModuleRef to) {
    enum { MOST_UNITS = 4096 };
    static LLVMValueRef units[MOST_UNITS];
    unsigned count = LLVMGetNamedMetadataNumOperands(from, "llvm.dbg.cu");
    if (count > MOST_UNITS) return;
    LLVMGetNamedMetadataOperands(from, "llvm.dbg.cu", units);
    for (unsigned at = 0; at < count; at++)
        LLVMAddNamedMetadataOperand(to, "llvm.dbg.cu", units[at]);
    static const char version[] = "Debug Info Version";
    LLVMTypeRef word = LLVMInt32TypeInContext(LLVMGetModuleContext(to));
    LLVMAddModuleFlag(to, LLVMModuleFlagBehaviorWarning, version, strlen(version),
                      LLVMValueAsMetadata(LLVMConstInt(word, LLVMDebugMetadataVersion(), false)));
}

static void add_stand_in(LLVMModuleRef module, LLVMMetadataRef description) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMValueRef function = LLVMAddFunction(
        module, "kernel", LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false));
    LLVMSetSubprogram(function, description);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
    LLVMSetCurrentDebugLocation2(
        builder, LLVMDIBuilderCreateDebugLocation(context, 1, 0, description, NULL));
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
}

static bool write_object(LLVMModuleRef module) {
    LLVMTargetRef target;
    LLVMMemoryBufferRef object;
    char *message, *triple = LLVMGetDefaultTargetTriple();
    LLVMSetTarget(module, triple);
    if (LLVMInitializeNativeTarget() || LLVMInitializeNativeAsmPrinter() ||
        LLVMGetTargetFromTriple(triple, &target, &message))
        return false;
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
        target, triple, "", "", LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelDefault);
    return !LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message,
                                                &object) &&
           fwrite(LLVMGetBufferStart(object), LLVMGetBufferSize(object), 1, stdout) == 1 &&
           fflush(stdout) == 0;
}

int main(int count, char **words) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMMemoryBufferRef bitcode;
    LLVMModuleRef device;
    char *message;
    if (count != 3 || LLVMCreateMemoryBufferWithContentsOfFile(words[1], &bitcode, &message) ||
        LLVMParseBitcodeInContext2(context, bitcode, &device))
        return 2;
    LLVMValueRef kernel = LLVMGetNamedFunction(device, words[2]);
    if (!kernel || !LLVMGetSubprogram(kernel)) return 1;
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("types", context);
    copy_units(device, module);
    add_stand_in(module, LLVMGetSubprogram(kernel));
    _Exit(!write_object(module));
}
