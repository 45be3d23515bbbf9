// LLVM's intrinsics that belong to no one target.
#include <stdio.h>
#include <string.h>

#include "emulator/engine/decode/decoder.h"
#include "emulator/engine/decode/math_functions.h"
#include "emulator/engine/decode/scalars.h"
#include "emulator/engine/run/services.h"

// One element of a call. `bits` and `format` are those of its first argument.
struct call {
    struct decoder *decoder;
    LLVMValueRef instruction;
    operand sources[3];
    unsigned bits;
    enum float_format format;
    operand second; // the other result, of those that give a pair
};

// Gives 0 for what it cannot do. `detail` comes from the table.
typedef operand expansion(struct call *call, int detail);

static operand first_source(struct call *call, int detail) {
    (void)detail;
    return call->sources[0];
}

static operand fixed_answer(struct call *call, int answer) {
    unsigned bits = element_bits(call->decoder, LLVMTypeOf(call->instruction));
    return literal(call->decoder, (uint64_t)answer & low_bits(bits), bits > 32);
}

// Integers -----------------------------------------------------------------------------------

static operand plain(struct call *call, int opcode) {
    return EMIT(call->decoder, opcode, call->sources[0], call->sources[1]);
}

static operand signed_source(const struct call *call, unsigned index) {
    return extend_sign(call->decoder, call->sources[index], call->bits);
}

static operand plain_signed(struct call *call, int opcode) {
    operand left = signed_source(call, 0), right = signed_source(call, 1);
    return wrap(call->decoder, EMIT(call->decoder, opcode, left, right), call->bits);
}

static operand absolute(struct call *call, int detail) {
    (void)detail;
    return absolute_integer(call->decoder, call->sources[0], call->bits);
}

static operand leading_zeros(struct call *call, int detail) {
    (void)detail;
    operand count = EMIT(call->decoder, OP_LEADING_ZEROS, call->sources[0]);
    return emit_by(call->decoder, OP_ADD, count, (uint64_t)call->bits - (is_wide(count) ? 64 : 32));
}

static operand trailing_zeros(struct call *call, int detail) {
    (void)detail;
    struct decoder *decoder = call->decoder;
    operand below = emit_by(decoder, OP_SUBTRACT, call->sources[0], 1);
    operand unset = emit_by(decoder, OP_XOR, call->sources[0], low_bits(call->bits));
    return EMIT(decoder, OP_COUNT_ONES, EMIT(decoder, OP_AND, below, unset));
}

static operand reverse(struct call *call, int in_bytes) {
    return emit_scalar(call->decoder, in_bytes ? reverse_bytes : reverse_bits, call->bits > 32,
                       (operand[4]){call->sources[0]}, call->bits);
}

static operand funnel(struct call *call, int leftward) {
    struct decoder *decoder = call->decoder;
    operand width = literal_like(decoder, call->bits, call->sources[0]),
            distance = call->sources[2];
    uint64_t known;
    if (is_literal(decoder, distance, &known))
        distance = literal_like(decoder, known % call->bits, distance);
    else
        distance = integer_operation(decoder, LLVMURem, call->bits, distance, width);
    return funnel_shift(decoder, leftward, call->bits, call->sources[0], call->sources[1],
                        distance);
}

static operand three_way(struct call *call, int less) {
    struct decoder *decoder = call->decoder;
    operand below = compare_integers(decoder, less, call->bits, call->sources[0], call->sources[1]);
    operand above = compare_integers(decoder, less, call->bits, call->sources[1], call->sources[0]);
    return resize(decoder, EMIT(decoder, OP_SUBTRACT, above, below), 32,
                  element_bits(decoder, LLVMTypeOf(call->instruction)), true);
}

enum { SIGNED = 1 << 8 };

static operand product_overflows(const struct call *call, bool is_signed, operand wrapped) {
    struct decoder *decoder = call->decoder;
    operand left = is_signed ? signed_source(call, 0) : call->sources[0];
    operand right = is_signed ? signed_source(call, 1) : call->sources[1];
    operand low = EMIT(decoder, OP_MULTIPLY, left, right);
    operand high =
        EMIT(decoder, is_signed ? OP_MULTIPLY_HIGH_SIGNED : OP_MULTIPLY_HIGH, left, right);
    if (is_signed) {
        wrapped = extend_sign(decoder, wrapped, call->bits);
        high = EMIT(decoder, OP_XOR, high, emit_by(decoder, OP_SHIFT_RIGHT_SIGNED, low, 63));
    }
    return emit_by(decoder, OP_UNEQUAL,
                   EMIT(decoder, OP_OR, high, EMIT(decoder, OP_XOR, low, wrapped)), 0);
}

