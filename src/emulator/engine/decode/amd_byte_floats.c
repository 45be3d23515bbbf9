// AMD's conversions to and from 8-bit floats. gfx942 has formats of its own: their exponents are
// biased by one more, they have no infinity, and the pattern of -0 is their one NaN. Later chips
// have the same formats as NVIDIA's.
#include <string.h>

#include "emulator/engine/decode/decoder.h"
#include "emulator/engine/decode/rounding.h"

enum { OWN_NAN = 0x80 };

// From one up, a number's pattern is the usual one with the next exponent. Below, where subnormal
// numbers would spoil that, it is the usual pattern of twice the number.
static uint64_t round_to_own_byte(const uint64_t sources[4], uint32_t format) {
    double value = f64_of_bits(sources[0]);
    bool is_small = value > -1 && value < 1;
    uint64_t usual = round_double((uint64_t[4]){bits_of_f64(is_small ? 2 * value : value)},
                                  rounding_job(format, ROUND_NEAREST));
    uint64_t magnitude = (usual & 0x7f) + (is_small ? 0 : 1u << fraction_bits(format));
    return magnitude > 0x7f ? OWN_NAN : magnitude ? (usual & 0x80) | magnitude : 0;
}

static uint64_t widen_own_byte(const uint64_t sources[4], uint32_t format) {
    uint64_t byte = sources[0] & 0xff, unit = 1u << fraction_bits(format);
    if (byte == OWN_NAN) return 0x7fff;
    bool is_small = (byte & 0x7f) < 2 * unit;
    uint64_t half = widen_byte_float((uint64_t[4]){is_small ? byte : byte - unit}, format);
    return is_small ? f16_from_f32(bits_of_f32(f32_from_f16((uint32_t)half) / 2)) : half;
}

static bool has_own_formats(const struct decoder *decoder) {
    return decoder->arch->major == 9 && decoder->arch->minor == 4;
}

// Two floats replace one half of a word.
static operand pack(struct decoder *decoder, LLVMValueRef call, unsigned format) {
    struct value bytes = new_value(decoder, 2);
    for (unsigned index = 0; index < 2; index++) {
        operand sources[4] = {
            EMIT(decoder, OP_F32_TO_F64, operand_element(decoder, call, index, 0))};
        bytes.parts[index] =
            emit_scalar(decoder, has_own_formats(decoder) ? round_to_own_byte : round_double, false,
                        sources, rounding_job(format, ROUND_NEAREST));
    }
    bool is_upper = !LLVMIsNull(LLVMGetOperand(call, 3));
    operand kept = emit_by(decoder, OP_AND, operand_element(decoder, call, 2, 0),
                           is_upper ? 0xffff : 0xffff0000);
    return EMIT(decoder, OP_OR, kept, extract_bits(decoder, bytes, 8, is_upper ? -16 : 0, 32));
}

// The second argument picks the byte, or the pair of bytes.
static struct value unpack(struct decoder *decoder, LLVMValueRef call, unsigned format) {
    struct value result = new_value(decoder, element_count(LLVMTypeOf(call)));
    uint64_t first = LLVMConstIntGetZExtValue(LLVMGetOperand(call, 1)) * result.count;
    for (size_t index = 0; index < result.count; index++) {
        operand sources[4] = {emit_by(decoder, OP_SHIFT_RIGHT, operand_element(decoder, call, 0, 0),
                                      8 * (first + index))};
        operand half =
            emit_scalar(decoder, has_own_formats(decoder) ? widen_own_byte : widen_byte_float,
                        false, sources, format);
        result.parts[index] = EMIT(decoder, OP_F16_TO_F32, half);
    }
    return result;
}

bool decode_amd_byte_floats(struct decoder *decoder, LLVMValueRef call, struct value *result) {
    static const char *const names[] = {"pk.fp8.f32", "pk.bf8.f32", "f32.fp8",
                                        "f32.bf8",    "pk.f32.fp8", "pk.f32.bf8"};
    const char *name = ir_callee_name(call), *prefix = "llvm.amdgcn.cvt.";
    for (size_t index = 0; starts_with(name, prefix) && index < COUNT_OF(names); index++) {
        if (strcmp(name + strlen(prefix), names[index]) != 0) continue;
        unsigned format = index % 2 ? FORMAT_E5M2 : FORMAT_E4M3;
        *result = index < 2 ? single_value(decoder, pack(decoder, call, format))
                            : unpack(decoder, call, format);
        return true;
    }
    return false;
}
