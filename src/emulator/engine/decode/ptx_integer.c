// PTX's operations on integers and bits, and those that take any type: moves and comparisons.
#include "emulator/engine/decode/ptx.h"
#include "emulator/engine/decode/scalars.h"

static bool is_signed(struct ptx_type type) {
    return type.kind == PTX_SIGNED;
}

// Arithmetic ---------------------------------------------------------------------------------

static operand widened(struct decoder *decoder, operand value, struct ptx_type type) {
    return resize(decoder, value, type.bits, 64, is_signed(type));
}

static operand carry_flag(struct decoder *decoder) {
    if (!decoder->carry) decoder->carry = new_lasting_register(decoder, false);
    return decoder->carry;
}

// `opcode` is LLVMAdd or LLVMSub.
static operand sum(struct statement *statement, struct ptx_type type, LLVMOpcode opcode,
                   operand left, operand right) {
    struct decoder *decoder = statement->decoder;
    if (type.bits == 32 && ptx_take(statement, "sat")) {
        operand exact = integer_operation(decoder, opcode, 64, widened(decoder, left, type),
                                          widened(decoder, right, type));
        exact = emit_by(decoder, OP_MINIMUM_SIGNED, exact, INT32_MAX);
        return EMIT(decoder, OP_TRUNCATE,
                    emit_by(decoder, OP_MAXIMUM_SIGNED, exact, (uint64_t)INT32_MIN));
    }
    operand partial = integer_operation(decoder, opcode, type.bits, left, right), total = partial;
    if (ends_with(statement->name, "c"))
        total = integer_operation(decoder, opcode, type.bits, partial, carry_flag(decoder));
    if (!ptx_take(statement, "cc")) return total;

    bool adds = opcode == LLVMAdd;
    operand first = EMIT(decoder, OP_LESS, adds ? partial : left, adds ? left : partial);
    operand second = EMIT(decoder, OP_LESS, adds ? total : partial, adds ? partial : total);
    struct ptx_register flag = {
        .value = carry_flag(decoder), .bits = 1, .writable = true, .written = true};
    ptx_write(statement, &(struct ptx_operand){.kind = PTX_REGISTER, .target = &flag},
              PTX_PREDICATE, EMIT(decoder, OP_OR, first, second));
    return total;
}

COMPUTE(add) {
    return sum(statement, type, detail, sources[0], sources[1]);
}

static operand product(struct statement *statement, struct ptx_type type, int half,
                       bool has_24_bits) {
    struct decoder *decoder = statement->decoder;
    operand left = ptx_source(statement, 1, type), right = ptx_source(statement, 2, type);
    if (has_24_bits) {
        left = wrap(decoder, left, type.bits = 24);
        right = wrap(decoder, right, 24);
    } else if (half == 0) {
        return integer_operation(decoder, LLVMMul, type.bits, left, right);
    } else if (half == 1 && type.bits >= 32) {
        return EMIT(decoder, is_signed(type) ? OP_MULTIPLY_HIGH_SIGNED : OP_MULTIPLY_HIGH, left,
                    right);
    }
    operand whole =
        EMIT(decoder, OP_MULTIPLY, widened(decoder, left, type), widened(decoder, right, type));
    return extract_bits(decoder, single_value(decoder, whole), 64, half == 1 ? 16 : 0,
                        has_24_bits ? 32 : type.bits << (half == 2));
}

TRANSLATE(multiply) {
    struct ptx_type type = statement->types[0];
    int half = ptx_take_one(statement, "lo hi wide");
    if (half < 0 || type.count != 1 || type.bits < 16 || type.kind == PTX_FLOAT ||
        (half == 2 && type.bits > 32)) {
        ptx_refuse(statement);
        return;
    }
    operand result = product(statement, type, half, ends_with(statement->name, "24"));
    type.bits <<= half == 2;
    if (detail) result = sum(statement, type, LLVMAdd, result, ptx_source(statement, 3, type));
    ptx_result(statement, type, result, 0);
}

// Each signed opcode follows its unsigned one.
COMPUTE(divide) {
    return integer_operation(statement->decoder, detail + is_signed(type), type.bits, sources[0],
                             sources[1]);
}