static operand with_overflow(struct call *call, int detail) {
    struct decoder *decoder = call->decoder;
    LLVMOpcode opcode = detail & ~SIGNED;
    operand left = call->sources[0], right = call->sources[1];
    operand result = integer_operation(decoder, opcode, call->bits, left, right);
    if (opcode == LLVMMul) {
        call->second = product_overflows(call, detail & SIGNED, result);
        return result;
    }
    // Adding what is not negative must not make a number less, nor taking it away more.
    LLVMIntPredicate less = detail & SIGNED ? LLVMIntSLT : LLVMIntULT;
    operand went_back = opcode == LLVMAdd
                            ? compare_integers(decoder, less, call->bits, result, left)
                            : compare_integers(decoder, less, call->bits, left, result);
    operand negative =
        compare_integers(decoder, less, call->bits, right, literal_like(decoder, 0, right));
    call->second = EMIT(decoder, OP_XOR, went_back, negative);
    return result;
}

static operand saturating(struct call *call, int detail) {
    struct decoder *decoder = call->decoder;
    operand result = with_overflow(call, detail);
    operand limit = literal_like(decoder, detail == LLVMAdd ? low_bits(call->bits) : 0, result);
    if (detail & SIGNED)
        limit = emit_by(decoder, OP_ADD,
                        emit_by(decoder, OP_SHIFT_RIGHT, call->sources[0], call->bits - 1),
                        low_bits(call->bits - 1));
    return EMIT(decoder, OP_SELECT, limit, result, call->second);
}

// Floats -------------------------------------------------------------------------------------

static operand float_operation(struct call *call, int opcode) {
    return emit_float(call->decoder, opcode, call->format, call->sources, ROUND_NEAREST);
}

static operand strict_extreme(struct call *call, int opcode) {
    return emit_strict_extreme(call->decoder, opcode, call->format, call->sources[0],
                               call->sources[1]);
}

static operand set_sign(struct call *call, int from_second) {
    return from_second ? copy_sign(call->decoder, call->sources[0], call->sources[1], call->format)
                       : absolute_float(call->decoder, call->sources[0], call->format);
}

static operand classify(struct call *call, int detail) {
    (void)detail;
    uint64_t classes;
    if (!is_literal(call->decoder, call->sources[1], &classes)) return 0;
    return classify_float(call->decoder, call->sources[0], call->format, (unsigned)classes);
}

static operand to_integer(struct call *call, int detail) {
    return float_to_integer(call->decoder, call->sources[0], call->format,
                            element_bits(call->decoder, LLVMTypeOf(call->instruction)),
                            detail & SIGNED, detail & ~SIGNED);
}

static operand from_half_bits(struct call *call, int detail) {
    (void)detail;
    enum float_format format;
    if (!format_of(LLVMTypeOf(call->instruction), &format)) return 0;
    return convert_float(call->decoder, call->sources[0], FORMAT_F16, format, ROUND_NEAREST);
}

static operand to_half_bits(struct call *call, int detail) {
    (void)detail;
    return convert_float(call->decoder, call->sources[0], call->format, FORMAT_F16, ROUND_NEAREST);
}

static operand with_integer(struct call *call, int is_power) {
    unsigned bits = element_bits(call->decoder, LLVMTypeOf(LLVMGetOperand(call->instruction, 1)));
    operand count =
        integer_to_float(call->decoder, call->sources[1], bits, true, FORMAT_F64, ROUND_NEAREST);
    return emit_math(call->decoder, is_power ? "pow" : "ldexp", call->format,
                     (operand[4]){call->sources[0], count});
}

enum { FREXP, MODF, SINCOS };

static operand float_pair(struct call *call, int which) {
    static const char *const names[][2] = {[FREXP] = {"frexp", "frexp_exponent"},
                                           [MODF] = {"modf", "modf_whole"},
                                           [SINCOS] = {"sin", "cos"}};
    struct decoder *decoder = call->decoder;
    operand sources[4] = {call->sources[0]};
    call->second = emit_math(decoder, names[which][1], call->format, sources);
    if (which == FREXP)
        call->second =
            float_to_integer(decoder, call->second, call->format, 32, true, ROUND_TO_ZERO);
    return emit_math(decoder, names[which][0], call->format, sources);
}

