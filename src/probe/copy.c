#include "probe/copy.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "device_ir/ir.h"

static bool is_belied(LLVMAttributeRef attribute) {
    static const char *const kinds[] = {"memory", "nosync", "speculatable", "alwaysinline",
                                        "inlinehint"};
    // AMD's kernels are given only the registers that they are known to read.
    static const char *const starts[] = {"amdgpu-no-workitem-id", "amdgpu-no-workgroup-id",
                                         "amdgpu-no-dispatch-ptr", "amdgpu-no-cluster-id"};
    unsigned length;
    for (size_t at = 0; LLVMIsStringAttribute(attribute) && at < COUNT_OF(starts); at++)
        if (starts_with(LLVMGetStringAttributeKind(attribute, &length), starts[at])) return true;
    for (size_t at = 0; LLVMIsEnumAttribute(attribute) && at < COUNT_OF(kinds); at++)
        if (LLVMGetEnumAttributeKind(attribute) ==
            LLVMGetEnumAttributeKindForName(kinds[at], strlen(kinds[at])))
            return true;
    return false;
}

// Copies the attributes of a function or a call, and of its first `count` parameters, to another
// of the same kind. Those that a probe would belie are left out.
static bool copy_attributes(LLVMValueRef from, LLVMValueRef to, unsigned count) {
    bool is_call = LLVMIsACallInst(from);
    for (LLVMAttributeIndex index = LLVMAttributeFunctionIndex; index != count + 1; index++) {
        unsigned size =
            (is_call ? LLVMGetCallSiteAttributeCount : LLVMGetAttributeCountAtIndex)(from, index);
        LLVMAttributeRef *attributes = calloc(size + 1, sizeof *attributes);
        if (!attributes) return false;
        (is_call ? LLVMGetCallSiteAttributes : LLVMGetAttributesAtIndex)(from, index, attributes);
        for (unsigned at = 0; at < size; at++)
            if (!is_belied(attributes[at]))
                (is_call ? LLVMAddCallSiteAttribute : LLVMAddAttributeAtIndex)(to, index,
                                                                               attributes[at]);
        free((void *)attributes);
    }
    return true;
}

static LLVMValueRef declare_copy(LLVMValueRef function, const char *name, unsigned added) {
    LLVMTypeRef type = LLVMGlobalGetValueType(function);
    unsigned count = LLVMCountParams(function);
    LLVMTypeRef *types = calloc(count + added, sizeof *types);
    if (!types) return NULL;
    LLVMGetParamTypes(type, types);
    for (unsigned at = 0; at < added; at++)
        types[count + at] = LLVMInt64TypeInContext(LLVMGetTypeContext(type));
    LLVMValueRef copy =
        LLVMAddFunction(LLVMGetGlobalParent(function), name,
                        LLVMFunctionType(LLVMGetReturnType(type), types, count + added, false));
    free((void *)types);
    LLVMSetFunctionCallConv(copy, LLVMGetFunctionCallConv(function));
    ir_add_attribute(copy, "convergent", 0);
    return copy_attributes(function, copy, count) ? copy : NULL;
}

static void *twin_of(const struct map *twins, void *original) {
    return map_get(twins, (uintptr_t)original) ?: original;
}

// The blocks that a phi names cannot be changed, so it starts empty.
static bool copy_instructions(LLVMValueRef function, LLVMValueRef copy, struct map *twins) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    bool fits = true;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, copy, ""));
        fits &= map_put(twins, (uintptr_t)block, LLVMGetInsertBlock(builder));
        for (LLVMValueRef own = LLVMGetFirstInstruction(block); own;
             own = LLVMGetNextInstruction(own)) {
            LLVMValueRef twin = LLVMIsAPHINode(own) ? LLVMBuildPhi(builder, LLVMTypeOf(own), "")
                                                    : LLVMInstructionClone(own);
            if (!LLVMIsAPHINode(own)) LLVMInsertIntoBuilder(builder, twin);
            fits &= map_put(twins, (uintptr_t)own, twin);
        }
    }
    LLVMDisposeBuilder(builder);
    return fits;
}

LLVMValueRef copy_function(LLVMValueRef function, const char *name, unsigned added,
                           struct map *twins) {
    LLVMValueRef copy = declare_copy(function, name, added);
    bool fits = copy && copy_instructions(function, copy, twins) &&
                map_put(twins, (uintptr_t)function, copy);
    for (unsigned index = 0; fits && index < LLVMCountParams(function); index++)
        fits = map_put(twins, (uintptr_t)LLVMGetParam(function, index), LLVMGetParam(copy, index));
    for (LLVMValueRef own = NULL; fits && (own = ir_next_instruction(function, own));) {
        LLVMValueRef twin = twin_of(twins, own);
        for (unsigned index = 0; index < (unsigned)LLVMGetNumOperands(own); index++) {
            LLVMValueRef used = LLVMGetOperand(own, index);
            if (!LLVMIsAFunction(used)) used = twin_of(twins, used);
            if (LLVMIsAPHINode(own))
                LLVMAddIncoming(
                    twin, &used,
                    (LLVMBasicBlockRef[]){twin_of(twins, LLVMGetIncomingBlock(own, index))}, 1);
            else
                LLVMSetOperand(twin, index, used);
        }
    }
    return fits ? copy : NULL;
}

LLVMValueRef copy_call(LLVMBuilderRef builder, LLVMValueRef call, LLVMValueRef callee,
                       const LLVMValueRef *added, unsigned added_count) {
    unsigned count = LLVMGetNumArgOperands(call);
    LLVMValueRef *arguments = calloc(count + added_count, sizeof *arguments);
    if (!arguments) return NULL;
    for (unsigned at = 0; at < count + added_count; at++)
        arguments[at] = at < count ? LLVMGetOperand(call, at) : added[at - count];
    LLVMValueRef copy = LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, arguments,
                                       count + added_count, "");
    free((void *)arguments);
    LLVMSetInstructionCallConv(copy, LLVMGetFunctionCallConv(callee));
    return copy_attributes(call, copy, count) ? copy : NULL;
}