COMPUTE(logic) {
    return integer_operation(statement->decoder, detail, type.bits, sources[0], sources[1]);
}

COMPUTE(negate) {
    operand zero = literal_like(statement->decoder, 0, sources[0]);
    return integer_operation(statement->decoder, LLVMSub, type.bits, zero, sources[0]);
}

COMPUTE(absolute) {
    return absolute_integer(statement->decoder, sources[0], type.bits);
}

static operand is_less(struct decoder *decoder, struct ptx_type type, operand left, operand right) {
    return compare_integers(decoder, is_signed(type) ? LLVMIntSLT : LLVMIntULT, type.bits, left,
                            right);
}

COMPUTE(extreme) {
    struct decoder *decoder = statement->decoder;
    operand result = EMIT(decoder, OP_SELECT, sources[detail], sources[!detail],
                          is_less(decoder, type, sources[0], sources[1]));
    if (!ptx_take(statement, "relu")) return result;
    operand zero = literal_like(decoder, 0, result);
    return EMIT(decoder, OP_SELECT, zero, result, is_less(decoder, type, result, zero));
}

COMPUTE(add_distance) {
    struct decoder *decoder = statement->decoder;
    operand high = extreme(statement, type, sources, 1), low = extreme(statement, type, sources, 0);
    return wrap(decoder, EMIT(decoder, OP_ADD, EMIT(decoder, OP_SUBTRACT, high, low), sources[2]),
                type.bits);
}

// Bits ---------------------------------------------------------------------------------------

COMPUTE(invert) {
    if (!detail) return emit_by(statement->decoder, OP_XOR, sources[0], low_bits(type.bits));
    return resize(statement->decoder, emit_by(statement->decoder, OP_EQUAL, sources[0], 0), 1,
                  type.bits, false);
}

COMPUTE(count_ones) {
    (void)type;
    return EMIT(statement->decoder, OP_COUNT_ONES, sources[0]);
}

COMPUTE(leading_zeros) {
    (void)type;
    return EMIT(statement->decoder, OP_LEADING_ZEROS, sources[0]);
}

COMPUTE(reverse) {
    return emit_scalar(statement->decoder, reverse_bits, type.bits > 32, sources, type.bits);
}

COMPUTE(find_top_bit) {
    struct decoder *decoder = statement->decoder;
    operand value = sources[0];
    if (is_signed(type))
        value = EMIT(decoder, OP_XOR, value, emit_by(decoder, OP_SHIFT_RIGHT_SIGNED, value, 63));
    operand position = EMIT(decoder, OP_LEADING_ZEROS, value);
    if (!ptx_take(statement, "shiftamt"))
        position = emit_by(decoder, OP_XOR, position, type.bits - 1u);
    return EMIT(decoder, OP_SELECT, literal_like(decoder, UINT64_MAX, value), position,
                emit_by(decoder, OP_EQUAL, value, 0));
}

COMPUTE(shift) {
    LLVMOpcode opcode = detail == LLVMLShr && is_signed(type) ? LLVMAShr : detail;
    return integer_operation(statement->decoder, opcode, type.bits, sources[0],
                             ptx_source(statement, 2, PTX_WORD));
}

static operand bounded(struct statement *statement, const operand *sources, unsigned count,
                       unsigned index) {
    // The mode applies to every such source, so it is taken with the last.
    struct statement copy = *statement;
    int mode = ptx_take_one(count == 1 ? statement : &copy, "wrap clamp");
    if (mode < 0) return ptx_refuse(statement);
    return emit_by(statement->decoder, mode ? OP_MINIMUM : OP_AND, sources[index], mode ? 32 : 31);
}

COMPUTE(funnel) {
    int leftward = ptx_take_one(statement, "r l");
    if (leftward < 0) return ptx_refuse(statement);
    return funnel_shift(statement->decoder, leftward, type.bits, sources[1], sources[0],
                        bounded(statement, sources, 1, 2));
}

