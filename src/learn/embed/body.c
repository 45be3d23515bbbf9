#include "learn/embed/body.h"

#include "learn/embed/lazy.h"

_Static_assert((int)LLVMPtrToAddr == (int)LAST_OPCODE, "entities.c lists LLVM's opcodes");
_Static_assert(ENTITY_COUNT <= UINT8_MAX, "an entity fits in a byte");

static uint8_t type_entity(LLVMTypeKind kind) {
    switch (kind) {
    case LLVMVoidTypeKind: return TYPE_VOID;
    case LLVMHalfTypeKind:
    case LLVMBFloatTypeKind:
    case LLVMFloatTypeKind:
    case LLVMDoubleTypeKind:
    case LLVMX86_FP80TypeKind:
    case LLVMFP128TypeKind:
    case LLVMPPC_FP128TypeKind: return TYPE_FLOAT;
    case LLVMIntegerTypeKind: return TYPE_INTEGER;
    case LLVMStructTypeKind: return TYPE_STRUCT;
    case LLVMArrayTypeKind: return TYPE_ARRAY;
    case LLVMPointerTypeKind: return TYPE_POINTER;
    case LLVMVectorTypeKind:
    case LLVMScalableVectorTypeKind: return TYPE_VECTOR;
    case LLVMTokenTypeKind: return TYPE_TOKEN;
    default: return TYPE_UNKNOWN;
    }
}

static uint8_t space_entity(LLVMTypeRef pointer_type) {
    unsigned space = LLVMGetPointerAddressSpace(pointer_type);
    if (space == 0) return NO_ENTITY;
    unsigned entity = FIRST_ADDRESS_SPACE + space - 1;
    return entity < OTHER_ADDRESS_SPACE ? (uint8_t)entity : OTHER_ADDRESS_SPACE;
}

static uint8_t ordering_entity(LLVMAtomicOrdering ordering) {
    if (ordering == LLVMAtomicOrderingNotAtomic) return NO_ENTITY;
    // LLVM's numbers skip one before "acquire".
    return (uint8_t)(FIRST_ORDERING + ordering - (ordering < LLVMAtomicOrderingAcquire ? 1 : 2));
}

static void read_traits(struct instruction *instruction) {
    LLVMValueRef value = instruction->value;
    uint8_t opcode = instruction->opcode, *traits = instruction->traits;
    if (opcode == LLVMICmp)
        traits[0] = (uint8_t)(FIRST_INTEGER_PREDICATE + LLVMGetICmpPredicate(value) - LLVMIntEQ);
    else if (opcode == LLVMFCmp)
        traits[0] = (uint8_t)(FIRST_FLOAT_PREDICATE + LLVMGetFCmpPredicate(value));
    else if (opcode == LLVMAtomicRMW)
        traits[0] = (uint8_t)(FIRST_ATOMIC_OPERATION + LLVMGetAtomicRMWBinOp(value));

    bool accesses = opcode == LLVMLoad || opcode_writes(opcode);
    if (opcode == LLVMAtomicCmpXchg)
        traits[1] = ordering_entity(LLVMGetCmpXchgSuccessOrdering(value));
    else if (accesses || opcode == LLVMFence)
        traits[1] = ordering_entity(LLVMGetOrdering(value));
    if (accesses && LLVMGetVolatile(value)) traits[2] = ACCESS_VOLATILE;
}

struct numbered {
    const void *pointer;
    uint32_t number_plus_one; // so that an empty slot gives NONE
};

static bool numbering_start(struct numbering *numbering, size_t count, struct arena *arena) {
    numbering->shift = __builtin_clzll(count + count / 2 + 1);
    numbering->slots = ARENA_NEW(arena, struct numbered, (UINT64_MAX >> numbering->shift) + 1);
    return numbering->slots;
}

static struct numbered *slot_for(const struct numbering *numbering, const void *pointer) {
    uint64_t at = (uintptr_t)pointer * 0x9e3779b97f4a7c15u >> numbering->shift;
    while (numbering->slots[at].pointer && numbering->slots[at].pointer != pointer)
        at = (at + 1) & (UINT64_MAX >> numbering->shift);
    return &numbering->slots[at];
}

uint32_t body_find_instruction(const struct body *body, LLVMValueRef value) {
    return slot_for(&body->instruction_numbers, value)->number_plus_one - 1;
}

static uint32_t body_find_block(const struct body *body, LLVMBasicBlockRef block) {
    return slot_for(&body->block_numbers, block)->number_plus_one - 1;
}

