// Floating point in every format and rounding. The 16-bit formats are computed as floats, which
// have more than twice their digits, so that rounding twice changes nothing.
#include <math.h>
#include <string.h>

#include "emulator/engine/decode/decoder.h"
#include "emulator/engine/decode/math_functions.h"
#include "emulator/engine/decode/rounding.h"

bool format_of(LLVMTypeRef type, enum float_format *format) {
    switch (LLVMGetTypeKind(element_type(type))) {
    case LLVMHalfTypeKind: *format = FORMAT_F16; return true;
    case LLVMBFloatTypeKind: *format = FORMAT_BF16; return true;
    case LLVMFloatTypeKind: *format = FORMAT_F32; return true;
    case LLVMDoubleTypeKind: *format = FORMAT_F64; return true;
    default: return false;
    }
}

operand float_literal(struct decoder *decoder, double value, enum float_format format) {
    uint64_t bits =
        round_double((uint64_t[4]){bits_of_f64(value)}, rounding_job(format, ROUND_NEAREST));
    return literal(decoder, bits, format == FORMAT_F64);
}

static uint64_t sign_bit(enum float_format format) {
    return (uint64_t)1 << (format_bits(format) - 1);
}

// The 16-bit formats as a float; the others as they are.
static operand widen_half(struct decoder *decoder, operand value, enum float_format format) {
    if (format == FORMAT_F16) return EMIT(decoder, OP_F16_TO_F32, value);
    return format == FORMAT_BF16 ? emit_by(decoder, OP_SHIFT_LEFT, value, 16) : value;
}

static operand narrow_to_half(struct decoder *decoder, operand value, enum float_format format) {
    if (format >= FORMAT_F32) return value;
    return EMIT(decoder, format == FORMAT_F16 ? OP_F32_TO_F16 : OP_F32_TO_BF16, value);
}

operand convert_float(struct decoder *decoder, operand value, enum float_format from,
                      enum float_format to, enum rounding rounding) {
    if (from == to) return value;
    value = widen_half(decoder, value, from);
    if (from != FORMAT_F64 && to == FORMAT_F32) return value;
    if (from != FORMAT_F64 && (to == FORMAT_F64 || rounding != ROUND_NEAREST))
        value = EMIT(decoder, OP_F32_TO_F64, value);
    if (to == FORMAT_F64) return value;
    if (rounding != ROUND_NEAREST)
        return emit_scalar(decoder, round_double, false, (operand[4]){value},
                           rounding_job(to, rounding));
    if (from == FORMAT_F64)
        value = EMIT(decoder, to == FORMAT_F32 ? OP_F64_TO_F32 : OP_F64_TO_ODD_F32, value);
    return narrow_to_half(decoder, value, to);
}

static void set_rounding(struct decoder *decoder, enum rounding rounding) {
    append(decoder, (struct instruction){.opcode = OP_SET_ROUNDING, .immediate = rounding});
}

operand emit_float(struct decoder *decoder, enum opcode opcode, enum float_format format,
                   const operand sources[3], enum rounding rounding) {
    operand widened[3] = {0};
    for (size_t index = 0; index < 3 && sources[index]; index++)
        widened[index] = widen_half(decoder, sources[index], format);
    bool directed = rounding != ROUND_NEAREST;
    if (opcode == OP_FUSED_MULTIPLY_ADD && format < FORMAT_F32 && !directed)
        opcode = OP_ODD_MULTIPLY_ADD;
    if (directed) set_rounding(decoder, rounding);
    operand result = emit_with(decoder, opcode, widened, 0);
    if (directed) set_rounding(decoder, ROUND_NEAREST);
    return format < FORMAT_F32 ? convert_float(decoder, result, FORMAT_F32, format, rounding)
                               : result;
}

operand flush_subnormal(struct decoder *decoder, operand value, enum float_format format) {
    if (format >= FORMAT_F32) return EMIT(decoder, OP_FLUSH_SUBNORMAL, value);
    operand exponent =
        emit_by(decoder, OP_AND, value, sign_bit(format) - (1u << fraction_bits(format)));
    return EMIT(decoder, OP_SELECT, value, emit_by(decoder, OP_AND, value, sign_bit(format)),
                exponent);
}