static operand field_mask(struct decoder *decoder, operand length) {
    operand above = EMIT(decoder, OP_SHIFT_LEFT, literal_like(decoder, 1, length), length);
    return emit_by(decoder, OP_SUBTRACT, above, 1);
}

COMPUTE(make_mask) {
    (void)type;
    operand position = bounded(statement, sources, 2, 0);
    operand mask = field_mask(statement->decoder, bounded(statement, sources, 1, 1));
    return EMIT(statement->decoder, OP_SHIFT_LEFT, mask, position);
}

static operand take_field(struct decoder *decoder, struct ptx_type type, operand value,
                          operand position, operand length) {
    if (is_signed(type))
        return emit_scalar(decoder, extract_signed_field, type.bits > 32,
                           (operand[4]){value, position, length}, type.bits);
    operand shifted = EMIT(decoder, OP_SHIFT_RIGHT, value, wrap(decoder, position, 8));
    return EMIT(decoder, OP_AND, shifted, field_mask(decoder, wrap(decoder, length, 8)));
}

COMPUTE(extract_field) {
    return take_field(statement->decoder, type, sources[0], sources[1], sources[2]);
}

COMPUTE(extend_field) {
    struct decoder *decoder = statement->decoder;
    return take_field(decoder, type, sources[0], literal(decoder, 0, false),
                      bounded(statement, sources, 1, 1));
}

COMPUTE(insert_field) {
    (void)type;
    struct decoder *decoder = statement->decoder;
    operand position = wrap(decoder, sources[2], 8);
    operand mask =
        EMIT(decoder, OP_SHIFT_LEFT, field_mask(decoder, wrap(decoder, sources[3], 8)), position);
    operand changes =
        EMIT(decoder, OP_XOR, EMIT(decoder, OP_SHIFT_LEFT, sources[0], position), sources[1]);
    return EMIT(decoder, OP_XOR, sources[1], EMIT(decoder, OP_AND, changes, mask));
}

// The table is split on one source after another.
static operand look_up(struct decoder *decoder, const operand *sources, uint64_t table,
                       unsigned rows) {
    table &= low_bits(rows);
    if (!table || table == low_bits(rows)) return literal_like(decoder, -!!table, sources[0]);
    operand if_clear = look_up(decoder, sources + 1, table, rows / 2);
    operand changes = look_up(decoder, sources + 1, table ^ table >> rows / 2, rows / 2);
    return EMIT(decoder, OP_XOR, if_clear, EMIT(decoder, OP_AND, changes, sources[0]));
}

COMPUTE(three_input_logic) {
    uint64_t table;
    if (type.bits != 32 || !is_literal(statement->decoder, sources[3], &table))
        return ptx_refuse(statement);
    return look_up(statement->decoder, sources, table, 8);
}

COMPUTE(permute_or_find) {
    if (type.bits != 32) return ptx_refuse(statement);
    return emit_scalar(statement->decoder, detail ? scalar_fns : scalar_prmt, false, sources, 0);
}

static void finish_scalar(struct statement *statement, scalar_function *function, uint32_t job,
                          unsigned shift_right) {
    struct decoder *decoder = statement->decoder;
    operand sources[4] = {0};
    for (unsigned index = 0; index < 3; index++)
        sources[index] = ptx_source(statement, index + 1, PTX_WORD);
    sources[1] = emit_by(decoder, OP_SHIFT_RIGHT, sources[1], shift_right);
    ptx_result(statement, PTX_WORD, emit_scalar(decoder, function, false, sources, job), 0);
}

TRANSLATE(dot) {
    bool takes_high = detail == 2 && ptx_take_one(statement, "lo hi") == 1;
    finish_scalar(statement, dot_product,
                  JOB_BITS(struct dot_job, .count = detail, .left_bits = 32 / detail,
                           .right_bits = 8, .left_signed = is_signed(statement->types[0]),
                           .right_signed = is_signed(statement->types[1])),
                  takes_high ? 16 : 0);
}

