#include "device_ir/buffers.h"

#include <string.h>

#include <llvm-c/Target.h>

#include "base/array.h"
#include "base/text.h"
#include "device_ir/ir.h"

#define MAKE_DESCRIPTOR "llvm.amdgcn.make.buffer.rsrc"

// What follows the common start of the intrinsic's name; NULL for other instructions.
static const char *operation_of(LLVMValueRef instruction) {
    static const char *const starts[] = {"llvm.amdgcn.raw.ptr.buffer.", "llvm.amdgcn.raw.buffer."};
    const char *name = ir_callee_name(instruction);
    for (size_t at = 0; at < COUNT_OF(starts); at++)
        if (starts_with(name, starts[at]) && !strstr(name, ".format"))
            return name + strlen(starts[at]);
    return NULL;
}

static uint32_t literal(LLVMValueRef call, unsigned index) {
    return (uint32_t)LLVMConstIntGetZExtValue(LLVMGetOperand(call, index));
}

bool buffer_access_of(LLVMValueRef call, struct buffer_access *access) {
    const char *operation = operation_of(call);
    if (!operation) return false;
    if (starts_with(operation, "load") && ends_with(operation, ".lds")) {
        *access = (struct buffer_access){LLVMGetOperand(call, 0),
                                         LLVMGetOperand(call, 3),
                                         LLVMGetOperand(call, 4),
                                         literal(call, 2),
                                         literal(call, 5),
                                         ACCESS_LOAD,
                                         true};
        return true;
    }
    enum access kind = starts_with(operation, "load")    ? ACCESS_LOAD
                       : starts_with(operation, "store") ? ACCESS_STORE
                                                         : ACCESS_ATOMIC;
    LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetCalledValue(call));
    LLVMTypeRef type = LLVMTypeOf(kind == ACCESS_LOAD ? call : LLVMGetOperand(call, 0));
    unsigned first = LLVMGetNumArgOperands(call) - 4;
    *access =
        (struct buffer_access){LLVMGetOperand(call, first),
                               LLVMGetOperand(call, first + 1),
                               LLVMGetOperand(call, first + 2),
                               (uint32_t)LLVMStoreSizeOfType(LLVMGetModuleDataLayout(module), type),
                               0,
                               kind,
                               false};
    return true;
}

// A descriptor has the base in its low 48 bits, and the size in its third word.
static LLVMValueRef build_base(LLVMBuilderRef builder, LLVMValueRef descriptor,
                               LLVMValueRef *size) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(descriptor));
    LLVMTypeRef word = LLVMInt32TypeInContext(context), wide = LLVMInt64TypeInContext(context);
    if (starts_with(ir_callee_name(descriptor), MAKE_DESCRIPTOR)) {
        *size = LLVMBuildZExtOrBitCast(builder, LLVMGetOperand(descriptor, 2), wide, "");
        return LLVMBuildPtrToInt(builder, LLVMGetOperand(descriptor, 0), wide, "");
    }
    if (LLVMGetTypeKind(LLVMTypeOf(descriptor)) == LLVMPointerTypeKind)
        descriptor = LLVMBuildPtrToInt(builder, descriptor, LLVMInt128TypeInContext(context), "");
    LLVMValueRef halves = LLVMBuildBitCast(builder, descriptor, LLVMVectorType(wide, 2), "");
    LLVMValueRef low = LLVMBuildExtractElement(builder, halves, LLVMConstInt(word, 0, false), "");
    LLVMValueRef high = LLVMBuildExtractElement(builder, halves, LLVMConstInt(word, 1, false), "");
    *size = LLVMBuildAnd(builder, high, LLVMConstInt(wide, UINT32_MAX, false), "");
    return LLVMBuildAnd(builder, low, LLVMConstInt(wide, UINT64_MAX >> 16, false), "");
}

LLVMValueRef buffer_build_address(LLVMBuilderRef builder, const struct buffer_access *access,
                                  LLVMValueRef *in_range) {
    LLVMValueRef size, base = build_base(builder, access->descriptor, &size);
    LLVMTypeRef wide = LLVMTypeOf(base);
    LLVMValueRef offset =
        LLVMBuildAdd(builder, LLVMBuildZExt(builder, access->lane_offset, wide, ""),
                     LLVMBuildZExt(builder, access->wave_offset, wide, ""), "");
    offset = LLVMBuildAdd(builder, offset, LLVMConstInt(wide, access->fixed_offset, false), "");
    *in_range = LLVMBuildICmp(builder, LLVMIntULT, offset, size, "");
    return LLVMBuildAdd(builder, base, offset, "");
}