// The table ----------------------------------------------------------------------------------

static const struct intrinsic {
    const char *stem;
    expansion *expand;
    int detail;
} intrinsics[] = {
    {"expect", first_source, 0},
    {"canonicalize", first_source, 0},
    {"arithmetic.fence", first_source, 0},
    {"launder.invariant.group", first_source, 0},
    {"strip.invariant.group", first_source, 0},
    {"annotation", first_source, 0},
    {"ptr.annotation", first_source, 0},
    {"is.constant", fixed_answer, 0},
    {"objectsize", fixed_answer, -1},
    {"stacksave", fixed_answer, 0},
    {"invariant.start", fixed_answer, 0},
    {"ptrmask", plain, OP_AND},
    {"umin", plain, OP_MINIMUM},
    {"umax", plain, OP_MAXIMUM},
    {"ctpop", plain, OP_COUNT_ONES},
    {"smin", plain_signed, OP_MINIMUM_SIGNED},
    {"smax", plain_signed, OP_MAXIMUM_SIGNED},
    {"abs", absolute, 0},
    {"ctlz", leading_zeros, 0},
    {"cttz", trailing_zeros, 0},
    {"bitreverse", reverse, false},
    {"bswap", reverse, true},
    {"fshl", funnel, true},
    {"fshr", funnel, false},
    {"ucmp", three_way, LLVMIntULT},
    {"scmp", three_way, LLVMIntSLT},
    {"uadd.with.overflow", with_overflow, LLVMAdd},
    {"usub.with.overflow", with_overflow, LLVMSub},
    {"umul.with.overflow", with_overflow, LLVMMul},
    {"sadd.with.overflow", with_overflow, LLVMAdd | SIGNED},
    {"ssub.with.overflow", with_overflow, LLVMSub | SIGNED},
    {"smul.with.overflow", with_overflow, LLVMMul | SIGNED},
    {"uadd.sat", saturating, LLVMAdd},
    {"usub.sat", saturating, LLVMSub},
    {"sadd.sat", saturating, LLVMAdd | SIGNED},
    {"ssub.sat", saturating, LLVMSub | SIGNED},
    {"fma", float_operation, OP_FUSED_MULTIPLY_ADD},
    {"fmuladd", float_operation, OP_FUSED_MULTIPLY_ADD},
    {"sqrt", float_operation, OP_SQUARE_ROOT},
    {"minnum", float_operation, OP_FLOAT_MINIMUM},
    {"maxnum", float_operation, OP_FLOAT_MAXIMUM},
    {"minimumnum", float_operation, OP_FLOAT_MINIMUM},
    {"maximumnum", float_operation, OP_FLOAT_MAXIMUM},
    {"floor", float_operation, OP_ROUND_DOWN},
    {"ceil", float_operation, OP_ROUND_UP},
    {"trunc", float_operation, OP_ROUND_TO_ZERO},
    {"round", float_operation, OP_ROUND_AWAY},
    {"rint", float_operation, OP_ROUND_NEAREST},
    {"nearbyint", float_operation, OP_ROUND_NEAREST},
    {"roundeven", float_operation, OP_ROUND_NEAREST},
    {"minimum", strict_extreme, OP_FLOAT_MINIMUM},
    {"maximum", strict_extreme, OP_FLOAT_MAXIMUM},
    {"fabs", set_sign, false},
    {"copysign", set_sign, true},
    {"is.fpclass", classify, 0},
    {"fptoui.sat", to_integer, ROUND_TO_ZERO},
    {"fptosi.sat", to_integer, ROUND_TO_ZERO | SIGNED},
    {"lrint", to_integer, ROUND_NEAREST | SIGNED},
    {"llrint", to_integer, ROUND_NEAREST | SIGNED},
    {"lround", to_integer, ROUND_AWAY | SIGNED},
    {"llround", to_integer, ROUND_AWAY | SIGNED},
    {"convert.from.fp16", from_half_bits, 0},
    {"convert.to.fp16", to_half_bits, 0},
    {"powi", with_integer, true},
    {"ldexp", with_integer, false},
    {"frexp", float_pair, FREXP},
    {"modf", float_pair, MODF},
    {"sincos", float_pair, SINCOS},
};

static const struct intrinsic *find_intrinsic(const char *name) {
    for (size_t index = 0; index < COUNT_OF(intrinsics); index++)
        if (has_stem(name, intrinsics[index].stem)) return &intrinsics[index];
    return NULL;
}