TRANSLATE(video) {
    const struct ptx_type *sources = statement->types + (detail != VIDEO_COMPARE);
    // The relations are in the order that makes their index a set of bits.
    int relation = detail == VIDEO_COMPARE ? ptx_take_one(statement, "lt eq le gt ne ge") : 0;
    statement->malformed |= relation < 0;
    finish_scalar(
        statement, video_operation,
        JOB_BITS(struct video_job, .kind = detail, .bits = ends_with(statement->name, "2") ? 16 : 8,
                 .result_signed = is_signed(statement->types[0]),
                 .left_signed = is_signed(sources[0]), .right_signed = is_signed(sources[1]),
                 .saturates = ptx_take(statement, "sat"), .sums = ptx_take(statement, "add"),
                 .holds_if = relation + 1),
        0);
}

// Any type -----------------------------------------------------------------------------------

TRANSLATE(move) {
    ptx_result(statement, statement->types[0], ptx_source(statement, 1, statement->types[0]), 0);
}

TRANSLATE(choose) {
    struct decoder *decoder = statement->decoder;
    struct ptx_type type = statement->types[0], by = detail ? statement->types[1] : PTX_PREDICATE;
    operand condition = ptx_source(statement, 3, by), zero = literal(decoder, 0, false);
    if (detail)
        condition = by.kind == PTX_FLOAT
                        ? compare_floats(decoder, LLVMRealOGE, FORMAT_F32, condition, zero)
                        : compare_integers(decoder, LLVMIntSGE, 32, condition, zero);
    operand yes = ptx_source(statement, 1, type), no = ptx_source(statement, 2, type);
    ptx_result(statement, type, EMIT(decoder, OP_SELECT, yes, no, condition), 0);
}

// One test for each element.
static struct value compare(struct statement *statement, struct ptx_type type) {
    static const LLVMIntPredicate for_integers[] = {LLVMIntEQ,  LLVMIntUGT, LLVMIntUGE, LLVMIntULT,
                                                    LLVMIntULE, LLVMIntNE,  LLVMIntUGT, LLVMIntUGE,
                                                    LLVMIntULT, LLVMIntULE};
    struct decoder *decoder = statement->decoder;
    bool is_float = type.kind == PTX_FLOAT, flushes = is_float && ptx_take(statement, "ftz");
    int relation =
        ptx_take_one(statement, is_float ? "eq gt ge lt le ne num nan equ gtu geu ltu leu neu"
                                         : "eq gt ge lt le ne hi hs lo ls");
    if (relation < 0 || !type.count || type.format > FORMAT_F64)
        return single_value(decoder, ptx_refuse(statement));
    struct value sides[2], tests = new_value(decoder, type.count);
    for (unsigned side = 0; side < 2; side++)
        sides[side] = repack(decoder, single_value(decoder, ptx_source(statement, 1 + side, type)),
                             type.bits * type.count, type.bits, type.count);
    for (unsigned element = 0; element < type.count; element++) {
        operand left = sides[0].parts[element], right = sides[1].parts[element];
        if (flushes)
            left = flush_subnormal(decoder, left, type.format),
            right = flush_subnormal(decoder, right, type.format);
        bool uses_sign = is_signed(type) && relation >= 1 && relation <= 4;
        tests.parts[element] =
            is_float
                ? compare_floats(decoder, LLVMRealOEQ + relation, type.format, left, right)
                : compare_integers(
                      decoder, for_integers[relation] + (uses_sign ? LLVMIntSGT - LLVMIntUGT : 0),
                      type.bits, left, right);
    }
    return tests;
}

static void mix_in_predicate(struct statement *statement, operand *tests, size_t count) {
    static const enum opcode opcodes[] = {OP_AND, OP_OR, OP_XOR};
    int how = ptx_take_one(statement, "and or xor");
    for (size_t index = 0; how >= 0 && index < count; index++)
        tests[index] = EMIT(statement->decoder, opcodes[how], tests[index],
                            ptx_source(statement, 3, PTX_PREDICATE));
}

TRANSLATE(set_predicate) {
    struct value tests = compare(statement, statement->types[0]);
    operand both[2] = {tests.parts[0],
                       tests.count > 1 ? tests.parts[1]
                                       : emit_by(statement->decoder, OP_XOR, tests.parts[0], 1)};
    mix_in_predicate(statement, both, 2);
    ptx_result(statement, PTX_PREDICATE, both[0], both[1]);
}

