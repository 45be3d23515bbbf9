// Reads inline PTX: scopes, declarations, labels and statements.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "emulator/engine/decode/ptx.h"
#include "emulator/engine/decode/rounding.h"

enum { DEEPEST_SCOPE = 32, MOST_LISTED = 16, MOST_DECLARED = 1024 };

struct ptx_label {
    const char *name;
    label label;
    struct ptx_label *next;
};

struct parser {
    struct decoder *decoder;
    const char *next;
    struct ptx_register *arguments; // $0 and on
    unsigned argument_count;
    struct ptx_register *scopes[DEEPEST_SCOPE]; // the registers that were known before each
    unsigned depth;
    struct ptx_label *labels;
    bool malformed;
};

// Tokens -------------------------------------------------------------------------------------

static char peek(struct parser *parser) {
    for (;;) {
        while (isspace((unsigned char)*parser->next)) parser->next++;
        const char *end;
        if (starts_with(parser->next, "//"))
            parser->next += strcspn(parser->next, "\n");
        else if (starts_with(parser->next, "/*") && (end = strstr(parser->next + 2, "*/")))
            parser->next = end + 2;
        else
            return *parser->next;
    }
}

static bool accept(struct parser *parser, char wanted) {
    if (peek(parser) != wanted) return false;
    parser->next++;
    return true;
}

static void expect(struct parser *parser, char wanted) {
    parser->malformed |= !accept(parser, wanted);
}

// A name, with any dots in it. LLVM writes a dollar sign twice, and ${:uid} for a unique number.
static char *read_name(struct parser *parser) {
    peek(parser);
    const char *start = parser->next;
    for (;;) {
        const char *at = parser->next;
        if (starts_with(at, "${:uid}"))
            parser->next += strlen("${:uid}");
        else if (starts_with(at, "$$") || starts_with(at, "::"))
            parser->next += 2;
        else if (isalnum((unsigned char)*at) || (*at && strchr("_%.", *at)))
            parser->next++;
        else
            break;
    }
    parser->malformed |= parser->next == start;
    char *name = arena_copy(&parser->decoder->arena, start, (size_t)(parser->next - start));
    decoder_require(parser->decoder, name);
    return name;
}

static bool find_type(const char *word, struct ptx_type *type) {
    static const struct {
        const char *name;
        struct ptx_type type;
    } types[] = {
        {"pred", {PTX_BITS, 1, 1, 0}},
        {"b8", {PTX_BITS, 8, 1, 0}},
        {"b16", {PTX_BITS, 16, 1, 0}},
        {"b32", {PTX_BITS, 32, 1, 0}},
        {"b64", {PTX_BITS, 64, 1, 0}},
        {"u8", {PTX_UNSIGNED, 8, 1, 0}},
        {"u16", {PTX_UNSIGNED, 16, 1, 0}},
        {"u32", {PTX_UNSIGNED, 32, 1, 0}},
        {"u64", {PTX_UNSIGNED, 64, 1, 0}},
        {"u16x2", {PTX_UNSIGNED, 16, 2, 0}},
        {"s8", {PTX_SIGNED, 8, 1, 0}},
        {"s16", {PTX_SIGNED, 16, 1, 0}},
        {"s32", {PTX_SIGNED, 32, 1, 0}},
        {"s64", {PTX_SIGNED, 64, 1, 0}},
        {"s16x2", {PTX_SIGNED, 16, 2, 0}},
        {"f16", {PTX_FLOAT, 16, 1, FORMAT_F16}},
        {"f16x2", {PTX_FLOAT, 16, 2, FORMAT_F16}},
        {"bf16", {PTX_FLOAT, 16, 1, FORMAT_BF16}},
        {"bf16x2", {PTX_FLOAT, 16, 2, FORMAT_BF16}},
        {"f32", {PTX_FLOAT, 32, 1, FORMAT_F32}},
        {"f32x2", {PTX_FLOAT, 32, 2, FORMAT_F32}},
        {"f64", {PTX_FLOAT, 64, 1, FORMAT_F64}},
        {"tf32", {PTX_FLOAT, 32, 1, FORMAT_TF32}},
        {"e4m3x2", {PTX_FLOAT, 8, 2, FORMAT_E4M3}},
        {"e5m2x2", {PTX_FLOAT, 8, 2, FORMAT_E5M2}},
    };
    for (size_t index = 0; index < COUNT_OF(types); index++) {
        if (strcmp(types[index].name, word) != 0) continue;
        *type = types[index].type;
        return true;
    }
    return false;
}

// Operands -----------------------------------------------------------------------------------

