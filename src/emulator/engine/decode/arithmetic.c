// LLVM's arithmetic, comparisons and conversions, one element at a time.
#include "emulator/engine/decode/decoder.h"

static operand divide(struct decoder *decoder, bool is_signed, bool wants_remainder, unsigned bits,
                      operand left, operand right) {
    if (is_signed) {
        left = extend_sign(decoder, left, bits);
        right = extend_sign(decoder, right, bits);
    }
    operand result = EMIT(decoder, is_signed ? OP_DIVIDE_SIGNED : OP_DIVIDE, left, right);
    if (wants_remainder)
        result = EMIT(decoder, OP_SUBTRACT, left, EMIT(decoder, OP_MULTIPLY, result, right));
    return wrap(decoder, result, bits);
}

operand integer_operation(struct decoder *decoder, LLVMOpcode opcode, unsigned bits, operand left,
                          operand right) {
    switch (opcode) {
    case LLVMAdd: return wrap(decoder, EMIT(decoder, OP_ADD, left, right), bits);
    case LLVMSub: return wrap(decoder, EMIT(decoder, OP_SUBTRACT, left, right), bits);
    case LLVMMul: return wrap(decoder, EMIT(decoder, OP_MULTIPLY, left, right), bits);
    case LLVMUDiv: return divide(decoder, false, false, bits, left, right);
    case LLVMSDiv: return divide(decoder, true, false, bits, left, right);
    case LLVMURem: return divide(decoder, false, true, bits, left, right);
    case LLVMSRem: return divide(decoder, true, true, bits, left, right);
    case LLVMAnd: return EMIT(decoder, OP_AND, left, right);
    case LLVMOr: return EMIT(decoder, OP_OR, left, right);
    case LLVMXor: return EMIT(decoder, OP_XOR, left, right);
    case LLVMShl: return wrap(decoder, EMIT(decoder, OP_SHIFT_LEFT, left, right), bits);
    case LLVMLShr: return EMIT(decoder, OP_SHIFT_RIGHT, left, right);
    case LLVMAShr:
        left = extend_sign(decoder, left, bits);
        return wrap(decoder, EMIT(decoder, OP_SHIFT_RIGHT_SIGNED, left, right), bits);
    default: return 0;
    }
}

operand compare_integers(struct decoder *decoder, LLVMIntPredicate predicate, unsigned bits,
                         operand left, operand right) {
    static const struct {
        enum opcode opcode;
        bool swaps;
    } tests[] = {
        [LLVMIntEQ] = {OP_EQUAL, false},        [LLVMIntNE] = {OP_UNEQUAL, false},
        [LLVMIntUGT] = {OP_LESS, true},         [LLVMIntUGE] = {OP_AT_MOST, true},
        [LLVMIntULT] = {OP_LESS, false},        [LLVMIntULE] = {OP_AT_MOST, false},
        [LLVMIntSGT] = {OP_LESS_SIGNED, true},  [LLVMIntSGE] = {OP_AT_MOST_SIGNED, true},
        [LLVMIntSLT] = {OP_LESS_SIGNED, false}, [LLVMIntSLE] = {OP_AT_MOST_SIGNED, false},
    };
    if (predicate >= LLVMIntSGT) {
        left = extend_sign(decoder, left, bits);
        right = extend_sign(decoder, right, bits);
    }
    return tests[predicate].swaps ? EMIT(decoder, tests[predicate].opcode, right, left)
                                  : EMIT(decoder, tests[predicate].opcode, left, right);
}

operand absolute_integer(struct decoder *decoder, operand value, unsigned bits) {
    value = extend_sign(decoder, value, bits);
    operand negated = EMIT(decoder, OP_SUBTRACT, literal_like(decoder, 0, value), value);
    return wrap(decoder, EMIT(decoder, OP_MAXIMUM_SIGNED, value, negated), bits);
}

operand funnel_shift(struct decoder *decoder, bool leftward, unsigned bits, operand high,
                     operand low, operand distance) {
    uint64_t known;
    operand rest =
        is_literal(decoder, distance, &known)
            ? literal_like(decoder, bits - known, distance)
            : EMIT(decoder, OP_SUBTRACT, literal_like(decoder, bits, distance), distance);
    high = EMIT(decoder, OP_SHIFT_LEFT, high, leftward ? distance : rest);
    low = EMIT(decoder, OP_SHIFT_RIGHT, low, leftward ? rest : distance);
    return wrap(decoder, EMIT(decoder, OP_OR, high, low), bits);
}

static bool may_contract(LLVMValueRef instruction) {
    return LLVMGetFastMathFlags(instruction) & LLVMFastMathAllowContract;
}

