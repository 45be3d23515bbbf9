#include "emulator/engine/constants.h"

#include <string.h>

#include "device_ir/ir.h"

uint64_t address_window(unsigned address_space) {
    if (address_space == ADDRESS_SHARED) return SHARED_WINDOW;
    return address_space == ADDRESS_PRIVATE ? LOCAL_WINDOW : 0;
}

static uint64_t give_up(struct evaluation *evaluation, LLVMValueRef constant) {
    if (!evaluation->obstacle) evaluation->obstacle = constant;
    return 0;
}

static uint64_t variable_address(const struct evaluation *evaluation, LLVMValueRef variable) {
    if (ir_address_space(variable) != ADDRESS_SHARED)
        return (uintptr_t)module_variable(evaluation->module, variable);
    const struct kernel *kernel = evaluation->kernel;
    if (!kernel) return 0;
    ARRAY_EACH (array, &kernel->shared_arrays)
        if (array->variable == variable)
            return shared_region_start(FIRST_STATIC_REGION +
                                       (size_t)(array - kernel->shared_arrays.items));
    return shared_region_start(DYNAMIC_SHARED_REGION);
}

static uint64_t element_address(struct evaluation *evaluation, LLVMValueRef expression) {
    uint64_t address = constant_bits(evaluation, LLVMGetOperand(expression, 0), 0);
    struct index_walk walk = {.address = expression};
    while (ir_next_index(evaluation->module->layout, &walk)) {
        address += walk.offset;
        if (walk.index) address += constant_bits(evaluation, walk.index, 0) * walk.stride;
    }
    return address;
}

static uint64_t expression_bits(struct evaluation *evaluation, LLVMValueRef expression) {
    LLVMOpcode opcode = LLVMGetConstOpcode(expression);
    if (opcode == LLVMGetElementPtr) return element_address(evaluation, expression);
    LLVMValueRef source = LLVMGetOperand(expression, 0);
    uint64_t left = constant_bits(evaluation, source, 0);
    uint64_t right = LLVMGetNumOperands(expression) > 1
                         ? constant_bits(evaluation, LLVMGetOperand(expression, 1), 0)
                         : 0;
    switch (opcode) {
    case LLVMAddrSpaceCast: return left ? left + address_window(ir_address_space(source)) : 0;
    case LLVMPtrToInt:
    case LLVMPtrToAddr:
    case LLVMIntToPtr:
    case LLVMBitCast:
    case LLVMTrunc: return left;
    case LLVMAdd: return left + right;
    case LLVMSub: return left - right;
    case LLVMXor: return left ^ right;
    default: return give_up(evaluation, expression);
    }
}

uint64_t constant_bits(struct evaluation *evaluation, LLVMValueRef constant, unsigned part) {
    struct engine_module *module = evaluation->module;
    if (LLVMIsUndef(constant) || LLVMIsNull(constant)) return 0;
    LLVMTypeRef type = LLVMTypeOf(constant);
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind) return give_up(evaluation, constant);
    unsigned bits = (unsigned)LLVMSizeOfTypeInBits(module->layout, type);
    if (LLVMIsAConstantFP(constant)) {
        type = LLVMIntTypeInContext(module->context, bits);
        constant = LLVMConstBitCast(constant, type);
    }
    if (LLVMIsAConstantInt(constant)) {
        if (bits <= 64) return LLVMConstIntGetZExtValue(constant);
        LLVMValueRef shifted =
            LLVMBuildLShr(module->folder, constant, LLVMConstInt(type, 64ull * part, false), "");
        return LLVMConstIntGetZExtValue(
            LLVMConstTrunc(shifted, LLVMInt64TypeInContext(module->context)));
    }
    if (bits > 64) return give_up(evaluation, constant);
    if (LLVMIsAConstantExpr(constant))
        return expression_bits(evaluation, constant) & low_bits(bits);
    if (LLVMIsAGlobalAlias(constant))
        return constant_bits(evaluation, LLVMAliasGetAliasee(constant), 0);

    uint64_t address = 0;
    if (LLVMIsAFunction(constant)) address = module_function_address(module, constant);
    if (LLVMIsAGlobalVariable(constant)) address = variable_address(evaluation, constant);
    return address ? address : give_up(evaluation, constant);
}

void constant_write(struct evaluation *evaluation, LLVMValueRef constant, char *memory) {
    if (LLVMIsUndef(constant) || LLVMIsNull(constant)) return;
    LLVMTargetDataRef layout = evaluation->module->layout;
    LLVMTypeRef type = LLVMTypeOf(constant);
    if (LLVMIsAConstantDataSequential(constant)) {
        size_t size;
        const char *bytes = LLVMGetRawDataValues(constant, &size);
        memcpy(memory, bytes, size);
    } else if (ir_has_fields(type)) {
        for (unsigned index = 0; index < ir_field_count(type); index++) {
            LLVMValueRef field = LLVMGetAggregateElement(constant, index);
            uint64_t offset = ir_field_offset(layout, type, index);
            // Vectors of less than a byte an element are packed, which this does not do.
            if (!field || offset >= LLVMABISizeOfType(layout, type) + LLVMIsNull(field))
                give_up(evaluation, constant);
            else
                constant_write(evaluation, field, memory + offset);
        }
    } else {
        size_t size = LLVMStoreSizeOfType(layout, type);
        for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
            uint64_t bits = constant_bits(evaluation, constant, (unsigned)(offset / sizeof bits));
            memcpy(memory + offset, &bits,
                   size - offset < sizeof bits ? size - offset : sizeof bits);
        }
    }
}
