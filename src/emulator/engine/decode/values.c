// IR values as lists of registers. Building and taking apart structs and vectors only rearranges
// such lists, and costs nothing when the kernel runs.
#include <string.h>

#include "base/demangle.h"
#include "emulator/engine/decode/decoder.h"

LLVMTypeRef element_type(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

unsigned element_bits(const struct decoder *decoder, LLVMTypeRef type) {
    type = element_type(type);
    return LLVMTypeIsSized(type) ? (unsigned)LLVMSizeOfTypeInBits(decoder->layout, type) : 0;
}

unsigned element_count(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1;
}

static unsigned parts_of_bits(unsigned bits) {
    return (bits + 63) / 64;
}

static unsigned bits_of_part(unsigned bits, size_t part) {
    return 64 * part + 64 < bits ? 64 : bits - 64 * (unsigned)part;
}

// The parts before a field.
static size_t parts_before(const struct decoder *decoder, LLVMTypeRef type, unsigned field) {
    if (LLVMGetTypeKind(type) != LLVMStructTypeKind)
        return field * part_count(decoder, LLVMGetElementType(type));
    size_t count = 0;
    while (field--) count += part_count(decoder, ir_field_type(type, field));
    return count;
}

size_t part_count(const struct decoder *decoder, LLVMTypeRef type) {
    return ir_has_fields(type) ? parts_before(decoder, type, ir_field_count(type))
                               : parts_of_bits(element_bits(decoder, type));
}

struct value new_value(struct decoder *decoder, size_t count) {
    return (struct value){.count = count, .parts = SCRATCH(decoder, operand, count)};
}

struct value single_value(struct decoder *decoder, operand part) {
    struct value value = new_value(decoder, 1);
    value.parts[0] = part;
    return value;
}

// With no constant, the parts are zeros.
static operand *spell_constant(struct decoder *decoder, struct evaluation *evaluation,
                               LLVMTypeRef type, LLVMValueRef constant, operand *parts) {
    if (ir_has_fields(type)) {
        for (unsigned index = 0; index < ir_field_count(type); index++) {
            LLVMValueRef field = constant ? LLVMGetAggregateElement(constant, index) : NULL;
            if (constant && !field) evaluation->obstacle = constant;
            parts = spell_constant(decoder, evaluation, ir_field_type(type, index), field, parts);
        }
        return parts;
    }
    unsigned bits = element_bits(decoder, type);
    for (unsigned part = 0; part < parts_of_bits(bits); part++)
        *parts++ = literal(decoder, constant ? constant_bits(evaluation, constant, part) : 0,
                           bits_of_part(bits, part) > 32);
    return parts;
}

struct value zero_value(struct decoder *decoder, LLVMTypeRef type) {
    struct value value = new_value(decoder, part_count(decoder, type));
    spell_constant(decoder, NULL, type, NULL, value.parts);
    return value;
}

struct value register_value(struct decoder *decoder, LLVMTypeRef type) {
    struct value value = zero_value(decoder, type);
    for (size_t index = 0; index < value.count; index++)
        value.parts[index] = new_register(decoder, is_wide(value.parts[index]));
    return value;
}

void define(struct decoder *decoder, LLVMValueRef name, struct value value) {
    struct value *kept = SCRATCH(decoder, struct value, 1);
    *kept = value;
    decoder_require(decoder, map_put(&decoder->values, (uintptr_t)name, kept));
}

static void name_obstacle(struct decoder *decoder, LLVMValueRef obstacle) {
    if (!LLVMIsAGlobalVariable(obstacle)) {
        unsupported(decoder, "a constant expression of this kind");
        return;
    }
    const char *name = demangle(&decoder->arena, ir_name(obstacle));
    decoder_require(decoder, name);
    unsupported(decoder, "the variable '%s', which %s", name,
                LLVMIsDeclaration(obstacle)
                    ? "is not defined in the device code"
                    : "is too large or has an initial value it cannot make");
}

struct value value_of(struct decoder *decoder, LLVMValueRef name) {
    const struct value *known = map_get(&decoder->values, (uintptr_t)name);
    if (known) return *known;
    LLVMTypeRef type = LLVMTypeOf(name);
    if (!LLVMIsAConstant(name)) {
        // A phi is written on the edges to it, before it is come to.
        struct value value = register_value(decoder, type);
        define(decoder, name, value);
        return value;
    }
    struct evaluation evaluation = {decoder->kernel->module, decoder->kernel, NULL};
    struct value value = new_value(decoder, part_count(decoder, type));
    spell_constant(decoder, &evaluation, type, name, value.parts);
    if (evaluation.obstacle)
        name_obstacle(decoder, evaluation.obstacle);
    else
        define(decoder, name, value);
    return value;
}

struct value operand_value(struct decoder *decoder, LLVMValueRef instruction, unsigned index) {
    return value_of(decoder, LLVMGetOperand(instruction, index));
}

operand operand_element(struct decoder *decoder, LLVMValueRef instruction, unsigned index,
                        unsigned element) {
    if (index >= (unsigned)LLVMGetNumOperands(instruction)) return literal(decoder, 0, false);
    struct value value = operand_value(decoder, instruction, index);
    return value.count ? value.parts[element < value.count ? element : 0]
                       : literal(decoder, 0, false);
}

// Bits ---------------------------------------------------------------------------------------

static unsigned register_bits(operand it) {
    return is_wide(it) ? 64 : 32;
}

operand wrap(struct decoder *decoder, operand value, unsigned bits) {
    return bits < register_bits(value) ? emit_by(decoder, OP_AND, value, low_bits(bits)) : value;
}

operand extend_sign(struct decoder *decoder, operand value, unsigned bits) {
    if (bits >= register_bits(value)) return value;
    return emit_with(decoder, OP_EXTEND_SIGN, (operand[3]){value}, register_bits(value) - bits);
}

operand resize(struct decoder *decoder, operand value, unsigned from, unsigned to, bool is_signed) {
    uint64_t known;
    is_signed = is_signed && to > from;
    if (is_literal(decoder, value, &known)) {
        if (is_signed && known >> (from - 1)) known |= ~low_bits(from);
        return literal(decoder, known & low_bits(to), to > 32);
    }
    if (is_signed) value = extend_sign(decoder, value, from);
    if (to > 32 && !is_wide(value))
        value = EMIT(decoder, is_signed ? OP_WIDEN_SIGNED : OP_WIDEN, value);
    if (to <= 32 && is_wide(value)) value = EMIT(decoder, OP_TRUNCATE, value);
    return is_signed || to < from ? wrap(decoder, value, to) : value;
}

operand extract_bits(struct decoder *decoder, struct value value, unsigned bits, int64_t start,
                     unsigned count) {
    operand result = 0;
    unsigned each = parts_of_bits(bits);
    for (size_t index = 0; index < value.count; index++) {
        int64_t size = bits_of_part(bits, index % each);
        int64_t position = (int64_t)(index / each * bits + index % each * 64) - start;
        if (position >= count || position + size <= 0) continue;
        operand piece = value.parts[index];
        if (position < 0) {
            piece = emit_by(decoder, OP_SHIFT_RIGHT, piece, (uint64_t)-position);
            size += position;
            position = 0;
        }
        piece = resize(decoder, piece, (unsigned)size, count, false);
        if (position) {
            piece = emit_by(decoder, OP_SHIFT_LEFT, piece, (uint64_t)position);
            if (position + size > count) piece = wrap(decoder, piece, count);
        }
        result = result ? EMIT(decoder, OP_OR, result, piece) : piece;
    }
    return result ? result : literal(decoder, 0, count > 32);
}

struct value repack(struct decoder *decoder, struct value value, unsigned from_bits,
                    unsigned to_bits, unsigned count) {
    unsigned each = parts_of_bits(to_bits);
    if (from_bits == to_bits && value.count == (size_t)count * each) return value;
    struct value result = new_value(decoder, (size_t)count * each);
    for (size_t index = 0; index < result.count; index++)
        result.parts[index] = extract_bits(decoder, value, from_bits,
                                           (int64_t)(index / each * to_bits + index % each * 64),
                                           bits_of_part(to_bits, index % each));
    return result;
}

// Rearranging --------------------------------------------------------------------------------

static struct value slice(struct value value, size_t start, size_t count) {
    return (struct value){.count = count, .parts = value.parts + start};
}

static struct value splice(struct decoder *decoder, struct value whole, size_t start,
                           struct value piece) {
    struct value result = new_value(decoder, whole.count);
    memcpy(result.parts, whole.parts, whole.count * sizeof *whole.parts);
    memcpy(result.parts + start, piece.parts, piece.count * sizeof *piece.parts);
    return result;
}

static size_t field_start(const struct decoder *decoder, LLVMValueRef instruction) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    size_t start = 0;
    for (unsigned level = 0; level < LLVMGetNumIndices(instruction); level++) {
        unsigned field = LLVMGetIndices(instruction)[level];
        start += parts_before(decoder, type, field);
        type = ir_field_type(type, field);
    }
    return start;
}

