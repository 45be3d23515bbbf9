#include "device_ir/ir.h"

#include <string.h>

#include <llvm-c/DebugInfo.h>

static LLVMContextRef context_of(LLVMValueRef value) {
    return LLVMGetTypeContext(LLVMTypeOf(value));
}

const char *ir_name(LLVMValueRef value) {
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name : "";
}

const char *ir_callee_name(LLVMValueRef instruction) {
    if (!LLVMIsACallInst(instruction)) return "";
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    return LLVMIsAFunction(callee) ? ir_name(callee) : "";
}

unsigned ir_address_space(LLVMValueRef pointer) {
    LLVMTypeRef type = LLVMTypeOf(pointer);
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind) type = LLVMGetElementType(type);
    return LLVMGetPointerAddressSpace(type);
}

bool ir_is_kernel(LLVMValueRef function) {
    unsigned convention = LLVMGetFunctionCallConv(function);
    return convention == LLVMPTXKernelCallConv || convention == LLVMAMDGPUKERNELCallConv;
}

LLVMValueRef ir_pointer_origin(LLVMValueRef pointer) {
    // Unreachable code may derive a pointer from itself.
    for (int depth = 0; depth < 64; depth++) {
        if (!LLVMIsAConstantExpr(pointer) && !LLVMIsAInstruction(pointer)) break;
        LLVMOpcode opcode = LLVMIsAConstantExpr(pointer) ? LLVMGetConstOpcode(pointer)
                                                         : LLVMGetInstructionOpcode(pointer);
        if (opcode != LLVMGetElementPtr && opcode != LLVMAddrSpaceCast) break;
        pointer = LLVMGetOperand(pointer, 0);
    }
    return pointer;
}

bool ir_has_fields(LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return kind == LLVMStructTypeKind || kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind;
}

unsigned ir_field_count(LLVMTypeRef type) {
    switch (LLVMGetTypeKind(type)) {
    case LLVMStructTypeKind: return LLVMCountStructElementTypes(type);
    case LLVMArrayTypeKind: return (unsigned)LLVMGetArrayLength2(type);
    default: return LLVMGetVectorSize(type);
    }
}

LLVMTypeRef ir_field_type(LLVMTypeRef type, unsigned index) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, index)
                                                       : LLVMGetElementType(type);
}

uint64_t ir_field_offset(LLVMTargetDataRef layout, LLVMTypeRef type, unsigned index) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind
               ? LLVMOffsetOfElement(layout, type, index)
               : index * LLVMABISizeOfType(layout, LLVMGetElementType(type));
}

bool ir_next_index(LLVMTargetDataRef layout, struct index_walk *walk) {
    if (++walk->position >= (unsigned)LLVMGetNumOperands(walk->address)) return false;
    LLVMValueRef index = LLVMGetOperand(walk->address, walk->position);
    walk->index = NULL;
    walk->offset = 0;
    if (walk->type && LLVMGetTypeKind(walk->type) == LLVMStructTypeKind) {
        if (ir_has_fields(LLVMTypeOf(index))) index = LLVMGetAggregateElement(index, 0);
        unsigned field = (unsigned)LLVMConstIntGetZExtValue(index);
        walk->offset = ir_field_offset(layout, walk->type, field);
        walk->type = ir_field_type(walk->type, field);
        return true;
    }
    walk->type =
        walk->type ? LLVMGetElementType(walk->type) : LLVMGetGEPSourceElementType(walk->address);
    walk->stride = LLVMABISizeOfType(layout, walk->type);
    if (LLVMIsAConstantInt(index) && LLVMSizeOfTypeInBits(layout, LLVMTypeOf(index)) <= 64)
        walk->offset = (uint64_t)LLVMConstIntGetSExtValue(index) * walk->stride;
    else
        walk->index = index;
    return true;
}

LLVMTypeRef ir_type_in_memory(LLVMValueRef function, unsigned index) {
    LLVMAttributeRef attribute = ir_attribute(function, index + 1, "byval");
    if (!attribute) attribute = ir_attribute(function, index + 1, "byref");
    return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

unsigned ir_parameter_alignment(LLVMValueRef function, unsigned index, LLVMTypeRef type) {
    LLVMAttributeRef attribute = ir_attribute(function, index + 1, "align");
    if (attribute) return (unsigned)LLVMGetEnumAttributeValue(attribute);
    return LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(function)), type);
}