// CUDA and HIP reach a __shared__ variable through a constant cast to the generic address space.
static LLVMTypeRef home_type(LLVMValueRef pointer) {
    while (LLVMIsAConstantExpr(pointer) && opcode_derives_address(LLVMGetConstOpcode(pointer)) &&
           LLVMGetPointerAddressSpace(LLVMTypeOf(pointer)) == 0)
        pointer = LLVMGetOperand(pointer, 0);
    return LLVMTypeOf(pointer);
}

static struct operand read_operand(const struct body *body, LLVMValueRef value) {
    struct operand operand = {.value = value, .definition = NONE, .kind = KIND_VARIABLE};
    if (!value) return operand; // a pass may be half-way through building the instruction
    LLVMValueKind kind = LLVMGetValueKind(value);
    LLVMTypeRef type = LLVMTypeOf(value);
    if (kind == LLVMInstructionValueKind) operand.definition = body_find_instruction(body, value);

    if (kind == LLVMBasicBlockValueKind) {
        operand.kind = KIND_LABEL;
    } else if (kind == LLVMFunctionValueKind) {
        operand.kind = KIND_FUNCTION;
    } else if (LLVMGetTypeKind(type) == LLVMPointerTypeKind) {
        operand.kind = KIND_POINTER;
        operand.space = space_entity(kind == LLVMConstantExprValueKind ? home_type(value) : type);
    } else if (kind != LLVMInstructionValueKind && LLVMIsConstant(value)) {
        operand.kind = KIND_CONSTANT;
    }
    return operand;
}

static bool read_instruction(struct body *body, struct instruction *instruction) {
    LLVMValueRef value = instruction->value;
    LLVMTypeRef type = LLVMTypeOf(value);
    instruction->opcode = (uint8_t)LLVMGetInstructionOpcode(value);
    instruction->type = type_entity(LLVMGetTypeKind(type));
    if (instruction->type == TYPE_POINTER) instruction->space = space_entity(type);
    read_traits(instruction);

    // LLVM 22 keeps a switch's case values apart from its operands. They go back where they were:
    // before the label of each case.
    uint32_t count = (uint32_t)LLVMGetNumOperands(value);
    bool is_switch = instruction->opcode == LLVMSwitch;
    if (!ARRAY_RESERVE(&body->operands, 2 * (size_t)count + 1)) return false;
    instruction->first_operand = (uint32_t)body->operands.count;
    struct operand *operands = &body->operands.items[body->operands.count];
    for (uint32_t at = 0; at < count; at++) {
        if (is_switch && at >= 2)
            operands[instruction->operand_count++] =
                (struct operand){.definition = NONE, .kind = KIND_CONSTANT};
        operands[instruction->operand_count++] = read_operand(body, LLVMGetOperand(value, at));
    }
    body->operands.count += instruction->operand_count;
    return true;
}

static bool number_everything(struct body *body, LLVMValueRef function, struct arena *arena) {
    size_t count = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        body->block_count++;
        for (LLVMValueRef value = LLVMGetFirstInstruction(block); value;
             value = LLVMGetNextInstruction(value))
            count++;
    }
    body->blocks = ARENA_NEW(arena, struct block, body->block_count);
    body->instructions = ARENA_NEW(arena, struct instruction, count);
    if (!body->blocks || !body->instructions ||
        !numbering_start(&body->block_numbers, body->block_count, arena) ||
        !numbering_start(&body->instruction_numbers, count, arena) ||
        !ARRAY_RESERVE(&body->operands, 2 * count + 8))
        return false;

    LLVMBasicBlockRef next = LLVMGetFirstBasicBlock(function);
    for (uint32_t at = 0; at < body->block_count; at++, next = LLVMGetNextBasicBlock(next)) {
        struct block *block = &body->blocks[at];
        *block = (struct block){.value = next, .first = body->instruction_count};
        *slot_for(&body->block_numbers, next) = (struct numbered){next, at + 1};
        for (LLVMValueRef value = LLVMGetFirstInstruction(next); value;
             value = LLVMGetNextInstruction(value)) {
            struct instruction *instruction = &body->instructions[body->instruction_count++];
            *instruction = (struct instruction){.value = value, .block = at};
            *slot_for(&body->instruction_numbers, value) =
                (struct numbered){value, body->instruction_count};
        }
        block->end = body->instruction_count;
    }
    return true;
}

