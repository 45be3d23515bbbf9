// What the translations of all PTX statements share: modifiers, operands, and packed elements.
#include <string.h>

#include "emulator/engine/decode/ptx.h"
#include "emulator/engine/decode/rounding.h"

operand ptx_refuse(struct statement *statement) {
    statement->malformed = true;
    return literal(statement->decoder, 0, false);
}

// Modifiers ----------------------------------------------------------------------------------

int ptx_take_one(struct statement *statement, const char *words) {
    for (int index = 0; *words; index++) {
        size_t length = strcspn(words, " ");
        for (unsigned at = 0; at < statement->word_count; at++) {
            const char *word = statement->words[at];
            if (!word || strncmp(word, words, length) != 0 || word[length]) continue;
            statement->words[at] = NULL;
            return index;
        }
        words += length + (words[length] == ' ');
    }
    return -1;
}

bool ptx_take(struct statement *statement, const char *word) {
    return ptx_take_one(statement, word) >= 0;
}

bool ptx_take_rounding(struct statement *statement, const char *suffix, enum rounding *rounding) {
    int index = ptx_take_one(statement, *suffix ? "rni rzi rmi rpi" : "rn rz rm rp rna");
    *rounding = index < 0 ? ROUND_NEAREST : (enum rounding)index;
    return index >= 0;
}

// Operands -----------------------------------------------------------------------------------

static operand current_value(struct decoder *decoder, struct ptx_register *target) {
    if (!target->written)
        emit_move(decoder, target->value, literal_like(decoder, 0, target->value));
    target->written = true;
    return target->value;
}

static struct ptx_type piece_type(struct ptx_type whole, unsigned count) {
    return (struct ptx_type){PTX_BITS, (uint8_t)(whole.bits * whole.count / count), 1, 0};
}

operand ptx_read(struct statement *statement, const struct ptx_operand *from,
                 struct ptx_type type) {
    struct decoder *decoder = statement->decoder;
    unsigned bits = type.bits * type.count;
    struct ptx_type piece = piece_type(type, from->count ? from->count : 1);
    if (from->kind == PTX_REGISTER && bits) {
        operand value = current_value(decoder, from->target);
        // A 32-bit constant that stands in a wider place was printed there with its sign.
        bool is_constant = operand_area(value) == AREA_CONSTANT && from->target->bits == 32;
        value = resize(decoder, value, from->target->bits, bits, is_constant);
        return from->negated ? emit_by(decoder, OP_EQUAL, value, 0) : value;
    }
    if (from->kind == PTX_REAL && type.kind == PTX_FLOAT && type.count == 1)
        return float_literal(decoder, from->real, type.format);
    if (from->kind == PTX_INTEGER && type.kind == PTX_FLOAT && from->integer)
        return ptx_refuse(statement);
    if (from->kind == PTX_INTEGER || (from->kind == PTX_REAL && from->integer))
        return literal(decoder, from->integer & low_bits(bits), bits > 32);
    if (from->kind == PTX_REAL && bits >= 32)
        return float_literal(decoder, from->real, bits > 32 ? FORMAT_F64 : FORMAT_F32);
    if (from->kind != PTX_LIST || !piece.bits) return ptx_refuse(statement);

    struct value pieces = new_value(decoder, from->count);
    for (unsigned index = 0; index < from->count; index++)
        pieces.parts[index] = ptx_read(statement, &from->items[index], piece);
    return extract_bits(decoder, pieces, piece.bits, 0, bits);
}

void ptx_write(struct statement *statement, const struct ptx_operand *to, struct ptx_type type,
               operand value) {
    struct decoder *decoder = statement->decoder;
    unsigned bits = type.bits * type.count;
    struct ptx_type piece = piece_type(type, to->count ? to->count : 1);
    if (to->kind == PTX_LIST && piece.bits) {
        struct value pieces =
            repack(decoder, single_value(decoder, value), bits, piece.bits, to->count);
        for (unsigned index = 0; index < to->count; index++)
            ptx_write(statement, &to->items[index], piece, pieces.parts[index]);
    } else if (to->kind == PTX_REGISTER && to->target->writable && !to->bracketed && bits) {
        value = resize(decoder, value, bits, to->target->bits, type.kind == PTX_SIGNED);
        if (statement->guard)
            value = EMIT(decoder, OP_SELECT, value, current_value(decoder, to->target),
                         statement->guard);
        emit_move(decoder, to->target->value, value);
        to->target->written = true;
    } else if (to->kind != PTX_NOTHING) {
        ptx_refuse(statement);
    }
}