TRANSLATE(set) {
    struct decoder *decoder = statement->decoder;
    struct ptx_type type = statement->types[0];
    struct value tests = compare(statement, statement->types[1]);
    mix_in_predicate(statement, tests.parts, tests.count);
    unsigned bits = type.bits * type.count, each = bits / (unsigned)tests.count;
    operand truth = type.kind == PTX_FLOAT ? float_literal(decoder, 1, type.format)
                                           : literal(decoder, low_bits(each), false);
    for (size_t element = 0; element < tests.count; element++)
        tests.parts[element] = EMIT(decoder, OP_MULTIPLY, tests.parts[element], truth);
    if (each) ptx_result(statement, type, extract_bits(decoder, tests, each, 0, bits), 0);
}

const struct ptx_instruction ptx_integer_instructions[] = {
    {"add", add, NULL, LLVMAdd},
    {"addc", add, NULL, LLVMAdd},
    {"sub", add, NULL, LLVMSub},
    {"subc", add, NULL, LLVMSub},
    {"mul", NULL, multiply, false},
    {"mul24", NULL, multiply, false},
    {"mad", NULL, multiply, true},
    {"madc", NULL, multiply, true},
    {"mad24", NULL, multiply, true},
    {"div", divide, NULL, LLVMUDiv},
    {"rem", divide, NULL, LLVMURem},
    {"neg", negate, NULL, 0},
    {"abs", absolute, NULL, 0},
    {"min", extreme, NULL, 0},
    {"max", extreme, NULL, 1},
    {"sad", add_distance, NULL, 0},
    {"and", logic, NULL, LLVMAnd},
    {"or", logic, NULL, LLVMOr},
    {"xor", logic, NULL, LLVMXor},
    {"not", invert, NULL, false},
    {"cnot", invert, NULL, true},
    {"lop3", three_input_logic, NULL, 0},
    {"popc", count_ones, NULL, 0},
    {"clz", leading_zeros, NULL, 0},
    {"brev", reverse, NULL, 0},
    {"bfind", find_top_bit, NULL, 0},
    {"shl", shift, NULL, LLVMShl},
    {"shr", shift, NULL, LLVMLShr},
    {"shf", funnel, NULL, 0},
    {"bmsk", make_mask, NULL, 0},
    {"bfe", extract_field, NULL, 0},
    {"szext", extend_field, NULL, 0},
    {"bfi", insert_field, NULL, 0},
    {"prmt", permute_or_find, NULL, false},
    {"fns", permute_or_find, NULL, true},
    {"dp2a", NULL, dot, 2},
    {"dp4a", NULL, dot, 4},
    {"vadd2", NULL, video, VIDEO_ADD},
    {"vadd4", NULL, video, VIDEO_ADD},
    {"vsub2", NULL, video, VIDEO_SUBTRACT},
    {"vsub4", NULL, video, VIDEO_SUBTRACT},
    {"vavrg2", NULL, video, VIDEO_AVERAGE},
    {"vavrg4", NULL, video, VIDEO_AVERAGE},
    {"vabsdiff2", NULL, video, VIDEO_DISTANCE},
    {"vabsdiff4", NULL, video, VIDEO_DISTANCE},
    {"vmin2", NULL, video, VIDEO_MINIMUM},
    {"vmin4", NULL, video, VIDEO_MINIMUM},
    {"vmax2", NULL, video, VIDEO_MAXIMUM},
    {"vmax4", NULL, video, VIDEO_MAXIMUM},
    {"vset2", NULL, video, VIDEO_COMPARE},
    {"vset4", NULL, video, VIDEO_COMPARE},
    {"mov", NULL, move, 0},
    {"selp", NULL, choose, false},
    {"slct", NULL, choose, true},
    {"setp", NULL, set_predicate, 0},
    {"set", NULL, set, 0},
    {"cvt", NULL, ptx_convert, 0},
    {0},
};
