// Addresses, and the instructions that use them.
#include "device_ir/sites.h"
#include "emulator/engine/decode/decoder.h"

operand cast_pointer(struct decoder *decoder, operand pointer, unsigned from, unsigned to) {
    uint64_t window = address_window(from), known;
    if (address_window(to)) return resize(decoder, pointer, 64, 32, false);
    if (!window) return resize(decoder, pointer, is_wide(pointer) ? 64 : 32, 64, false);
    if (is_literal(decoder, pointer, &known))
        return literal(decoder, known ? window + (uint32_t)known : 0, true);
    return EMIT(decoder, OP_TO_GENERIC, pointer, literal(decoder, window, true));
}

operand is_in_space(struct decoder *decoder, operand pointer, unsigned space) {
    if (!address_window(space)) return emit_by(decoder, OP_LESS, pointer, SHARED_WINDOW);
    return emit_by(decoder, OP_LESS, emit_by(decoder, OP_SUBTRACT, pointer, address_window(space)),
                   WINDOW_BYTES);
}

// Addresses ----------------------------------------------------------------------------------

// Most indices are 32-bit numbers that were widened for the purpose, which is done here for free.
static operand add_index(struct decoder *decoder, operand pointer, LLVMValueRef index,
                         uint64_t stride, unsigned element) {
    bool is_signed = true;
    if ((LLVMIsASExtInst(index) || LLVMIsAZExtInst(index)) &&
        element_bits(decoder, LLVMTypeOf(LLVMGetOperand(index, 0))) == 32) {
        is_signed = LLVMIsASExtInst(index);
        index = LLVMGetOperand(index, 0);
    }
    unsigned bits = element_bits(decoder, LLVMTypeOf(index)), width = is_wide(pointer) ? 64 : 32;
    struct value value = value_of(decoder, index);
    operand number = value.parts[bits <= 64 && element < value.count ? element : 0];
    bool is_power = stride && !(stride & (stride - 1)) && stride < 1u << 31;
    uint32_t shift = is_power ? (uint32_t)__builtin_ctzll(stride) : 0;
    if (is_power && bits == 32 && width == 64)
        return emit_with(decoder, is_signed ? OP_INDEX_SIGNED : OP_INDEX,
                         (operand[3]){pointer, number}, shift);
    number = resize(decoder, number, bits < 64 ? bits : 64, width, is_signed);
    if (!is_power) number = emit_by(decoder, OP_MULTIPLY, number, stride);
    return emit_with(decoder, OP_ADD_SHIFTED, (operand[3]){pointer, number}, shift);
}

struct value decode_element_address(struct decoder *decoder, LLVMValueRef instruction) {
    struct value start = operand_value(decoder, instruction, 0);
    struct value result = new_value(decoder, element_count(LLVMTypeOf(instruction)));
    for (unsigned element = 0; element < result.count; element++) {
        operand base = start.base ? start.base : operand_element(decoder, instruction, 0, element);
        uint64_t displacement = start.base ? (uint64_t)start.displacement : 0;
        for (struct index_walk walk = {.address = instruction};
             ir_next_index(decoder->layout, &walk);) {
            displacement += walk.offset;
            if (walk.index) base = add_index(decoder, base, walk.index, walk.stride, element);
        }
        result.parts[element] = emit_by(decoder, OP_ADD, base, displacement);
        if (result.count > 1) continue;
        result.base = base;
        result.displacement = (int64_t)displacement;
    }
    return result;
}

struct value decode_variable(struct decoder *decoder, LLVMValueRef instruction) {
    LLVMValueRef count = LLVMGetOperand(instruction, 0);
    if (!LLVMIsAConstantInt(count) || element_bits(decoder, LLVMTypeOf(count)) > 64) {
        unsupported(decoder, "stack allocations whose size is known only at run time");
        return zero_value(decoder, LLVMTypeOf(instruction));
    }
    struct function *function = decoder->function;
    uint32_t alignment = LLVMGetAlignment(instruction);
    if (alignment < 4 || alignment > LOCAL_START) alignment = alignment < 4 ? 4 : LOCAL_START;
    if (alignment > function->local_alignment) function->local_alignment = alignment;
    uint32_t offset = (function->local_bytes + alignment - 1) & -alignment;
    double size = (double)LLVMABISizeOfType(decoder->layout, LLVMGetAllocatedType(instruction)) *
                  (double)LLVMConstIntGetZExtValue(count);
    // A frame that is too large faults when it is entered.
    function->local_bytes = offset + size > MOST_LOCAL_BYTES
                                ? 2 * MOST_LOCAL_BYTES
                                : offset + (((uint32_t)size + 15) & -16u);
    operand address =
        function == decoder->program->functions
            ? literal(decoder, LOCAL_START + offset, false)
            : emit_result(decoder, false,
                          (struct instruction){.opcode = OP_LOCAL_ADDRESS, .immediate = offset});
    return single_value(
        decoder, cast_pointer(decoder, address, ADDRESS_PRIVATE, ir_address_space(instruction)));
}

