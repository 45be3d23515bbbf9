// A function's blocks, the branches between them, and calls.
#include <string.h>

#include "base/demangle.h"
#include "emulator/engine/decode/order.h"
#include "emulator/engine/decode/ptx.h"

struct block_labels {
    label start;
    label repeat; // of a loop's header: the step back to it
    bool is_header;
    uint32_t counter; // among the counted blocks
};

static struct block_labels *labels_of(struct decoder *decoder, LLVMBasicBlockRef block) {
    struct block_labels *labels = map_get(&decoder->blocks, (uintptr_t)block);
    if (labels) return labels;
    labels = SCRATCH(decoder, struct block_labels, 1);
    labels->start = new_label(decoder);
    labels->repeat = new_label(decoder);
    decoder_require(decoder, map_put(&decoder->blocks, (uintptr_t)block, labels));
    return labels;
}

// Branches -----------------------------------------------------------------------------------

static LLVMValueRef incoming(LLVMValueRef phi, LLVMBasicBlockRef from) {
    unsigned index = 0;
    while (LLVMGetIncomingBlock(phi, index) != from) index++;
    return LLVMGetIncomingValue(phi, index);
}

// All phis of a block take their values at once, so one that is read after it is set is saved.
static void set_phis(struct decoder *decoder, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
    size_t count = 0;
    LLVMValueRef first = LLVMGetFirstInstruction(to);
    for (LLVMValueRef phi = first; LLVMIsAPHINode(phi); phi = LLVMGetNextInstruction(phi))
        count += value_of(decoder, phi).count;
    operand *targets = SCRATCH(decoder, operand, count),
            *sources = SCRATCH(decoder, operand, count);
    count = 0;
    for (LLVMValueRef phi = first; LLVMIsAPHINode(phi); phi = LLVMGetNextInstruction(phi)) {
        struct value target = value_of(decoder, phi),
                     source = value_of(decoder, incoming(phi, from));
        for (size_t part = 0; part < target.count; part++, count++) {
            targets[count] = target.parts[part];
            sources[count] = source.parts[part];
            for (size_t earlier = 0; earlier < count; earlier++)
                if (targets[earlier] == sources[count])
                    sources[count] = EMIT(decoder, OP_MOVE, sources[count]);
        }
    }
    for (size_t index = 0; index < count; index++)
        emit_move(decoder, targets[index], sources[index]);
}

static void follow_edge(struct decoder *decoder, LLVMValueRef branch, unsigned successor) {
    LLVMBasicBlockRef to = LLVMGetSuccessor(branch, successor);
    set_phis(decoder, LLVMGetInstructionParent(branch), to);
    const struct block_labels *labels = labels_of(decoder, to);
    const bool *placed = decoder->placed.items;
    bool in_its_loop = labels->is_header && placed[labels->start] && !placed[labels->repeat];
    emit_jump(decoder, in_its_loop ? labels->repeat : labels->start);
}

static void follow_edge_if(struct decoder *decoder, LLVMValueRef branch, unsigned successor,
                           operand condition) {
    label otherwise = emit_guard(decoder, condition);
    follow_edge(decoder, branch, successor);
    place_label(decoder, otherwise);
}

static void decode_branch(struct decoder *decoder, LLVMValueRef branch) {
    if (LLVMIsConditional(branch))
        follow_edge_if(decoder, branch, 0, value_of(decoder, LLVMGetCondition(branch)).parts[0]);
    follow_edge(decoder, branch, LLVMIsConditional(branch));
}

static void decode_switch(struct decoder *decoder, LLVMValueRef branch) {
    struct value selector = operand_value(decoder, branch, 0);
    for (unsigned successor = 1; successor < LLVMGetNumSuccessors(branch); successor++) {
        struct value wanted = value_of(decoder, LLVMGetSwitchCaseValue(branch, successor));
        operand matches = EMIT(decoder, OP_EQUAL, selector.parts[0], wanted.parts[0]);
        for (size_t part = 1; part < selector.count; part++)
            matches = EMIT(decoder, OP_AND, matches,
                           EMIT(decoder, OP_EQUAL, selector.parts[part], wanted.parts[part]));
        follow_edge_if(decoder, branch, successor, matches);
    }
    follow_edge(decoder, branch, 0);
}

// Calls --------------------------------------------------------------------------------------

static void send(struct decoder *decoder, struct value value, size_t *position) {
    for (size_t part = 0; part < value.count; part++)
        emit_move(decoder, transfer(decoder, (*position)++, is_wide(value.parts[part])),
                  value.parts[part]);
}