// An index that is out of range gives an undefined result, so any will do.
static struct value extract_element(struct decoder *decoder, struct value vector, operand index,
                                    size_t each) {
    uint64_t known;
    if (is_literal(decoder, index, &known))
        return slice(vector, known < vector.count && known * each < vector.count ? known * each : 0,
                     each);
    struct value result = splice(decoder, slice(vector, 0, each), 0, slice(vector, 0, 0));
    for (size_t at = 1; at * each < vector.count; at++) {
        operand chosen = emit_by(decoder, OP_EQUAL, index, at);
        for (size_t part = 0; part < each; part++)
            result.parts[part] = EMIT(decoder, OP_SELECT, vector.parts[at * each + part],
                                      result.parts[part], chosen);
    }
    return result;
}

static struct value insert_element(struct decoder *decoder, struct value vector,
                                   struct value element, operand index) {
    uint64_t known;
    size_t each = element.count;
    if (is_literal(decoder, index, &known))
        return known < vector.count && known * each < vector.count
                   ? splice(decoder, vector, known * each, element)
                   : vector;
    struct value result = new_value(decoder, vector.count);
    for (size_t at = 0; at * each < vector.count; at++) {
        operand chosen = emit_by(decoder, OP_EQUAL, index, at);
        for (size_t part = 0; part < each; part++)
            result.parts[at * each + part] = EMIT(decoder, OP_SELECT, element.parts[part],
                                                  vector.parts[at * each + part], chosen);
    }
    return result;
}

