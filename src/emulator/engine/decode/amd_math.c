// AMD's math library, OCML, and the intrinsics that are one floating-point instruction.
#include <stdio.h>
#include <string.h>

#include "emulator/engine/decode/decoder.h"

// One element of a call.
struct call {
    struct decoder *decoder;
    LLVMValueRef instruction;
    char name[32]; // with no prefix, type or rounding
    enum rounding rounding;
    enum float_format format;   // of the first argument
    operand sources[4];         // floats, with integers as doubles
    LLVMValueRef second_result; // a pointer, or NULL
};

static bool is_named(const struct call *call, const char *name) {
    return strcmp(call->name, name) == 0;
}

static bool read_library_name(struct call *call, const char *name) {
    static const char *const roundings[] = {
        [ROUND_NEAREST] = "rte", [ROUND_TO_ZERO] = "rtz", [ROUND_DOWN] = "rtn", [ROUND_UP] = "rtp"};
    if (starts_with(name, "native_")) name += strlen("native_");
    size_t length = strcspn(name, "_");
    snprintf(call->name, sizeof call->name, "%.*s", (int)length, name);
    bool converts = starts_with(name, "cvt");
    for (size_t index = 0; index < COUNT_OF(roundings); index++)
        if (name[length] && starts_with(converts ? name + 3 : name + length + 1, roundings[index]))
            call->rounding = (enum rounding)index;
    if (converts) call->name[3] = '\0';
    return name[length];
}

static bool read_name(struct call *call) {
    static const char *const intrinsics[][2] = {
        {"rcp", "recip"},
        {"rsq", "rsqrt"},
        {"sqrt", "sqrt"},
        {"exp2", "exp2"},
        {"log", "log2"},
        {"sin", "sinturns"},
        {"cos", "costurns"},
        {"fmed3", "median"},
        {"fract", "fractional"},
        {"frexp.mant", "frexp"},
        {"frexp.exp", "frexp_exponent"},
    };
    const char *name = ir_callee_name(call->instruction);
    if (starts_with(name, "__ocml_")) return read_library_name(call, name + strlen("__ocml_"));
    for (size_t index = 0; starts_with(name, "llvm.amdgcn.") && index < COUNT_OF(intrinsics);
         index++)
        if (has_stem(name + strlen("llvm.amdgcn."), intrinsics[index][0]))
            return snprintf(call->name, sizeof call->name, "%s", intrinsics[index][1]);
    return false;
}

static void read_sources(struct call *call, unsigned element) {
    for (unsigned index = 0; index < 4 && index < LLVMGetNumArgOperands(call->instruction);
         index++) {
        LLVMValueRef argument = LLVMGetOperand(call->instruction, index);
        LLVMTypeRef type = LLVMTypeOf(argument);
        if (LLVMGetTypeKind(type) == LLVMPointerTypeKind) {
            call->second_result = argument;
            return;
        }
        enum float_format format;
        operand source = operand_element(call->decoder, call->instruction, index, element);
        call->sources[index] =
            format_of(type, &format)
                ? source
                : integer_to_float(call->decoder, source, 32, true, FORMAT_F64, ROUND_NEAREST);
    }
}

static operand one_operation(const struct call *call) {
    static const struct {
        const char *name;
        enum opcode opcode;
    } operations[] = {
        {"add", OP_FLOAT_ADD},    {"sub", OP_FLOAT_SUBTRACT},     {"mul", OP_FLOAT_MULTIPLY},
        {"div", OP_FLOAT_DIVIDE}, {"fma", OP_FUSED_MULTIPLY_ADD}, {"mad", OP_FUSED_MULTIPLY_ADD},
        {"sqrt", OP_SQUARE_ROOT}, {"fmin", OP_FLOAT_MINIMUM},     {"fmax", OP_FLOAT_MAXIMUM},
        {"floor", OP_ROUND_DOWN}, {"ceil", OP_ROUND_UP},          {"trunc", OP_ROUND_TO_ZERO},
        {"round", OP_ROUND_AWAY}, {"rint", OP_ROUND_NEAREST},     {"nearbyint", OP_ROUND_NEAREST},
    };
    for (size_t index = 0; index < COUNT_OF(operations); index++)
        if (is_named(call, operations[index].name))
            return emit_float(call->decoder, operations[index].opcode, call->format, call->sources,
                              call->rounding);
    return 0;
}