struct address address_of(struct decoder *decoder, LLVMValueRef pointer) {
    struct value value = value_of(decoder, pointer);
    LLVMValueRef origin = ir_pointer_origin(pointer);
    return (struct address){
        .base = value.base ? value.base : value.parts[0],
        .displacement = value.base ? value.displacement : 0,
        .space = ir_address_space(pointer),
        .within_block = address_window(ir_address_space(origin)) || LLVMIsAAllocaInst(origin),
    };
}

// Accesses -----------------------------------------------------------------------------------

static struct instruction start_access(struct decoder *decoder, struct address address,
                                       struct access_site site) {
    site.origin = decoder->origin;
    site.window = address_window(address.space);
    if (!site.part_bytes) site.part_bytes = site.bytes;
    if (!site.extent) site.extent = site.bytes;
    if (!site.alignment) site.alignment = site.bytes;
    PUSH(decoder, &decoder->sites, site);
    operand base = address.base;
    base = resize(decoder, base, is_wide(base) ? 64 : 32, site.window ? 32 : 64, false);
    return (struct instruction){.operands = {base},
                                .immediate = (uint32_t)decoder->sites.count - 1,
                                .displacement = address.displacement};
}

static void synchronise(struct decoder *decoder, struct address address, operand value,
                        bool reads) {
    append(decoder, (struct instruction){.opcode = reads ? OP_POLL : OP_SIGNAL,
                                         .operands = {address.base, value},
                                         .displacement = address.displacement});
    if (reads && !address.within_block && !address_window(address.space))
        decoder->program->observes_other_blocks = true;
}

void emit_access(struct decoder *decoder, struct address address, struct access_site site,
                 operand *data) {
    site.synchronises = address.synchronises;
    struct instruction instruction = start_access(decoder, address, site);
    unsigned part_bytes = site.part_bytes ? site.part_bytes : site.bytes;
    bool loads = site.access == ACCESS_LOAD;
    for (unsigned part = 0; part < site.bytes / part_bytes; part++) {
        if (loads) data[part] = new_register(decoder, part_bytes == 8);
        instruction.operands[1 + part] = resize(decoder, data[part], is_wide(data[part]) ? 64 : 32,
                                                part_bytes == 8 ? 64 : 32, false);
        instruction.written |= (uint8_t)(loads << (1 + part));
    }
    bool is_word = site.bytes == 4 && part_bytes == 4;
    instruction.opcode =
        loads ? (is_word ? OP_LOAD_WORD : OP_LOAD) : (is_word ? OP_STORE_WORD : OP_STORE);
    append(decoder, instruction);
    if (address.synchronises) synchronise(decoder, address, data[0], loads);
}

operand emit_atomic(struct decoder *decoder, struct address address, struct access_site site,
                    operand value, operand expected, bool is_used) {
    site.access = ACCESS_ATOMIC;
    site.is_request = site.combination != COMBINE_ARRIVE;
    uint64_t known;
    if (decoder->arch->vendor == VENDOR_NVIDIA && decoder->arch->major >= 8 &&
        address.space == ADDRESS_SHARED && site.combination == COMBINE_ADD && site.bytes == 4 &&
        !is_used && is_literal(decoder, value, &known) && known == 1)
        site.operation = OPERATION_INCREMENT;
    struct instruction instruction = start_access(decoder, address, site);
    instruction.opcode = OP_ATOMIC;
    operand old = instruction.operands[1] = new_register(decoder, site.bytes == 8);
    instruction.operands[2] = value;
    instruction.operands[3] = expected;
    instruction.written = 1 << 1;
    append(decoder, instruction);
    synchronise(decoder, address, is_used ? old : value, is_used);
    return old;
}