operand negate_float(struct decoder *decoder, operand value, enum float_format format) {
    return emit_by(decoder, OP_XOR, value, sign_bit(format));
}

operand absolute_float(struct decoder *decoder, operand value, enum float_format format) {
    return emit_by(decoder, OP_AND, value, sign_bit(format) - 1);
}

operand copy_sign(struct decoder *decoder, operand value, operand sign, enum float_format format) {
    value = absolute_float(decoder, value, format);
    return EMIT(decoder, OP_OR, value, emit_by(decoder, OP_AND, sign, sign_bit(format)));
}

operand compare_floats(struct decoder *decoder, LLVMRealPredicate predicate,
                       enum float_format format, operand left, operand right) {
    // Each unordered predicate is the opposite of an ordered one.
    if (predicate >= LLVMRealUNO)
        return emit_by(
            decoder, OP_XOR,
            compare_floats(decoder, LLVMRealPredicateTrue - predicate, format, left, right), 1);
    left = widen_half(decoder, left, format);
    right = widen_half(decoder, right, format);
    switch (predicate) {
    case LLVMRealOEQ: return EMIT(decoder, OP_FLOAT_EQUAL, left, right);
    case LLVMRealOGT: return EMIT(decoder, OP_FLOAT_LESS, right, left);
    case LLVMRealOGE: return EMIT(decoder, OP_FLOAT_AT_MOST, right, left);
    case LLVMRealOLT: return EMIT(decoder, OP_FLOAT_LESS, left, right);
    case LLVMRealOLE: return EMIT(decoder, OP_FLOAT_AT_MOST, left, right);
    case LLVMRealONE: return EMIT(decoder, OP_FLOAT_UNEQUAL, left, right);
    case LLVMRealORD: return EMIT(decoder, OP_FLOAT_ORDERED, left, right);
    default: return literal(decoder, 0, false);
    }
}

operand emit_strict_extreme(struct decoder *decoder, enum opcode opcode, enum float_format format,
                            operand left, operand right) {
    operand extreme = EMIT_FLOAT(decoder, opcode, format, left, right);
    return EMIT(decoder, OP_SELECT, extreme, literal_like(decoder, sign_bit(format) - 1, extreme),
                compare_floats(decoder, LLVMRealORD, format, left, right));
}

// Without its sign, each class is one range of bit patterns.
operand classify_float(struct decoder *decoder, operand value, enum float_format format,
                       unsigned classes) {
    uint64_t normal = (uint64_t)1 << fraction_bits(format), sign = sign_bit(format);
    uint64_t infinity = sign - normal, quiet = infinity + normal / 2;
    const struct {
        uint64_t start, end;
        unsigned if_negative, if_positive;
    } ranges[] = {
        {0, 1, 1 << 5, 1 << 6},
        {1, normal, 1 << 4, 1 << 7},
        {normal, infinity, 1 << 3, 1 << 8},
        {infinity, infinity + 1, 1 << 2, 1 << 9},
        {infinity + 1, quiet, 1 << 0, 1 << 0},
        {quiet, sign, 1 << 1, 1 << 1},
    };
    operand magnitude = absolute_float(decoder, value, format), result = 0;
    for (size_t index = 0; index < COUNT_OF(ranges); index++) {
        bool negative = classes & ranges[index].if_negative;
        bool positive = classes & ranges[index].if_positive;
        if (!negative && !positive) continue;
        operand offset = emit_by(decoder, OP_SUBTRACT, negative && positive ? magnitude : value,
                                 ranges[index].start + (positive ? 0 : sign));
        operand inside = emit_by(decoder, OP_LESS, offset, ranges[index].end - ranges[index].start);
        result = result ? EMIT(decoder, OP_OR, result, inside) : inside;
    }
    return result ? result : literal(decoder, 0, false);
}