// Both vendors' back ends fuse a product into the sum that follows, and results depend on that.
static operand fuse(struct decoder *decoder, LLVMValueRef sum, enum float_format format,
                    unsigned element) {
    for (unsigned side = 0; side < 2 && may_contract(sum); side++) {
        LLVMValueRef product = LLVMGetOperand(sum, side);
        if (!LLVMIsAInstruction(product) || LLVMGetInstructionOpcode(product) != LLVMFMul ||
            !may_contract(product) ||
            LLVMGetInstructionParent(product) != LLVMGetInstructionParent(sum))
            continue;
        operand sources[3] = {operand_element(decoder, product, 0, element),
                              operand_element(decoder, product, 1, element),
                              operand_element(decoder, sum, !side, element)};
        if (LLVMGetInstructionOpcode(sum) == LLVMFSub)
            sources[side ? 0 : 2] = negate_float(decoder, sources[side ? 0 : 2], format);
        return emit_float(decoder, OP_FUSED_MULTIPLY_ADD, format, sources, ROUND_NEAREST);
    }
    return 0;
}

static operand from_floats(struct decoder *decoder, LLVMValueRef instruction,
                           enum float_format format, unsigned element) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    operand left = operand_element(decoder, instruction, 0, element);
    operand right = operand_element(decoder, instruction, 1, element);
    enum float_format target;
    switch (opcode) {
    case LLVMFAdd:
    case LLVMFSub: {
        operand fused = fuse(decoder, instruction, format, element);
        return fused ? fused
                     : EMIT_FLOAT(decoder, opcode == LLVMFAdd ? OP_FLOAT_ADD : OP_FLOAT_SUBTRACT,
                                  format, left, right);
    }
    case LLVMFMul: return EMIT_FLOAT(decoder, OP_FLOAT_MULTIPLY, format, left, right);
    case LLVMFDiv: return EMIT_FLOAT(decoder, OP_FLOAT_DIVIDE, format, left, right);
    case LLVMFRem: return emit_math(decoder, "fmod", format, (operand[4]){left, right});
    case LLVMFNeg: return negate_float(decoder, left, format);
    case LLVMFCmp:
        return compare_floats(decoder, LLVMGetFCmpPredicate(instruction), format, left, right);
    case LLVMFPToSI:
    case LLVMFPToUI:
        return float_to_integer(decoder, left, format,
                                element_bits(decoder, LLVMTypeOf(instruction)),
                                opcode == LLVMFPToSI, ROUND_TO_ZERO);
    case LLVMFPExt:
    case LLVMFPTrunc:
        return format_of(LLVMTypeOf(instruction), &target)
                   ? convert_float(decoder, left, format, target, ROUND_NEAREST)
                   : 0;
    default: return 0;
    }
}

static operand from_integers(struct decoder *decoder, LLVMValueRef instruction, unsigned element) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    LLVMValueRef first = LLVMGetOperand(instruction, 0);
    unsigned bits = element_bits(decoder, LLVMTypeOf(first));
    operand left = operand_element(decoder, instruction, 0, element);
    operand right = operand_element(decoder, instruction, 1, element);
    enum float_format format;
    switch (opcode) {
    case LLVMICmp:
        return compare_integers(decoder, LLVMGetICmpPredicate(instruction), bits, left, right);
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMSExt:
    case LLVMPtrToInt:
    case LLVMPtrToAddr:
    case LLVMIntToPtr:
        return resize(decoder, left, bits, element_bits(decoder, LLVMTypeOf(instruction)),
                      opcode == LLVMSExt);
    case LLVMAddrSpaceCast:
        return cast_pointer(decoder, left, ir_address_space(first), ir_address_space(instruction));
    case LLVMSIToFP:
    case LLVMUIToFP:
        return format_of(LLVMTypeOf(instruction), &format)
                   ? integer_to_float(decoder, left, bits, opcode == LLVMSIToFP, format,
                                      ROUND_NEAREST)
                   : 0;
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
        // A shift that is too long is undefined. NVIDIA's chips clamp it, and AMD's wrap it.
        if (decoder->arch->vendor == VENDOR_AMD && operand_area(right) != AREA_CONSTANT)
            right = emit_by(decoder, OP_AND, right, is_wide(left) ? 63 : 31);
        return integer_operation(decoder, opcode, bits, left, right);
    default: return integer_operation(decoder, opcode, bits, left, right);
    }
}

struct value decode_arithmetic(struct decoder *decoder, LLVMValueRef instruction) {
    if (!LLVMGetNumOperands(instruction) || !LLVMTypeIsSized(LLVMTypeOf(instruction)))
        return (struct value){0};
    LLVMTypeRef source = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    if (element_bits(decoder, source) > 64 || element_bits(decoder, LLVMTypeOf(instruction)) > 64)
        return decode_long_integers(decoder, instruction);
    struct value result = new_value(decoder, element_count(LLVMTypeOf(instruction)));
    enum float_format format;
    for (unsigned element = 0; element < result.count; element++)
        result.parts[element] = format_of(source, &format)
                                    ? from_floats(decoder, instruction, format, element)
                                    : from_integers(decoder, instruction, element);
    return result;
}
