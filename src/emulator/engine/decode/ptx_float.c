// PTX's operations on floats, and its conversions. An approximate operation is computed exactly,
// which is within the error that the manual allows it.
#include "emulator/engine/decode/ptx.h"
#include "emulator/engine/decode/rounding.h"

// The modifiers that most statements may have.
struct manner {
    enum rounding rounding;
    bool flushes, saturates, rectifies;
};

static struct manner take_manner(struct statement *statement) {
    struct manner manner = {.flushes = ptx_take(statement, "ftz"),
                            .saturates = ptx_take(statement, "sat"),
                            .rectifies = ptx_take(statement, "relu")};
    ptx_take_rounding(statement, "", &manner.rounding);
    ptx_take_one(statement, "approx full");
    return manner;
}

static operand flushed(struct decoder *decoder, struct manner manner, operand value,
                       enum float_format format) {
    return manner.flushes ? flush_subnormal(decoder, value, format) : value;
}

static operand finish(struct decoder *decoder, struct manner manner, operand value,
                      enum float_format format) {
    value = flushed(decoder, manner, value, format);
    if (manner.saturates) value = EMIT_FLOAT(decoder, OP_FLOAT_SATURATE, format, value);
    if (manner.rectifies)
        value = emit_strict_extreme(decoder, OP_FLOAT_MAXIMUM, format, value,
                                    literal_like(decoder, 0, value));
    return value;
}

COMPUTE(arithmetic) {
    struct decoder *decoder = statement->decoder;
    struct manner manner = take_manner(statement);
    operand inputs[3] = {0};
    for (unsigned index = 0; index < 3 && index + 1 < statement->operand_count; index++)
        inputs[index] = flushed(decoder, manner, sources[index], type.format);
    return finish(decoder, manner,
                  emit_float(decoder, detail, type.format, inputs, manner.rounding), type.format);
}

COMPUTE(reciprocal) {
    struct decoder *decoder = statement->decoder;
    struct manner manner = take_manner(statement);
    operand divisor = flushed(decoder, manner, sources[0], type.format);
    if (detail) divisor = EMIT_FLOAT(decoder, OP_SQUARE_ROOT, type.format, divisor);
    operand inputs[3] = {float_literal(decoder, 1, type.format), divisor};
    return finish(decoder, manner,
                  emit_float(decoder, OP_FLOAT_DIVIDE, type.format, inputs, manner.rounding),
                  type.format);
}

COMPUTE(transcendental) {
    static const char *const names[] = {"sin", "cos", "log2", "exp2", "tanh"};
    struct decoder *decoder = statement->decoder;
    struct manner manner = take_manner(statement);
    operand inputs[4] = {flushed(decoder, manner, sources[0], type.format)};
    return finish(decoder, manner, emit_math(decoder, names[detail], type.format, inputs),
                  type.format);
}

COMPUTE(set_sign) {
    struct decoder *decoder = statement->decoder;
    operand value = flushed(decoder, take_manner(statement), sources[0], type.format);
    return (detail ? negate_float : absolute_float)(decoder, value, type.format);
}

COMPUTE(take_sign) {
    return copy_sign(statement->decoder, sources[1], sources[0], type.format);
}

COMPUTE(extreme) {
    struct decoder *decoder = statement->decoder;
    struct manner manner = take_manner(statement);
    bool strict = ptx_take(statement, "NaN nan");
    operand result = flushed(decoder, manner, sources[0], type.format);
    for (unsigned index = 1; index + 1 < statement->operand_count; index++) {
        operand other = flushed(decoder, manner, sources[index], type.format);
        result = strict ? emit_strict_extreme(decoder, detail, type.format, result, other)
                        : EMIT_FLOAT(decoder, detail, type.format, result, other);
    }
    return result;
}

TRANSLATE(test_property) {
    // As llvm.is.fpclass numbers them. PTX counts zero as normal.
    static const unsigned classes[] = {0x1f8, 0x204, 0x3fc, 0x003, 0x168, 0x090};
    struct ptx_type type = statement->types[0];
    int property = ptx_take_one(statement, "finite infinite number notanumber normal subnormal");
    if (property < 0 || type.format > FORMAT_F64)
        ptx_refuse(statement);
    else
        ptx_result(statement, PTX_PREDICATE,
                   classify_float(statement->decoder, ptx_source(statement, 1, type), type.format,
                                  classes[property]),
                   0);
}

// Conversions --------------------------------------------------------------------------------

struct conversion {
    struct ptx_type from, to;
    struct manner manner;
    bool rounds_to_integer, stays_finite;
};

static operand between_integers(struct decoder *decoder, const struct conversion *job,
                                operand value) {
    bool from_signed = job->from.kind == PTX_SIGNED, to_signed = job->to.kind == PTX_SIGNED;
    if (!job->manner.saturates)
        return resize(decoder, value, job->from.bits, job->to.bits, from_signed);
    uint64_t highest = low_bits(job->to.bits - to_signed);
    value = resize(decoder, value, job->from.bits, 64, from_signed);
    if (from_signed) {
        value = emit_by(decoder, OP_MAXIMUM_SIGNED, value, to_signed ? ~highest : 0);
        value = emit_by(decoder, OP_MINIMUM_SIGNED, value, highest & INT64_MAX);
    } else {
        value = emit_by(decoder, OP_MINIMUM, value, highest);
    }
    return resize(decoder, value, 64, job->to.bits, false);
}