operand float_to_integer(struct decoder *decoder, operand value, enum float_format format,
                         unsigned bits, bool is_signed, enum rounding rounding) {
    value = widen_half(decoder, value, format);
    if (rounding != ROUND_TO_ZERO) value = EMIT(decoder, rounding_opcode(rounding), value);
    if (bits > 32 && !is_wide(value)) value = EMIT(decoder, OP_F32_TO_F64, value);
    if (bits > 32)
        value = EMIT(decoder, is_signed ? OP_F64_TO_S64 : OP_F64_TO_U64, value);
    else
        value = EMIT(decoder, is_signed ? OP_FLOAT_TO_S32 : OP_FLOAT_TO_U32, value);
    if (bits == 32 || bits == 64) return value;
    if (!is_signed) return emit_by(decoder, OP_MINIMUM, value, low_bits(bits));
    value = emit_by(decoder, OP_MINIMUM_SIGNED, value, low_bits(bits - 1));
    return wrap(decoder, emit_by(decoder, OP_MAXIMUM_SIGNED, value, ~low_bits(bits - 1)), bits);
}

operand integer_to_float(struct decoder *decoder, operand value, unsigned bits, bool is_signed,
                         enum float_format format, enum rounding rounding) {
    if (rounding != ROUND_NEAREST || (format < FORMAT_F32 && bits > 32))
        return emit_scalar(decoder, is_signed ? round_signed : round_unsigned, format == FORMAT_F64,
                           (operand[4]){resize(decoder, value, bits, 64, is_signed)},
                           rounding_job(format, rounding));
    if (is_signed) value = extend_sign(decoder, value, bits);
    if (format == FORMAT_F32)
        return EMIT(decoder, is_signed ? OP_SIGNED_TO_F32 : OP_UNSIGNED_TO_F32, value);
    value = EMIT(decoder, is_signed ? OP_SIGNED_TO_F64 : OP_UNSIGNED_TO_F64, value);
    return convert_float(decoder, value, FORMAT_F64, format, ROUND_NEAREST);
}

static operand emit_short_math(struct decoder *decoder, const char *name, enum float_format format,
                               operand source) {
    static const struct {
        const char *name;
        enum opcode opcode;
        double factor;
    } functions[] = {
        {"exp2", OP_SHORT_EXP2, 1},
        {"exp", OP_SHORT_EXP2, M_LOG2E},
        {"exp10", OP_SHORT_EXP2, M_LN10 / M_LN2},
        {"log2", OP_SHORT_LOG2, 1},
        {"log", OP_SHORT_LOG2, M_LN2},
        {"log10", OP_SHORT_LOG2, M_LN2 / M_LN10},
    };
    for (size_t index = 0; format != FORMAT_F64 && !is_wide(source) && index < COUNT_OF(functions);
         index++) {
        if (strcmp(name, functions[index].name) != 0) continue;
        operand factor = float_literal(decoder, functions[index].factor, FORMAT_F64);
        return narrow_to_half(
            decoder,
            EMIT(decoder, functions[index].opcode, widen_half(decoder, source, format), factor),
            format);
    }
    return 0;
}

operand emit_math(struct decoder *decoder, const char *name, enum float_format format,
                  const operand sources[4]) {
    operand quick = emit_short_math(decoder, name, format, sources[0]);
    if (quick) return quick;
    struct instruction instruction = {.opcode = OP_MATH, .math = find_math_function(name)};
    if (!instruction.math) return 0;
    for (size_t index = 0; index < 4 && sources[index]; index++) {
        // A wide source is a double already, as when it stands for an integer.
        enum float_format from = is_wide(sources[index]) ? FORMAT_F64
                                 : format == FORMAT_F64  ? FORMAT_F32
                                                         : format;
        instruction.operands[1 + index] =
            convert_float(decoder, sources[index], from, FORMAT_F64, ROUND_NEAREST);
    }
    return convert_float(decoder, emit_result(decoder, true, instruction), FORMAT_F64, format,
                         ROUND_NEAREST);
}