// False if an argument is too long for a register.
static bool start_call(struct call *call, unsigned element) {
    for (unsigned index = 0; index < 3 && index < LLVMGetNumArgOperands(call->instruction);
         index++) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(call->instruction, index));
        if (element_bits(call->decoder, type) > 64) return false;
        call->sources[index] = operand_element(call->decoder, call->instruction, index, element);
        if (index) continue;
        call->bits = element_bits(call->decoder, type);
        format_of(type, &call->format);
    }
    return true;
}

// With no intrinsic, the name is that of a mathematical function.
static struct value expand_elements(struct decoder *decoder, LLVMValueRef instruction,
                                    const struct intrinsic *intrinsic, const char *name) {
    LLVMTypeRef type = LLVMTypeOf(instruction);
    bool is_pair = LLVMGetTypeKind(type) == LLVMStructTypeKind;
    struct value result = new_value(decoder, part_count(decoder, type));
    size_t count = result.count >> is_pair;
    for (unsigned element = 0; element < count; element++) {
        struct call call = {.decoder = decoder, .instruction = instruction, .format = FORMAT_F32};
        if (!start_call(&call, element)) break;
        result.parts[element] = intrinsic
                                    ? intrinsic->expand(&call, intrinsic->detail)
                                    : emit_math(decoder, name, call.format,
                                                (operand[4]){call.sources[0], call.sources[1]});
        if (is_pair) result.parts[count + element] = call.second;
    }
    return result;
}

static operand reduce_vector(struct decoder *decoder, LLVMValueRef instruction, const char *name) {
    static const struct intrinsic reductions[] = {
        {"add", plain, OP_ADD},
        {"mul", plain, OP_MULTIPLY},
        {"and", plain, OP_AND},
        {"or", plain, OP_OR},
        {"xor", plain, OP_XOR},
        {"fadd", float_operation, OP_FLOAT_ADD},
        {"fmul", float_operation, OP_FLOAT_MULTIPLY},
        {"fmin", float_operation, OP_FLOAT_MINIMUM},
        {"fmax", float_operation, OP_FLOAT_MAXIMUM},
    };
    const struct intrinsic *step = find_intrinsic(name);
    for (size_t index = 0; index < COUNT_OF(reductions); index++)
        if (has_stem(name, reductions[index].stem)) step = &reductions[index];
    struct call call = {.decoder = decoder, .instruction = instruction};
    if (!step || !start_call(&call, 0)) return 0;
    unsigned vector_at = LLVMGetNumArgOperands(instruction) - 1;
    struct value vector = operand_value(decoder, instruction, vector_at);
    for (size_t element = !vector_at; element < vector.count; element++) {
        call.sources[1] = vector.parts[element];
        call.sources[0] = wrap(decoder, step->expand(&call, step->detail), call.bits);
    }
    return call.sources[0];
}

static bool has_no_effect(const char *name) {
    static const char *const stems[] = {
        "lifetime",       "assume",     "dbg",          "experimental.noalias",
        "donothing",      "sideeffect", "stackrestore", "invariant.end",
        "var.annotation", "prefetch",   "fake.use",     "pseudoprobe",
    };
    for (size_t index = 0; index < COUNT_OF(stems); index++)
        if (has_stem(name, stems[index])) return true;
    return false;
}

bool decode_intrinsic(struct decoder *decoder, LLVMValueRef call, struct value *result) {
    const char *name = ir_callee_name(call);
    if (!starts_with(name, "llvm.")) return false;
    name += strlen("llvm.");
    char function[16];
    snprintf(function, sizeof function, "%.*s", (int)strcspn(name, "."), name);
    const struct intrinsic *intrinsic = find_intrinsic(name);
    if (intrinsic || find_math_function(function))
        *result = expand_elements(decoder, call, intrinsic, function);
    else if (has_no_effect(name))
        *result = new_value(decoder, 0);
    else if (has_stem(name, "vector.reduce"))
        *result =
            single_value(decoder, reduce_vector(decoder, call, name + strlen("vector.reduce.")));
    else if (has_stem(name, "trap") || has_stem(name, "debugtrap") || has_stem(name, "ubsantrap"))
        *result = call_service(decoder, call, service_trap);
    else if (has_stem(name, "readcyclecounter") || has_stem(name, "readsteadycounter"))
        *result = single_value(decoder, emit_clock(decoder, true));
    else
        return false;
    return true;
}
