#include "device_ir/prepare.h"

#include <llvm-c/Target.h>

#include "device_ir/ir.h"
#include "device_ir/lower.h"
#include "device_ir/sites.h"

static bool is_only_read(LLVMValueRef pointer) {
    for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsALoadInst(user)) continue;
        if (LLVMIsAMemCpyInst(user) && LLVMGetOperand(user, 0) != pointer) continue;
        bool derives = LLVMIsAGetElementPtrInst(user) || LLVMIsAAddrSpaceCastInst(user);
        if (!derives || !is_only_read(user)) return false;
    }
    return true;
}

static bool is_grid_constant(LLVMValueRef function, unsigned index) {
    static const char name[] = "nvvm.grid_constant";
    return LLVMGetStringAttributeAtIndex(function, index + 1, name, sizeof name - 1);
}

// As on a GPU, a kernel reads its arguments in place if it can, and else from a private copy.
static void copy_arguments(LLVMBuilderRef builder, LLVMValueRef function) {
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
    for (unsigned index = 0; index < LLVMCountParams(function); index++) {
        LLVMValueRef parameter = LLVMGetParam(function, index);
        LLVMAttributeRef by_value = ir_attribute(function, index + 1, "byval");
        if (!by_value || is_grid_constant(function, index)) continue;
        if (ir_is_kernel(function) && is_only_read(parameter)) continue;

        LLVMTypeRef type = LLVMGetTypeAttributeValue(by_value);
        unsigned alignment = ir_parameter_alignment(function, index, type);
        ir_build_before(builder, ir_next_instruction(function, NULL));
        LLVMValueRef copy = ir_build_variable(builder, type);
        LLVMSetAlignment(copy, alignment);
        copy = LLVMBuildPointerCast(builder, copy, LLVMTypeOf(parameter), "");
        LLVMReplaceAllUsesWith(parameter, copy);
        LLVMBuildMemCpy(builder, copy, alignment, parameter, alignment,
                        LLVMConstInt(LLVMInt64TypeInContext(LLVMGetTypeContext(type)),
                                     LLVMABISizeOfType(layout, type), false));
    }
}

bool device_ir_prepare(LLVMModuleRef module, const struct arch *arch, struct error *error) {
    bool inlines = false;
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function)) {
        if (LLVMIsDeclaration(function)) continue;
        ir_remove_attribute(function, "optnone");
        if (ir_is_kernel(function) || !device_ir_in_vendor_header(function)) continue;
        ir_remove_attribute(function, "noinline");
        ir_add_attribute(function, "alwaysinline", 0);
        inlines = true;
    }
    if (inlines && !device_ir_run_passes(module, arch, "always-inline,function(sroa)", error))
        return false;

    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function))
        if (!LLVMIsDeclaration(function)) copy_arguments(builder, function);
    LLVMDisposeBuilder(builder);
    return device_ir_lower(module, arch, error);
}