static bool read_successors(struct body *body, struct arena *arena) {
    struct arcs arcs = {0};
    for (uint32_t at = 0; at < body->block_count; at++) {
        LLVMValueRef terminator = LLVMGetBasicBlockTerminator(body->blocks[at].value);
        unsigned count = terminator ? LLVMGetNumSuccessors(terminator) : 0;
        for (unsigned which = 0; which < count; which++) {
            uint32_t successor = body_find_block(body, LLVMGetSuccessor(terminator, which));
            if (successor != NONE) arcs_add(&arcs, at, successor, 0);
        }
    }
    return graph_build(&body->successors, body->block_count, &arcs, arena);
}

static bool mark_reachable(struct body *body, struct arena *arena) {
    uint32_t *queue = ARENA_NEW(arena, uint32_t, body->block_count), count = 1;
    if (!queue) return false;
    body->blocks[0].reachable = true;
    for (uint32_t at = 0; at < count; at++)
        EACH_EDGE (edge, &body->successors, queue[at]) {
            if (!body->blocks[edge->to].reachable) queue[count++] = edge->to;
            body->blocks[edge->to].reachable = true;
        }
    return true;
}

static bool is_definition(const struct operand *operand) {
    return operand->kind == KIND_FUNCTION && !LLVMIsDeclaration(operand->value);
}

// Whether the broker's !callback metadata says that it calls the argument at `position`.
static bool calls_back(LLVMValueRef broker, uint32_t position) {
    if (!lazy_load(broker)) return false; // a definition's metadata comes with its body
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(broker));
    unsigned kind = LLVMGetMDKindIDInContext(context, "callback", 8);
    size_t count;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(broker, &count);
    bool found = false;
    for (unsigned at = 0; at < count; at++) {
        if (LLVMValueMetadataEntriesGetKind(entries, at) != kind) continue;
        LLVMValueRef list =
            LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, at));
        for (int which = 0; which < LLVMGetNumOperands(list); which++) {
            LLVMValueRef encoding = LLVMIsAMDNode(LLVMGetOperand(list, (unsigned)which));
            if (!encoding || LLVMGetNumOperands(encoding) == 0) continue;
            LLVMValueRef called = LLVMIsAConstantInt(LLVMGetOperand(encoding, 0));
            found |= called && LLVMConstIntGetZExtValue(called) == position;
        }
    }
    LLVMDisposeValueMetadataEntries(entries);
    return found;
}

static bool read_call(struct body *body, uint32_t at) {
    struct instruction *call = &body->instructions[at];
    const struct operand *operands = body_operands(body, at);
    const struct operand *callee = &operands[call->operand_count - 1];
    if (callee->kind != KIND_FUNCTION ||
        LLVMGlobalGetValueType(callee->value) != LLVMGetCalledFunctionType(call->value))
        return true;
    call->calls_definition = is_definition(callee);
    if (!body_is_reachable(body, at)) return true;

    for (uint32_t position = 0; position < call->operand_count; position++) {
        const struct operand *operand = &operands[position];
        if (!is_definition(operand) || (operand != callee && !calls_back(callee->value, position)))
            continue;
        if (!ARRAY_PUSH(&body->callees, operand->value)) return false;
    }
    return true;
}

bool body_read(struct body *body, LLVMValueRef function, struct arena *arena) {
    *body = (struct body){0};
    if (!number_everything(body, function, arena) || !read_successors(body, arena) ||
        !mark_reachable(body, arena))
        return false;
    for (uint32_t at = 0; at < body->instruction_count; at++) {
        if (!read_instruction(body, &body->instructions[at])) return false;
        uint8_t opcode = body->instructions[at].opcode;
        if ((opcode == LLVMCall || opcode == LLVMInvoke) && !read_call(body, at)) return false;
    }
    return true;
}

static void prune_phi(struct body *body, uint32_t phi) {
    struct instruction *instruction = &body->instructions[phi];
    struct operand *operands = body_operands(body, phi);
    uint32_t count = instruction->operand_count;
    instruction->operand_count = 0;
    for (uint32_t at = 0; at < count; at++) {
        uint32_t from = body_find_block(body, LLVMGetIncomingBlock(instruction->value, at));
        if (from != NONE && body->blocks[from].reachable)
            operands[instruction->operand_count++] = operands[at];
    }
}

void body_prune_phis(struct body *body) {
    for (uint32_t at = 0; at < body->instruction_count; at++)
        if (body->instructions[at].opcode == LLVMPHI && body_is_reachable(body, at))
            prune_phi(body, at);
}

void body_free(struct body *body) {
    ARRAY_FREE(&body->operands);
    ARRAY_FREE(&body->callees);
}