// After 0f or 0d come the bits of a float or a double.
static struct ptx_operand read_number(struct parser *parser) {
    const char *start = parser->next;
    char *end, mark = (char)tolower(start[0] == '0' ? start[1] : 0);
    struct ptx_operand number = {.kind = PTX_REAL};
    if (mark == 'f' || mark == 'd') {
        number.integer = strtoull(start + 2, &end, 16);
        number.real =
            mark == 'f' ? f32_of_bits((uint32_t)number.integer) : f64_of_bits(number.integer);
    } else {
        number.integer = mark == 'b' ? strtoull(start + 2, &end, 2) : strtoull(start, &end, 0);
        if (*end == '.' || *end == 'e')
            number.real = strtod_l(start, &end, parser->decoder->plain_locale);
        else
            number.kind = PTX_INTEGER;
    }
    parser->next = end + (*end == 'U');
    return number;
}

static struct ptx_operand read_argument(struct parser *parser) {
    bool braced = accept(parser, '{');
    char *end;
    unsigned long index = strtoul(parser->next, &end, 10);
    parser->malformed |= end == parser->next || index >= parser->argument_count;
    parser->next = end;
    if (braced) expect(parser, '}');
    if (parser->malformed) return (struct ptx_operand){0};
    return (struct ptx_operand){.kind = PTX_REGISTER, .target = &parser->arguments[index]};
}

static struct ptx_operand read_named(struct parser *parser) {
    struct decoder *decoder = parser->decoder;
    const char *name = read_name(parser);
    if (strcmp(name, "_") == 0) return (struct ptx_operand){.kind = PTX_NOTHING};
    if (strcmp(name, "WARP_SZ") == 0)
        return (struct ptx_operand){.kind = PTX_INTEGER, .integer = 32};
    struct ptx_register *found = decoder->ptx_registers;
    while (found && strcmp(found->name, name) != 0) found = found->next;
    operand special =
        found || name[0] != '%' ? 0 : ptx_special_register(decoder, name + strspn(name, "%"));
    if (special) {
        found = SCRATCH(decoder, struct ptx_register, 1);
        *found = (struct ptx_register){name, special, is_wide(special) ? 64 : 32, .written = true};
    }
    return (struct ptx_operand){
        .kind = found ? PTX_REGISTER : PTX_NAME, .target = found, .name = name};
}

static struct ptx_operand read_simple(struct parser *parser) {
    bool negated = accept(parser, '!'), negative = accept(parser, '-');
    char first = peek(parser);
    bool is_argument = first == '$' && parser->next[1] != '$' && accept(parser, '$');
    struct ptx_operand simple = is_argument                     ? read_argument(parser)
                                : isdigit((unsigned char)first) ? read_number(parser)
                                                                : read_named(parser);
    simple.negated = negated;
    if (!negative) return simple;
    parser->malformed |= simple.kind != PTX_INTEGER && simple.kind != PTX_REAL;
    simple.integer = -simple.integer;
    simple.real = -simple.real;
    return simple;
}

static struct ptx_operand read_address(struct parser *parser) {
    struct ptx_operand address = read_simple(parser);
    address.bracketed = true;
    while (!parser->malformed && (accept(parser, '+') || peek(parser) == '-')) {
        struct ptx_operand offset = read_simple(parser);
        parser->malformed |= offset.kind != PTX_INTEGER &&
                             (offset.kind != PTX_REGISTER ||
                              !is_literal(parser->decoder, offset.target->value, &offset.integer));
        address.integer += offset.kind == PTX_REGISTER && !is_wide(offset.target->value)
                               ? (uint64_t)(int32_t)offset.integer
                               : offset.integer;
    }
    expect(parser, ']');
    return address;
}

static struct ptx_operand read_operand(struct parser *parser) {
    if (accept(parser, '[')) return read_address(parser);
    bool braced = accept(parser, '{');
    struct ptx_operand first = read_simple(parser);
    if (!braced && peek(parser) != '|') return first;
    struct ptx_operand list = {.kind = PTX_LIST,
                               .items = SCRATCH(parser->decoder, struct ptx_operand, MOST_LISTED)};
    list.items[list.count++] = first;
    while (list.count < MOST_LISTED && accept(parser, braced ? ',' : '|'))
        list.items[list.count++] = read_simple(parser);
    if (braced) expect(parser, '}');
    return list;
}

// Statements ---------------------------------------------------------------------------------

// What is declared outside all braces is known to the function's later assembly too.
static void declare(struct parser *parser, const char *name, unsigned bits) {
    struct decoder *decoder = parser->decoder;
    struct ptx_register *declared = SCRATCH(decoder, struct ptx_register, 1);
    decoder_require(decoder, name);
    *declared = (struct ptx_register){
        .name = name,
        .value = (parser->depth ? new_register : new_lasting_register)(decoder, bits > 32),
        .bits = bits,
        .writable = true,
        .next = decoder->ptx_registers,
    };
    decoder->ptx_registers = declared;
}

