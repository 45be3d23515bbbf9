// Integers of more than 64 bits. Besides __int128 they come from the optimiser, which moves small
// structs as long integers and sums series in 65 bits.
#include "emulator/engine/decode/decoder.h"

typedef unsigned __int128 u128;
typedef __int128 s128;

enum { WANTS_HIGH_HALF = 1 << 8 };

static u128 compute(LLVMOpcode opcode, u128 left, u128 right) {
    bool is_unsafe_signed = !right || right == (u128)-1;
    switch (opcode) {
    case LLVMAdd: return left + right;
    case LLVMSub: return left - right;
    case LLVMMul: return left * right;
    case LLVMUDiv: return right ? left / right : (u128)-1;
    case LLVMURem: return right ? left % right : left;
    case LLVMSDiv: return is_unsafe_signed ? -left : (u128)((s128)left / (s128)right);
    case LLVMSRem: return is_unsafe_signed ? 0 : (u128)((s128)left % (s128)right);
    case LLVMShl: return left << (right & 127);
    case LLVMLShr: return left >> (right & 127);
    default: return (u128)((s128)left >> (right & 127));
    }
}

static u128 joined(const uint64_t *halves) {
    return (u128)halves[1] << 64 | halves[0];
}

static uint64_t half_of(u128 value, uint32_t immediate) {
    return (uint64_t)(immediate & WANTS_HIGH_HALF ? value >> 64 : value);
}

static uint64_t long_operation(const uint64_t sources[4], uint32_t immediate) {
    return half_of(compute((uint8_t)immediate, joined(sources), joined(sources + 2)), immediate);
}

static uint64_t long_to_double(const uint64_t sources[4], uint32_t is_signed) {
    return bits_of_f64(is_signed ? (double)(s128)joined(sources) : (double)joined(sources));
}

static uint64_t long_to_single(const uint64_t sources[4], uint32_t is_signed) {
    return bits_of_f32(is_signed ? (float)(s128)joined(sources) : (float)joined(sources));
}

static uint64_t double_to_long(const uint64_t sources[4], uint32_t immediate) {
    double value = f64_of_bits(sources[0]), size = value < 0 ? -value : value;
    u128 magnitude = size < 0x1p128 ? (u128)size : 0;
    return half_of(value < 0 ? -magnitude : magnitude, immediate);
}

// The value as `to` bits, from bit `start`. Past its end come zeros, or copies of its sign.
static struct value window(struct decoder *decoder, struct value value, unsigned bits,
                           int64_t start, unsigned to, bool is_signed) {
    struct value result = new_value(decoder, (to + 63) / 64);
    for (unsigned part = 0; part < result.count; part++, start += 64) {
        unsigned count = to - 64 * part < 64 ? to - 64 * part : 64;
        operand piece = extract_bits(decoder, value, bits, start, count);
        if (is_signed && start + count > bits) {
            operand sign =
                resize(decoder, extract_bits(decoder, value, bits, bits - 1, 1), 1, count, true);
            uint64_t own = start < bits ? low_bits((uint64_t)(bits - start)) : 0;
            piece = EMIT(decoder, OP_OR, piece, emit_by(decoder, OP_AND, sign, ~own));
        }
        result.parts[part] = piece;
    }
    return result;
}

static operand compare(struct decoder *decoder, LLVMIntPredicate predicate, unsigned bits,
                       struct value left, struct value right) {
    LLVMIntPredicate for_low_parts =
        predicate >= LLVMIntSGT ? predicate - (LLVMIntSGT - LLVMIntUGT) : predicate;
    operand result = compare_integers(decoder, for_low_parts, 64, left.parts[0], right.parts[0]);
    for (unsigned part = 1; part < left.count; part++) {
        bool is_top = part + 1 == left.count;
        operand here =
            compare_integers(decoder, is_top ? predicate : for_low_parts,
                             is_top ? bits - 64 * part : 64, left.parts[part], right.parts[part]);
        result = EMIT(decoder, OP_SELECT, result, here,
                      EMIT(decoder, OP_EQUAL, left.parts[part], right.parts[part]));
    }
    return result;
}

static struct value both_halves(struct decoder *decoder, scalar_function *function,
                                const operand sources[4], uint32_t immediate, unsigned bits) {
    struct value halves = new_value(decoder, 2);
    halves.parts[0] = emit_scalar(decoder, function, true, sources, immediate);
    halves.parts[1] = emit_scalar(decoder, function, true, sources, immediate | WANTS_HIGH_HALF);
    return window(decoder, halves, 128, 0, bits, false);
}

static struct value operate(struct decoder *decoder, LLVMOpcode opcode, unsigned bits,
                            struct value left, struct value right) {
    uint64_t distance;
    if (opcode == LLVMAnd || opcode == LLVMOr || opcode == LLVMXor) {
        struct value result = new_value(decoder, left.count);
        for (size_t part = 0; part < left.count; part++)
            result.parts[part] =
                integer_operation(decoder, opcode, 64, left.parts[part], right.parts[part]);
        return result;
    }
    if (opcode >= LLVMShl && opcode <= LLVMAShr && is_literal(decoder, right.parts[0], &distance))
        return window(decoder, left, bits,
                      (opcode == LLVMShl ? -1 : 1) * (int64_t)(distance % bits), bits,
                      opcode == LLVMAShr);
    if (bits > 128) return (struct value){0};
    bool is_signed = opcode == LLVMSDiv || opcode == LLVMSRem || opcode == LLVMAShr;
    left = window(decoder, left, bits, 0, 128, is_signed);
    right = window(decoder, right, bits, 0, 128, is_signed);
    return both_halves(decoder, long_operation,
                       (operand[4]){left.parts[0], left.parts[1], right.parts[0], right.parts[1]},
                       opcode, bits);
}

struct value decode_long_integers(struct decoder *decoder, LLVMValueRef instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    LLVMTypeRef source = LLVMTypeOf(LLVMGetOperand(instruction, 0)), type = LLVMTypeOf(instruction);
    unsigned from = element_bits(decoder, source), to = element_bits(decoder, type);
    struct value left = operand_value(decoder, instruction, 0);
    enum float_format format;
    if (ir_has_fields(type)) return (struct value){0};
    if (opcode == LLVMFPToSI || opcode == LLVMFPToUI) {
        if (!format_of(source, &format) || to > 128) return (struct value){0};
        operand wide = convert_float(decoder, left.parts[0], format, FORMAT_F64, ROUND_NEAREST);
        return both_halves(decoder, double_to_long, (operand[4]){wide}, 0, to);
    }
    if (LLVMGetTypeKind(source) != LLVMIntegerTypeKind) return (struct value){0};
    switch (opcode) {
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMSExt: return window(decoder, left, from, 0, to, opcode == LLVMSExt);
    case LLVMICmp:
        return single_value(decoder, compare(decoder, LLVMGetICmpPredicate(instruction), from, left,
                                             operand_value(decoder, instruction, 1)));
    case LLVMSIToFP:
    case LLVMUIToFP:
        if (!format_of(type, &format) || format < FORMAT_F32 || from > 128)
            return (struct value){0};
        left = window(decoder, left, from, 0, 128, opcode == LLVMSIToFP);
        return single_value(
            decoder, emit_scalar(decoder, format == FORMAT_F64 ? long_to_double : long_to_single,
                                 format == FORMAT_F64, (operand[4]){left.parts[0], left.parts[1]},
                                 opcode == LLVMSIToFP));
    default:
        if (!LLVMIsABinaryOperator(instruction)) return (struct value){0};
        return operate(decoder, opcode, from, left, operand_value(decoder, instruction, 1));
    }
}