static struct value receive(struct decoder *decoder, LLVMTypeRef type, size_t *position) {
    struct value value = register_value(decoder, type);
    for (size_t part = 0; part < value.count; part++)
        emit_move(decoder, value.parts[part],
                  transfer(decoder, (*position)++, is_wide(value.parts[part])));
    return value;
}

static void decode_return(struct decoder *decoder, LLVMValueRef instruction) {
    if (LLVMGetNumOperands(instruction))
        send(decoder, operand_value(decoder, instruction, 0), &(size_t){0});
    bool is_kernel = decoder->function == decoder->program->functions;
    append(decoder, (struct instruction){.opcode = is_kernel ? OP_EXIT : OP_RETURN});
}

bool has_stem(const char *name, const char *stem) {
    size_t length = strlen(stem);
    return strncmp(name, stem, length) == 0 && (!name[length] || name[length] == '.');
}

struct value call_service(struct decoder *decoder, LLVMValueRef call, service_function *service) {
    operand arguments[MOST_SERVICE_ARGUMENTS];
    unsigned count = 0;
    for (; count < LLVMGetNumArgOperands(call) && count < MOST_SERVICE_ARGUMENTS; count++) {
        LLVMValueRef argument = LLVMGetOperand(call, count);
        arguments[count] = operand_element(decoder, call, count, 0);
        if (LLVMGetTypeKind(LLVMTypeOf(argument)) == LLVMPointerTypeKind)
            arguments[count] = cast_pointer(decoder, arguments[count], ir_address_space(argument),
                                            ADDRESS_GENERIC);
    }
    operand result = emit_service(decoder, service, arguments, count);
    unsigned bits = element_bits(decoder, LLVMTypeOf(call));
    return single_value(decoder, bits ? resize(decoder, result, 64, bits, false) : result);
}

static struct value call_library(struct decoder *decoder, LLVMValueRef call) {
    struct value result = {0};
    if (decode_intrinsic(decoder, call, &result)) return result;
    if (decoder->arch->vendor == VENDOR_NVIDIA
            ? decode_nvidia_call(decoder, call, &result)
            : decode_amd_call(decoder, call, &result) || decode_amd_math(decoder, call, &result) ||
                  decode_amd_byte_floats(decoder, call, &result))
        return result;
    const char *name = demangle(&decoder->arena, ir_callee_name(call));
    decoder_require(decoder, name);
    if (starts_with(name, "llvm."))
        unsupported(decoder, "the intrinsic %s", name);
    else
        unsupported(decoder, "calling %s, which is not defined in the device code", name);
    return zero_value(decoder, LLVMTypeOf(call));
}

static struct value decode_call(struct decoder *decoder, LLVMValueRef call) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    LLVMTypeRef signature = LLVMGetCalledFunctionType(call);
    if (LLVMIsAInlineAsm(callee)) return decode_assembly(decoder, call);
    if (LLVMIsAFunction(callee) && LLVMIsDeclaration(callee)) return call_library(decoder, call);
    if (LLVMIsFunctionVarArg(signature) ||
        (LLVMIsAFunction(callee) &&
         (LLVMGlobalGetValueType(callee) != signature || ir_is_kernel(callee))))
        return (struct value){0};

    size_t position = 0;
    for (unsigned index = 0; index < LLVMGetNumArgOperands(call); index++)
        send(decoder, operand_value(decoder, call, index), &position);
    struct instruction instruction = {.opcode = OP_CALL};
    if (LLVMIsAFunction(callee)) {
        while (decoder->kernel->functions.items[instruction.immediate] != callee)
            instruction.immediate++;
    } else {
        instruction.opcode = OP_CALL_INDIRECT;
        instruction.operands[0] = cast_pointer(decoder, value_of(decoder, callee).parts[0],
                                               ir_address_space(callee), ADDRESS_GENERIC);
        instruction.signature = signature;
    }
    append(decoder, instruction);
    return receive(decoder, LLVMTypeOf(call), &(size_t){0});
}

// Parameters ---------------------------------------------------------------------------------

static void bind_argument(struct decoder *decoder, LLVMTypeRef type, uint64_t offset,
                          operand **parts) {
    if (ir_has_fields(type)) {
        for (unsigned field = 0; field < ir_field_count(type); field++)
            bind_argument(decoder, ir_field_type(type, field),
                          offset + ir_field_offset(decoder->layout, type, field), parts);
        return;
    }
    for (int64_t rest = element_bits(decoder, type); rest > 0; rest -= 64, offset += 8) {
        uint8_t bits = rest < 64 ? (uint8_t)rest : 64;
        *(*parts)++ =
            slot(decoder, AREA_LAUNCH, SLOT_FIRST_ARGUMENT + decoder->argument_parts.count) |
            (bits > 32 ? OPERAND_WIDE : 0);
        PUSH(decoder, &decoder->argument_parts,
             (struct argument_part){(uint32_t)offset, (uint8_t)((bits + 7) / 8), bits});
    }
}