static void read_declaration(struct parser *parser, const char *rest) {
    struct ptx_type type = {0};
    if (!*rest) rest = read_name(parser);
    parser->malformed |= *rest != '.' || !find_type(rest + 1, &type);
    do {
        const char *name = read_name(parser);
        if (!accept(parser, '<')) {
            declare(parser, name, type.bits * type.count);
            continue;
        }
        uint64_t count = read_simple(parser).integer;
        for (unsigned index = 0; index < count && index < MOST_DECLARED; index++)
            declare(parser, arena_format(&parser->decoder->arena, "%s%u", name, index),
                    type.bits * type.count);
        expect(parser, '>');
    } while (accept(parser, ','));
}

static label label_named(struct parser *parser, const char *name) {
    for (const struct ptx_label *known = parser->labels; known; known = known->next)
        if (strcmp(known->name, name) == 0) return known->label;
    struct ptx_label *added = SCRATCH(parser->decoder, struct ptx_label, 1);
    *added = (struct ptx_label){name, new_label(parser->decoder), parser->labels};
    parser->labels = added;
    return added->label;
}

static void split_name(struct statement *statement, char *name) {
    statement->name = strsep(&name, ".");
    for (const char *word; (word = strsep(&name, "."));) {
        struct ptx_type type;
        if (find_type(word, &type) && statement->type_count < COUNT_OF(statement->types))
            statement->types[statement->type_count++] = type;
        else if (statement->word_count < MOST_PTX_WORDS)
            statement->words[statement->word_count++] = word;
        else
            statement->malformed = true;
    }
}

static void read_branch(struct parser *parser, operand guard) {
    label target = label_named(parser, read_name(parser));
    label after = guard ? emit_guard(parser->decoder, guard) : new_label(parser->decoder);
    emit_jump(parser->decoder, target);
    place_label(parser->decoder, after);
}

static void read_instruction(struct parser *parser, struct statement *statement, char *name) {
    // White space may come between modifiers.
    while (peek(parser) == '.') {
        name = arena_format(&parser->decoder->arena, "%s%s", name, read_name(parser));
        decoder_require(parser->decoder, name);
    }
    split_name(statement, name);
    if (peek(parser) && peek(parser) != ';') {
        do {
            statement->operands[statement->operand_count++] = read_operand(parser);
        } while (statement->operand_count < MOST_PTX_OPERANDS && accept(parser, ','));
    }
    parser->malformed |= peek(parser) && peek(parser) != ';';
    if (!parser->malformed) ptx_translate(statement);
}

static void read_statement(struct parser *parser) {
    struct decoder *decoder = parser->decoder;
    struct statement statement = {.decoder = decoder};
    if (accept(parser, '@')) {
        struct ptx_operand guard = read_simple(parser);
        statement.guard = ptx_read(&statement, &guard, PTX_PREDICATE);
    }
    char *name = read_name(parser);
    if (accept(parser, ':')) {
        label here = label_named(parser, name);
        parser->malformed |= decoder->placed.items[here];
        if (!parser->malformed) place_label(decoder, here);
    } else if (has_stem(name, ".reg")) {
        read_declaration(parser, name + strlen(".reg"));
    } else if (has_stem(name, ".pragma")) {
        parser->next += strcspn(parser->next, ";");
    } else if (has_stem(name, "bra")) {
        read_branch(parser, statement.guard);
    } else {
        read_instruction(parser, &statement, name);
    }
    parser->malformed |= statement.malformed;
}

static void read_all(struct parser *parser) {
    struct decoder *decoder = parser->decoder;
    const char *start = parser->next;
    while (!parser->malformed && peek(parser)) {
        start = parser->next;
        if (parser->depth < DEEPEST_SCOPE && accept(parser, '{')) {
            parser->scopes[parser->depth++] = decoder->ptx_registers;
        } else if (accept(parser, '}')) {
            if (parser->depth) decoder->ptx_registers = parser->scopes[--parser->depth];
        } else if (!accept(parser, ';')) {
            read_statement(parser);
        }
    }
    if (parser->malformed) {
        int length = (int)strcspn(start, ";\n");
        if (LLVMIsAInlineAsm(LLVMGetCalledValue(decoder->origin)))
            unsupported(decoder, "the PTX instruction '%.*s'", length < 200 ? length : 200, start);
        else
            unsupported(decoder, "the intrinsic %s", ir_callee_name(decoder->origin));
    }
    for (const struct ptx_label *known = parser->labels; known; known = known->next) {
        if (decoder->placed.items[known->label]) continue;
        label after = new_label(decoder);
        emit_jump(decoder, after);
        place_label(decoder, known->label);
        unsupported(decoder, "the PTX label '%s', which this assembly does not reach", known->name);
        place_label(decoder, after);
    }
}