static operand few_operations(const struct call *call) {
    struct decoder *decoder = call->decoder;
    enum float_format format = call->format, target;
    operand x = call->sources[0], y = call->sources[1], z = call->sources[2];
    if (is_named(call, "fabs")) return absolute_float(decoder, x, format);
    if (is_named(call, "copysign") && y) return copy_sign(decoder, x, y, format);
    if (is_named(call, "cvt") && format_of(LLVMTypeOf(call->instruction), &target))
        return convert_float(decoder, x, format, target, call->rounding);
    if (is_named(call, "recip") || is_named(call, "rsqrt")) {
        if (is_named(call, "rsqrt")) x = EMIT_FLOAT(decoder, OP_SQUARE_ROOT, format, x);
        return EMIT_FLOAT(decoder, OP_FLOAT_DIVIDE, format, float_literal(decoder, 1, format), x);
    }
    if (is_named(call, "median") && z) {
        operand upper = EMIT_FLOAT(decoder, OP_FLOAT_MINIMUM, format,
                                   EMIT_FLOAT(decoder, OP_FLOAT_MAXIMUM, format, x, y), z);
        return EMIT_FLOAT(decoder, OP_FLOAT_MAXIMUM, format,
                          EMIT_FLOAT(decoder, OP_FLOAT_MINIMUM, format, x, y), upper);
    }
    if (is_named(call, "fractional")) {
        operand part = EMIT_FLOAT(decoder, OP_FLOAT_SUBTRACT, format, x,
                                  EMIT_FLOAT(decoder, OP_ROUND_DOWN, format, x));
        return emit_strict_extreme(
            decoder, OP_FLOAT_MINIMUM, format, part,
            emit_by(decoder, OP_SUBTRACT, float_literal(decoder, 1, format), 1));
    }
    return 0;
}

static operand integer_answer(const struct call *call, const char *name) {
    static const struct {
        const char *name;
        unsigned classes;
    } tests[] = {{"isnan", 0x003}, {"isinf", 0x204}, {"isfinite", 0x1f8}, {"isnormal", 0x108}};
    struct decoder *decoder = call->decoder;
    for (size_t index = 0; index < COUNT_OF(tests); index++)
        if (strcmp(name, tests[index].name) == 0)
            return classify_float(decoder, call->sources[0], call->format, tests[index].classes);
    if (strcmp(name, "signbit") == 0)
        return extract_bits(decoder, single_value(decoder, call->sources[0]),
                            format_bits(call->format), format_bits(call->format) - 1, 1);
    operand answer = emit_math(decoder, name, call->format, call->sources);
    return answer ? float_to_integer(decoder, answer, call->format, 32, true, ROUND_TO_ZERO) : 0;
}

// On a GPU the library is inlined and the second result stays in a register, so this is no request.
static operand two_results(const struct call *call) {
    static const struct {
        const char *name, *first, *second;
        bool second_is_integer;
    } pairs[] = {
        {"sincos", "sin", "cos", false},
        {"sincospi", "sinpi", "cospi", false},
        {"modf", "modf", "modf_whole", false},
        {"frexp", "frexp", "frexp_exponent", true},
        {"remquo", "remquo", "remquo_quotient", true},
    };
    struct decoder *decoder = call->decoder;
    for (size_t index = 0; index < COUNT_OF(pairs); index++) {
        if (!is_named(call, pairs[index].name)) continue;
        bool is_integer = pairs[index].second_is_integer;
        operand second = is_integer
                             ? integer_answer(call, pairs[index].second)
                             : emit_math(decoder, pairs[index].second, call->format, call->sources);
        struct access_site site = {.access = ACCESS_STORE,
                                   .bytes =
                                       is_integer ? 4 : (uint8_t)(format_bits(call->format) / 8)};
        emit_access(decoder, address_of(decoder, call->second_result), site, &second);
        return emit_math(decoder, pairs[index].first, call->format, call->sources);
    }
    return 0;
}

static operand expand(const struct call *call) {
    LLVMTypeRef type = LLVMTypeOf(call->instruction);
    enum float_format format;
    if (call->second_result) return ir_has_fields(type) ? 0 : two_results(call);
    if (!format_of(type, &format)) {
        operand answer = integer_answer(call, call->name);
        return answer ? resize(call->decoder, answer, 32, element_bits(call->decoder, type), true)
                      : 0;
    }
    operand result = one_operation(call);
    if (!result) result = few_operations(call);
    if (result || (is_named(call, "nextafter") && format < FORMAT_F32)) return result;
    bool steps_singles = is_named(call, "nextafter") && format == FORMAT_F32;
    return emit_math(call->decoder, steps_singles ? "nextafterf" : call->name, format,
                     call->sources);
}

bool decode_amd_math(struct decoder *decoder, LLVMValueRef instruction, struct value *result) {
    struct call call = {.decoder = decoder, .instruction = instruction};
    unsigned bits = element_bits(decoder, LLVMTypeOf(instruction));
    if (!read_name(&call) || !LLVMGetNumArgOperands(instruction) || !bits || bits > 64 ||
        !format_of(LLVMTypeOf(LLVMGetOperand(instruction, 0)), &call.format))
        return false;
    *result = new_value(decoder, element_count(LLVMTypeOf(instruction)));
    for (unsigned element = 0; element < result->count; element++) {
        read_sources(&call, element);
        if (!(result->parts[element] = expand(&call))) return false;
    }
    return true;
}