static struct value kernel_parameter(struct decoder *decoder, LLVMValueRef kernel, unsigned index) {
    uint32_t offset = decoder->kernel->public.parameters[index].offset;
    if (ir_type_in_memory(kernel, index)) {
        const char *arguments = decoder->kernel->module->engine->launch_memory->arguments;
        return single_value(decoder, literal(decoder, (uintptr_t)arguments + offset, true));
    }
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(kernel, index));
    struct value value = new_value(decoder, part_count(decoder, type));
    bind_argument(decoder, type, offset, &(operand *){value.parts});
    return value;
}

// Instructions -------------------------------------------------------------------------------

static struct value decode_value(struct decoder *decoder, LLVMValueRef instruction) {
    struct value result = {0};
    if (decode_access(decoder, instruction, &result)) return result;
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMCall: return decode_call(decoder, instruction);
    case LLVMGetElementPtr: return decode_element_address(decoder, instruction);
    case LLVMAlloca: return decode_variable(decoder, instruction);
    case LLVMFence: return new_value(decoder, 0);
    case LLVMExtractValue:
    case LLVMInsertValue:
    case LLVMExtractElement:
    case LLVMInsertElement:
    case LLVMShuffleVector:
    case LLVMSelect:
    case LLVMBitCast:
    case LLVMFreeze: return decode_rearrangement(decoder, instruction);
    default: return decode_arithmetic(decoder, instruction);
    }
}

// Everything that runs relies on a value having the registers that its type calls for.
static bool has_type(struct decoder *decoder, struct value value, LLVMTypeRef type) {
    struct value model = zero_value(decoder, type);
    if (!value.parts || value.count < model.count) return false;
    for (size_t part = 0; part < model.count; part++)
        if (!value.parts[part] || is_wide(value.parts[part]) != is_wide(model.parts[part]))
            return false;
    return true;
}

static void decode_instruction(struct decoder *decoder, LLVMValueRef instruction) {
    decoder->origin = instruction;
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMPHI: return;
    case LLVMBr: decode_branch(decoder, instruction); return;
    case LLVMSwitch: decode_switch(decoder, instruction); return;
    case LLVMRet: decode_return(decoder, instruction); return;
    case LLVMUnreachable:
        emit_fault(decoder, FAULT_TRAP,
                   "the thread came to code that the compiler took to be unreachable, so the "
                   "program has undefined behaviour");
        return;
    default: break;
    }
    LLVMTypeRef type = LLVMTypeOf(instruction);
    struct value value = decode_value(decoder, instruction);
    if (!has_type(decoder, value, type)) {
        unsupported_instruction(decoder);
        value = zero_value(decoder, type);
    }
    value.count = part_count(decoder, type);
    if (value.count) define(decoder, instruction, value);
}

static void list_blocks(struct decoder *decoder, LLVMValueRef function) {
    uint32_t number = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        labels_of(decoder, block)->counter = (uint32_t)decoder->counted_blocks.count;
        PUSH(decoder, &decoder->counted_blocks, (struct counted_block){block, number++});
    }
}

void decode_function(struct decoder *decoder, LLVMValueRef function) {
    decoder->origin = ir_next_instruction(function, NULL);
    size_t position = 0;
    for (unsigned index = 0; index < LLVMCountParams(function); index++) {
        LLVMValueRef parameter = LLVMGetParam(function, index);
        define(decoder, parameter,
               ir_is_kernel(function) ? kernel_parameter(decoder, function, index)
                                      : receive(decoder, LLVMTypeOf(parameter), &position));
    }

    const struct position *order = order_blocks(decoder, function);
    if (decoder->counts_blocks) list_blocks(decoder, function);
    for (const struct position *at = order; at->block; at++)
        labels_of(decoder, at->block)->is_header |= at->ends_loop;
    for (const struct position *at = order; at->block; at++) {
        const struct block_labels *labels = labels_of(decoder, at->block);
        place_label(decoder, at->ends_loop ? labels->repeat : labels->start);
        if (at->ends_loop) {
            append(decoder, (struct instruction){.opcode = OP_REPEAT, .targets = {labels->start}});
            continue;
        }
        if (decoder->counts_blocks)
            append(decoder,
                   (struct instruction){.opcode = OP_COUNT_BLOCK, .immediate = labels->counter});
        for (LLVMValueRef instruction = LLVMGetFirstInstruction(at->block); instruction;
             instruction = LLVMGetNextInstruction(instruction))
            decode_instruction(decoder, instruction);
    }
}