// Arguments and results ----------------------------------------------------------------------

static unsigned result_count(LLVMTypeRef type) {
    if (LLVMGetTypeKind(type) == LLVMStructTypeKind) return ir_field_count(type);
    return LLVMGetTypeKind(type) != LLVMVoidTypeKind;
}

static LLVMTypeRef result_type(LLVMTypeRef type, unsigned index) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? ir_field_type(type, index) : type;
}

// A short vector is one register in PTX. 0 if no register holds the type.
static unsigned register_bits(const struct decoder *decoder, LLVMTypeRef type) {
    unsigned bits = element_bits(decoder, type) * element_count(type);
    return bits <= 64 && !ir_has_fields(element_type(type)) ? bits : 0;
}

static bool bind(struct parser *parser, LLVMValueRef call) {
    struct decoder *decoder = parser->decoder;
    unsigned results = result_count(LLVMTypeOf(call));
    parser->argument_count = results + LLVMGetNumArgOperands(call);
    parser->arguments = SCRATCH(decoder, struct ptx_register, parser->argument_count);
    for (unsigned index = 0; index < parser->argument_count; index++) {
        struct ptx_register *bound = &parser->arguments[index];
        LLVMValueRef source = index < results ? NULL : LLVMGetOperand(call, index - results);
        LLVMTypeRef type = source ? LLVMTypeOf(source) : result_type(LLVMTypeOf(call), index);
        if (!(bound->bits = register_bits(decoder, type))) return false;
        bound->writable = !source;
        bound->written = source;
        bound->value = source ? extract_bits(decoder, value_of(decoder, source),
                                             element_bits(decoder, type), 0, bound->bits)
                              : new_register(decoder, bound->bits > 32);
    }
    return true;
}

// An input whose constraint is a number is the first value of that result.
static void tie(struct parser *parser, const char *constraints) {
    for (unsigned index = 0; *constraints && index < parser->argument_count; index++) {
        unsigned long tied = strtoul(constraints, NULL, 10);
        if (isdigit((unsigned char)*constraints) && tied < index &&
            parser->arguments[tied].writable) {
            emit_move(parser->decoder, parser->arguments[tied].value,
                      parser->arguments[index].value);
            parser->arguments[tied].written = true;
        }
        constraints += strcspn(constraints, ",");
        constraints += *constraints == ',';
    }
}

static struct value gather_results(const struct parser *parser, LLVMTypeRef type) {
    struct decoder *decoder = parser->decoder;
    struct value all = new_value(decoder, part_count(decoder, type));
    operand *next = all.parts;
    for (unsigned index = 0; index < result_count(type); index++) {
        const struct ptx_register *result = &parser->arguments[index];
        LLVMTypeRef field = result_type(type, index);
        operand bits = result->written ? result->value : literal_like(decoder, 0, result->value);
        struct value parts = repack(decoder, single_value(decoder, bits), result->bits,
                                    element_bits(decoder, field), element_count(field));
        for (size_t part = 0; part < parts.count; part++) *next++ = parts.parts[part];
    }
    return all;
}

static struct value translate(struct decoder *decoder, LLVMValueRef call, const char *assembly,
                              const char *constraints) {
    struct parser parser = {.decoder = decoder, .next = assembly};
    if (!bind(&parser, call)) return (struct value){0};
    tie(&parser, constraints);
    if (decoder->arch->vendor == VENDOR_NVIDIA)
        read_all(&parser);
    else if (!amd_assembly_is_idle(assembly))
        unsupported(decoder, "AMD's inline assembly: '%.*s'", (int)strcspn(assembly, "\n"),
                    assembly);
    return gather_results(&parser, LLVMTypeOf(call));
}

struct value decode_as_ptx(struct decoder *decoder, LLVMValueRef call, const char *assembly) {
    return translate(decoder, call, assembly, "");
}

struct value decode_assembly(struct decoder *decoder, LLVMValueRef call) {
    size_t length;
    LLVMValueRef assembly = LLVMGetCalledValue(call);
    const char *text = LLVMGetInlineAsmAsmString(assembly, &length);
    text = arena_copy(&decoder->arena, text, length);
    const char *constraints = LLVMGetInlineAsmConstraintString(assembly, &length);
    constraints = arena_copy(&decoder->arena, constraints, length);
    decoder_require(decoder, text && constraints);
    return translate(decoder, call, text, constraints);
}