static operand between_floats(struct decoder *decoder, const struct conversion *job,
                              enum float_format from, operand value) {
    struct manner manner = job->manner;
    if (job->rounds_to_integer) {
        value = EMIT_FLOAT(decoder, rounding_opcode(manner.rounding), from, value);
        manner.rounding = ROUND_NEAREST;
    }
    if (job->to.format <= FORMAT_F64 && !job->stays_finite) {
        value = convert_float(decoder, value, from, job->to.format, manner.rounding);
        manner.flushes &= job->to.format == FORMAT_F32;
        return finish(decoder, manner, value, job->to.format);
    }
    value = convert_float(decoder, finish(decoder, manner, value, from), from, FORMAT_F64,
                          ROUND_NEAREST);
    return emit_scalar(decoder, round_double, job->to.bits > 32, (operand[4]){value},
                       rounding_job(job->to.format, manner.rounding) |
                           (job->stays_finite ? ROUNDING_SATURATES : 0));
}

static operand convert(struct decoder *decoder, const struct conversion *job, operand value) {
    if (job->from.kind != PTX_FLOAT) {
        if (job->to.kind != PTX_FLOAT) return between_integers(decoder, job, value);
        value = integer_to_float(decoder, value, job->from.bits, job->from.kind == PTX_SIGNED,
                                 job->to.format, job->manner.rounding);
        return finish(decoder, job->manner, value, job->to.format);
    }
    enum float_format from = job->from.format == FORMAT_TF32 ? FORMAT_F32 : job->from.format;
    if (job->from.bits == 8) {
        value = emit_scalar(decoder, widen_byte_float, false, (operand[4]){value}, from);
        from = FORMAT_F16;
    }
    if (from == FORMAT_F32) value = flushed(decoder, job->manner, value, from);
    if (job->to.kind == PTX_FLOAT) return between_floats(decoder, job, from, value);
    return float_to_integer(decoder, value, from, job->to.bits, job->to.kind == PTX_SIGNED,
                            job->manner.rounding);
}

// A pair is made from a pair, or from two operands of which the first goes to the upper half.
void ptx_convert(struct statement *statement, int detail) {
    (void)detail;
    struct decoder *decoder = statement->decoder;
    struct conversion job = {.from = statement->types[1],
                             .to = statement->types[0],
                             .manner = take_manner(statement),
                             .stays_finite = ptx_take(statement, "satfinite")};
    enum rounding to_integer;
    if ((job.rounds_to_integer = ptx_take_rounding(statement, "i", &to_integer)))
        job.manner.rounding = to_integer;
    if (statement->type_count != 2 ||
        job.to.count != job.from.count * (statement->operand_count - 1) ||
        (job.from.kind != PTX_FLOAT && job.to.format > FORMAT_F64)) {
        ptx_refuse(statement);
        return;
    }
    struct value results = new_value(decoder, job.to.count);
    for (unsigned element = 0; element < job.to.count; element++) {
        unsigned index = statement->operand_count - 1 - element / job.from.count;
        operand source =
            extract_bits(decoder, single_value(decoder, ptx_source(statement, index, job.from)),
                         job.from.bits * job.from.count, element % job.from.count * job.from.bits,
                         job.from.bits);
        results.parts[element] = convert(decoder, &job, source);
    }
    ptx_result(statement, job.to,
               extract_bits(decoder, results, job.to.bits, 0, job.to.bits * job.to.count), 0);
}

const struct ptx_instruction ptx_float_instructions[] = {
    {"add", arithmetic, NULL, OP_FLOAT_ADD},
    {"sub", arithmetic, NULL, OP_FLOAT_SUBTRACT},
    {"mul", arithmetic, NULL, OP_FLOAT_MULTIPLY},
    {"div", arithmetic, NULL, OP_FLOAT_DIVIDE},
    {"fma", arithmetic, NULL, OP_FUSED_MULTIPLY_ADD},
    {"mad", arithmetic, NULL, OP_FUSED_MULTIPLY_ADD},
    {"sqrt", arithmetic, NULL, OP_SQUARE_ROOT},
    {"rcp", reciprocal, NULL, false},
    {"rsqrt", reciprocal, NULL, true},
    {"sin", transcendental, NULL, 0},
    {"cos", transcendental, NULL, 1},
    {"lg2", transcendental, NULL, 2},
    {"ex2", transcendental, NULL, 3},
    {"tanh", transcendental, NULL, 4},
    {"abs", set_sign, NULL, false},
    {"neg", set_sign, NULL, true},
    {"copysign", take_sign, NULL, 0},
    {"min", extreme, NULL, OP_FLOAT_MINIMUM},
    {"max", extreme, NULL, OP_FLOAT_MAXIMUM},
    {"testp", NULL, test_property, 0},
    {0},
};