operand ptx_source(struct statement *statement, unsigned index, struct ptx_type type) {
    return index < statement->operand_count ? ptx_read(statement, &statement->operands[index], type)
                                            : ptx_refuse(statement);
}

void ptx_result(struct statement *statement, struct ptx_type type, operand value, operand flag) {
    const struct ptx_operand *result = &statement->operands[0];
    if (!flag || result->kind != PTX_LIST || result->count != 2) {
        ptx_write(statement, result, type, value);
        return;
    }
    // The guard may be one of the two.
    if (statement->guard) statement->guard = EMIT(statement->decoder, OP_MOVE, statement->guard);
    ptx_write(statement, &result->items[0], type, value);
    ptx_write(statement, &result->items[1], PTX_PREDICATE, flag);
}

// Statements ---------------------------------------------------------------------------------

static void compute_elements(struct statement *statement, const struct ptx_instruction *row) {
    struct decoder *decoder = statement->decoder;
    struct ptx_type whole = statement->types[0], type = whole;
    if (statement->type_count != 1 || statement->operand_count < 2 ||
        statement->operand_count > 5 || (type.kind == PTX_FLOAT && type.format > FORMAT_F64)) {
        ptx_refuse(statement);
        return;
    }
    type.count = 1;
    struct value packed[4] = {0}, results = new_value(decoder, whole.count);
    for (unsigned index = 1; index < statement->operand_count; index++)
        packed[index - 1] = single_value(decoder, ptx_source(statement, index, whole));

    struct statement attempt = *statement;
    for (unsigned element = 0; element < whole.count; element++) {
        operand sources[4];
        for (unsigned index = 0; index < COUNT_OF(sources); index++)
            sources[index] = extract_bits(decoder, packed[index], whole.bits * whole.count,
                                          element * type.bits, type.bits);
        attempt = *statement;
        results.parts[element] = row->compute(&attempt, type, sources, row->detail);
    }
    *statement = attempt;
    ptx_result(statement, whole,
               extract_bits(decoder, results, type.bits, 0, whole.bits * whole.count), 0);
}

static const struct ptx_instruction *find_row(const struct ptx_instruction *row, const char *name) {
    while (row->name && strcmp(row->name, name) != 0) row++;
    return row->name ? row : NULL;
}

void ptx_translate(struct statement *statement) {
    struct decoder *decoder = statement->decoder;
    const struct ptx_instruction *row = find_row(ptx_instructions_with_effects, statement->name);
    bool branches = row && statement->guard;
    label after = branches ? emit_guard(decoder, statement->guard) : 0;
    if (branches) statement->guard = 0;

    bool is_float = statement->type_count && statement->types[0].kind == PTX_FLOAT;
    if (!row && is_float) row = find_row(ptx_float_instructions, statement->name);
    if (!row) {
        row = find_row(ptx_integer_instructions, statement->name);
        if (row && row->compute && is_float) row = NULL;
    }
    if (!row)
        ptx_refuse(statement);
    else if (row->compute)
        compute_elements(statement, row);
    else
        row->translate(statement, row->detail);
    for (unsigned index = 0; index < statement->word_count; index++)
        statement->malformed |= statement->words[index] != NULL;
    if (branches) place_label(decoder, after);
}

// Special registers --------------------------------------------------------------------------