static struct value shuffle(struct decoder *decoder, LLVMValueRef instruction) {
    struct value result = zero_value(decoder, LLVMTypeOf(instruction));
    struct value first = operand_value(decoder, instruction, 0);
    struct value second = operand_value(decoder, instruction, 1);
    size_t each = result.count / LLVMGetNumMaskElements(instruction);
    for (size_t part = 0; part < result.count; part++) {
        int source = LLVMGetMaskValue(instruction, (unsigned)(part / each));
        if (source == LLVMGetUndefMaskElem()) continue;
        size_t at = (size_t)source * each + part % each;
        result.parts[part] = at < first.count ? first.parts[at] : second.parts[at - first.count];
    }
    return result;
}

static struct value choose(struct decoder *decoder, LLVMValueRef instruction) {
    struct value conditions = operand_value(decoder, instruction, 0);
    struct value yes = operand_value(decoder, instruction, 1);
    struct value no = operand_value(decoder, instruction, 2);
    struct value result = new_value(decoder, yes.count);
    for (size_t part = 0; part < result.count; part++)
        result.parts[part] = EMIT(decoder, OP_SELECT, yes.parts[part], no.parts[part],
                                  conditions.parts[part * conditions.count / result.count]);
    return result;
}

struct value decode_rearrangement(struct decoder *decoder, LLVMValueRef instruction) {
    LLVMTypeRef type = LLVMTypeOf(instruction);
    struct value first = operand_value(decoder, instruction, 0);
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMExtractValue:
        return slice(first, field_start(decoder, instruction), part_count(decoder, type));
    case LLVMInsertValue:
        return splice(decoder, first, field_start(decoder, instruction),
                      operand_value(decoder, instruction, 1));
    case LLVMExtractElement:
        return extract_element(decoder, first, operand_element(decoder, instruction, 1, 0),
                               part_count(decoder, type));
    case LLVMInsertElement:
        return insert_element(decoder, first, operand_value(decoder, instruction, 1),
                              operand_element(decoder, instruction, 2, 0));
    case LLVMShuffleVector: return shuffle(decoder, instruction);
    case LLVMSelect: return choose(decoder, instruction);
    case LLVMBitCast:
        return repack(decoder, first,
                      element_bits(decoder, LLVMTypeOf(LLVMGetOperand(instruction, 0))),
                      element_bits(decoder, type), element_count(type));
    default: return first;
    }
}