static const struct atomic {
    const char *name;
    LLVMAtomicRMWBinOp operation;
} atomics[] = {
    {"atomic.swap.", LLVMAtomicRMWBinOpXchg}, {"atomic.add.", LLVMAtomicRMWBinOpAdd},
    {"atomic.sub.", LLVMAtomicRMWBinOpSub},   {"atomic.smin.", LLVMAtomicRMWBinOpMin},
    {"atomic.umin.", LLVMAtomicRMWBinOpUMin}, {"atomic.smax.", LLVMAtomicRMWBinOpMax},
    {"atomic.umax.", LLVMAtomicRMWBinOpUMax}, {"atomic.and.", LLVMAtomicRMWBinOpAnd},
    {"atomic.or.", LLVMAtomicRMWBinOpOr},     {"atomic.xor.", LLVMAtomicRMWBinOpXor},
    {"atomic.fadd.", LLVMAtomicRMWBinOpFAdd}, {"atomic.fmin.", LLVMAtomicRMWBinOpFMin},
    {"atomic.fmax.", LLVMAtomicRMWBinOpFMax},
};

static const struct atomic *find_atomic(LLVMValueRef call) {
    for (size_t at = 0; at < COUNT_OF(atomics); at++)
        if (starts_with(operation_of(call), atomics[at].name)) return &atomics[at];
    return NULL;
}

static LLVMValueRef build_plain(LLVMBuilderRef builder, LLVMValueRef call, enum access access,
                                LLVMValueRef pointer) {
    LLVMValueRef data = LLVMGetOperand(call, 0);
    if (access == ACCESS_ATOMIC)
        return LLVMBuildAtomicRMW(builder, find_atomic(call)->operation, pointer, data,
                                  LLVMAtomicOrderingMonotonic, false);
    LLVMValueRef plain = access == ACCESS_LOAD
                             ? LLVMBuildLoad2(builder, LLVMTypeOf(call), pointer, "")
                             : LLVMBuildStore(builder, data, pointer);
    LLVMSetAlignment(plain, 1);
    return plain;
}

static void expand(LLVMBuilderRef builder, LLVMValueRef call, const struct buffer_access *access) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(call));
    ir_build_before(builder, call);
    LLVMValueRef in_range, address = buffer_build_address(builder, access, &in_range);
    LLVMBasicBlockRef before = LLVMGetInstructionParent(call),
                      after = ir_split_block(builder, call);
    LLVMBasicBlockRef inside = LLVMInsertBasicBlockInContext(context, after, "");
    LLVMBuildCondBr(builder, in_range, inside, after);
    LLVMPositionBuilderAtEnd(builder, inside);
    LLVMValueRef plain = build_plain(
        builder, call, access->access,
        LLVMBuildIntToPtr(builder, address, LLVMPointerTypeInContext(context, ADDRESS_GLOBAL), ""));
    LLVMBuildBr(builder, after);

    LLVMValueRef result = NULL;
    if (access->access != ACCESS_STORE) {
        ir_build_before(builder, call);
        result = LLVMBuildPhi(builder, LLVMTypeOf(call), "");
        LLVMAddIncoming(result, (LLVMValueRef[]){LLVMConstNull(LLVMTypeOf(call)), plain},
                        (LLVMBasicBlockRef[]){before, inside}, 2);
    }
    ir_replace(call, result);
    if (starts_with(ir_callee_name(access->descriptor), MAKE_DESCRIPTOR) &&
        !LLVMGetFirstUse(access->descriptor))
        ir_replace(access->descriptor, NULL);
}

void buffers_expand(LLVMModuleRef module) {
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function)) {
        for (LLVMValueRef instruction = ir_next_instruction(function, NULL), next; instruction;
             instruction = next) {
            next = ir_next_instruction(function, instruction);
            struct buffer_access access;
            if (buffer_access_of(instruction, &access) && !access.fills_shared &&
                (access.access != ACCESS_ATOMIC || find_atomic(instruction)))
                expand(builder, instruction, &access);
        }
    }
    LLVMDisposeBuilder(builder);
}