static operand along_axis(struct decoder *decoder, const char *name) {
    static const struct {
        const char *stem;
        enum area area;
        size_t first;
    } vectors[] = {
        {"tid", AREA_THREAD, SLOT_THREAD_INDEX},
        {"ntid", AREA_LAUNCH, SLOT_BLOCK_SIZE},
        {"ctaid", AREA_BLOCK, 0},
        {"nctaid", AREA_LAUNCH, SLOT_GRID_SIZE},
        // Without a cluster launch, each block is a cluster of its own.
        {"clusterid", AREA_BLOCK, 0},
        {"nclusterid", AREA_LAUNCH, SLOT_GRID_SIZE},
    };
    const char *axis = strchr(name, '.');
    if (!axis || axis[1] < 'x' || axis[1] > 'z' || axis[2]) return 0;
    for (size_t index = 0; index < COUNT_OF(vectors); index++)
        if (has_stem(name, vectors[index].stem))
            return slot(decoder, vectors[index].area,
                        vectors[index].first + (size_t)(axis[1] - 'x'));
    return 0;
}

static operand lane_mask(struct decoder *decoder, const char *relation) {
    operand own = EMIT(decoder, OP_SHIFT_LEFT, literal(decoder, 1, false),
                       slot(decoder, AREA_THREAD, SLOT_LANE));
    if (strcmp(relation, "eq") == 0) return own;
    operand below = emit_by(decoder, OP_SUBTRACT, own, 1);
    if (strcmp(relation, "le") == 0 || strcmp(relation, "gt") == 0)
        below = EMIT(decoder, OP_OR, below, own);
    return relation[0] == 'l' ? below : emit_by(decoder, OP_XOR, below, UINT32_MAX);
}

// The driver passes a cooperative launch its workspace in two registers, and others none.
static operand workspace_half(struct decoder *decoder, unsigned shift) {
    uintptr_t address = (uintptr_t)decoder->kernel->module->engine->grid_workspace;
    return emit_by(decoder, OP_MULTIPLY, slot(decoder, AREA_LAUNCH, SLOT_COOPERATIVE),
                   address >> shift);
}

operand ptx_special_register(struct decoder *decoder, const char *name) {
    const struct arch *arch = decoder->arch;
    const struct {
        const char *stem;
        uint32_t value;
    } fixed[] = {
        {"warpsize", 32},
        {"nsmid", arch->multiprocessors},
        {"nwarpid", arch->threads_per_multiprocessor / 32},
        {"cluster_ctaid", 0},
        {"cluster_ctarank", 0},
        {"cluster_nctaid", 1},
        {"cluster_nctarank", 1},
        {"is_explicit_cluster", 0},
    };
    for (size_t index = 0; index < COUNT_OF(fixed); index++)
        if (has_stem(name, fixed[index].stem)) return literal(decoder, fixed[index].value, false);
    operand dynamic_bytes = slot(decoder, AREA_LAUNCH, SLOT_DYNAMIC_SHARED_BYTES);
    if (has_stem(name, "laneid")) return slot(decoder, AREA_THREAD, SLOT_LANE);
    if (has_stem(name, "warpid")) return slot(decoder, AREA_THREAD, SLOT_WARP);
    if (has_stem(name, "dynamic_smem_size")) return dynamic_bytes;
    if (has_stem(name, "total_smem_size"))
        return emit_by(decoder, OP_ADD, dynamic_bytes, decoder->kernel->public.static_shared_bytes);
    if (has_stem(name, "reserved_smem_offset_1")) {
        decoder->program->reserved_shared_bytes = RESERVED_SHARED_BYTES;
        return literal(decoder, shared_region_start(RESERVED_SHARED_REGION), false);
    }
    if (has_stem(name, "smid"))
        return integer_operation(decoder, LLVMURem, 32, slot(decoder, AREA_BLOCK, 0),
                                 literal(decoder, arch->multiprocessors, false));
    if (has_stem(name, "clock") || has_stem(name, "globaltimer_lo"))
        return emit_clock(decoder, false);
    if (has_stem(name, "clock64") || has_stem(name, "globaltimer"))
        return emit_clock(decoder, true);
    if (has_stem(name, "envreg1")) return workspace_half(decoder, 32);
    if (has_stem(name, "envreg2")) return workspace_half(decoder, 0);
    if (starts_with(name, "lanemask") && strlen(name) == strlen("lanemask_eq"))
        return lane_mask(decoder, name + strlen("lanemask_"));
    return along_axis(decoder, name);
}