LLVMValueRef ir_next_instruction(LLVMValueRef function, LLVMValueRef previous) {
    LLVMValueRef next = previous ? LLVMGetNextInstruction(previous) : NULL;
    if (next) return next;
    LLVMBasicBlockRef block = previous ? LLVMGetNextBasicBlock(LLVMGetInstructionParent(previous))
                                       : LLVMGetFirstBasicBlock(function);
    return block ? LLVMGetFirstInstruction(block) : NULL;
}

static unsigned attribute_kind(const char *name) {
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

LLVMAttributeRef ir_attribute(LLVMValueRef function_or_call, LLVMAttributeIndex index,
                              const char *name) {
    if (LLVMIsAFunction(function_or_call))
        return LLVMGetEnumAttributeAtIndex(function_or_call, index, attribute_kind(name));
    return LLVMGetCallSiteEnumAttribute(function_or_call, index, attribute_kind(name));
}

void ir_add_attribute(LLVMValueRef function, const char *name, uint64_t value) {
    LLVMAddAttributeAtIndex(
        function, LLVMAttributeFunctionIndex,
        LLVMCreateEnumAttribute(context_of(function), attribute_kind(name), value));
}

void ir_remove_attribute(LLVMValueRef function, const char *name) {
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind(name));
}

bool ir_has_mark(LLVMValueRef instruction, const char *name) {
    unsigned kind = LLVMGetMDKindIDInContext(context_of(instruction), name, (unsigned)strlen(name));
    return LLVMIsAInstruction(instruction) && LLVMGetMetadata(instruction, kind);
}

void ir_build_before(LLVMBuilderRef builder, LLVMValueRef instruction) {
    LLVMPositionBuilderBefore(builder, instruction);
    LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(instruction));
}

LLVMValueRef ir_build_offset(LLVMBuilderRef builder, LLVMValueRef pointer, LLVMValueRef bytes) {
    if (LLVMIsNull(bytes)) return pointer;
    return LLVMBuildGEP2(builder, LLVMInt8TypeInContext(context_of(pointer)), pointer, &bytes, 1,
                         "");
}

LLVMValueRef ir_build_variable(LLVMBuilderRef builder, LLVMTypeRef type) {
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder));
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function);
    LLVMBuilderRef at_entry = LLVMCreateBuilderInContext(LLVMGetTypeContext(type));
    LLVMPositionBuilder(at_entry, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef variable = LLVMBuildAlloca(at_entry, type, "");
    LLVMDisposeBuilder(at_entry);
    return variable;
}

void ir_replace(LLVMValueRef instruction, LLVMValueRef replacement) {
    if (replacement) LLVMReplaceAllUsesWith(instruction, replacement);
    LLVMInstructionEraseFromParent(instruction);
}

LLVMBasicBlockRef ir_split_block(LLVMBuilderRef builder, LLVMValueRef first) {
    LLVMBasicBlockRef head = LLVMGetInstructionParent(first);
    LLVMBasicBlockRef tail =
        LLVMAppendBasicBlockInContext(context_of(first), LLVMGetBasicBlockParent(head), "");
    LLVMMoveBasicBlockAfter(tail, head);

    // Replacing a block is the only way to rename it in its successors' phis. That also turns the
    // branches to it, which the second replacement turns back: an empty block has no successors.
    LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(head), LLVMBasicBlockAsValue(tail));
    LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(tail), LLVMBasicBlockAsValue(head));

    LLVMPositionBuilderAtEnd(builder, tail);
    for (LLVMValueRef instruction = first, next; instruction; instruction = next) {
        next = LLVMGetNextInstruction(instruction);
        LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(instruction));
        LLVMInstructionRemoveFromParent(instruction);
        LLVMInsertIntoBuilder(builder, instruction);
    }
    LLVMPositionBuilderAtEnd(builder, head);
    LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(first));
    return tail;
}

bool ir_is_address_taken(LLVMValueRef function) {
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!LLVMIsACallInst(user) ||
            use != LLVMGetOperandUse(user, (unsigned)LLVMGetNumOperands(user) - 1))
            return true;
    }
    return false;
}