static bool find_combination(LLVMValueRef instruction, uint8_t *combination) {
    static const uint8_t combinations[] = {
        [LLVMAtomicRMWBinOpXchg] = COMBINE_EXCHANGE,
        [LLVMAtomicRMWBinOpAdd] = COMBINE_ADD,
        [LLVMAtomicRMWBinOpSub] = COMBINE_SUBTRACT,
        [LLVMAtomicRMWBinOpAnd] = COMBINE_AND,
        [LLVMAtomicRMWBinOpNand] = COMBINE_NAND,
        [LLVMAtomicRMWBinOpOr] = COMBINE_OR,
        [LLVMAtomicRMWBinOpXor] = COMBINE_XOR,
        [LLVMAtomicRMWBinOpMax] = COMBINE_MAXIMUM_SIGNED,
        [LLVMAtomicRMWBinOpMin] = COMBINE_MINIMUM_SIGNED,
        [LLVMAtomicRMWBinOpUMax] = COMBINE_MAXIMUM,
        [LLVMAtomicRMWBinOpUMin] = COMBINE_MINIMUM,
        [LLVMAtomicRMWBinOpFAdd] = COMBINE_FLOAT_ADD,
        [LLVMAtomicRMWBinOpFSub] = COMBINE_FLOAT_SUBTRACT,
        [LLVMAtomicRMWBinOpFMax] = COMBINE_FLOAT_MAXIMUM,
        [LLVMAtomicRMWBinOpFMin] = COMBINE_FLOAT_MINIMUM,
        [LLVMAtomicRMWBinOpUIncWrap] = COMBINE_INCREMENT,
        [LLVMAtomicRMWBinOpUDecWrap] = COMBINE_DECREMENT,
        [LLVMAtomicRMWBinOpUSubCond] = COMBINE_SUBTRACT_IF_ABLE,
        [LLVMAtomicRMWBinOpUSubSat] = COMBINE_SUBTRACT_SATURATED,
    };
    *combination = COMBINE_COMPARE_EXCHANGE;
    if (LLVMIsAAtomicCmpXchgInst(instruction)) return true;
    size_t operation = LLVMGetAtomicRMWBinOp(instruction);
    if (operation < COUNT_OF(combinations)) *combination = combinations[operation];
    return operation < COUNT_OF(combinations);
}

static struct value decode_atomic(struct decoder *decoder, LLVMValueRef instruction,
                                  const struct memory_site *found, struct address address) {
    struct access_site site = {.bytes = (uint8_t)found->bytes};
    enum float_format format = FORMAT_F32;
    if (found->bytes > 8 || !find_combination(instruction, &site.combination))
        return (struct value){0};
    format_of(found->type, &format);
    site.format = format;
    unsigned bits = element_bits(decoder, found->type), all_bits = 8 * found->bytes;
    bool compares = site.combination == COMBINE_COMPARE_EXCHANGE;
    operand value =
        extract_bits(decoder, operand_value(decoder, instruction, 1 + compares), bits, 0, all_bits);
    operand expected = compares ? operand_element(decoder, instruction, 1, 0) : 0;
    operand old =
        emit_atomic(decoder, address, site, value, expected, LLVMGetFirstUse(instruction));
    if (!compares)
        return repack(decoder, single_value(decoder, old), all_bits, bits,
                      element_count(found->type));
    struct value result = new_value(decoder, 2);
    result.parts[0] = old;
    result.parts[1] = EMIT(decoder, OP_EQUAL, old, expected);
    return result;
}

// The bytes up to the last element that is wanted.
static uint8_t wanted_bytes(const struct memory_site *found) {
    unsigned all = element_count(found->type), count = all;
    while (found->element_mask && count > 1 &&
           LLVMIsNull(LLVMGetAggregateElement(found->element_mask, count - 1)))
        count--;
    return (uint8_t)(found->bytes * count / all);
}

bool decode_access(struct decoder *decoder, LLVMValueRef instruction, struct value *result) {
    struct memory_site found;
    if (!device_ir_site(instruction, decoder->arch->vendor, &found)) return false;
    struct address address = address_of(decoder, found.pointer);
    bool is_private =
        address.space == ADDRESS_PRIVATE || LLVMIsAAllocaInst(ir_pointer_origin(found.pointer));
    address.synchronises = (found.is_atomic || found.is_volatile) && !is_private;
    if (found.access == ACCESS_ATOMIC) {
        *result = decode_atomic(decoder, instruction, &found, address);
        return true;
    }
    unsigned bits = element_bits(decoder, found.type), bytes = found.bytes;
    if (!bytes || bytes > WIDEST_ACCESS || (bytes > 2 && bytes % 4) ||
        part_count(decoder, found.type) == 0)
        return true;
    unsigned part_bytes = bytes < 4 ? bytes : bits >= 64 && bytes % 8 == 0 ? 8 : 4;
    unsigned natural = bytes & -bytes;
    struct access_site site = {.access = found.access,
                               .bytes = (uint8_t)bytes,
                               .part_bytes = (uint8_t)part_bytes,
                               .extent = wanted_bytes(&found),
                               .alignment =
                                   (uint8_t)(found.alignment < natural ? found.alignment : natural),
                               .is_request = found.is_request};
    if (found.access == ACCESS_STORE) {
        *result = repack(decoder, operand_value(decoder, instruction, 0), bits, 8 * part_bytes,
                         bytes / part_bytes);
        emit_access(decoder, address, site, result->parts);
    } else {
        struct value parts = new_value(decoder, bytes / part_bytes);
        emit_access(decoder, address, site, parts.parts);
        *result = repack(decoder, parts, 8 * part_bytes, bits, element_count(found.type));
    }
    return true;
}
