#include "learn/embed/default/places.h"

#include "base/map.h"

struct place {
    uint32_t number;
    struct place *pointee;
};

struct address {
    struct place *place;
    bool is_base;
};

struct finder {
    struct address *of_instruction;
    struct map of_outsider; // places of arguments, globals and other constants
    uint32_t place_count;
    struct arena *arena;
    bool failed;
};

static struct place *new_place(struct finder *finder) {
    struct place *place = ARENA_NEW(finder->arena, struct place, 1);
    if (place) place->number = finder->place_count++;
    finder->failed |= !place;
    return place;
}

static struct address outsider_address(struct finder *finder, LLVMValueRef value) {
    struct address address = {.is_base = true};
    for (; LLVMIsAConstantExpr(value) && opcode_derives_address(LLVMGetConstOpcode(value));
         value = LLVMGetOperand(value, 0))
        address.is_base &= LLVMGetConstOpcode(value) != LLVMGetElementPtr;
    address.place = map_get(&finder->of_outsider, (uintptr_t)value);
    if (!address.place && (address.place = new_place(finder)))
        finder->failed |= !map_put(&finder->of_outsider, (uintptr_t)value, address.place);
    return address;
}

static struct address address_of(struct finder *finder, const struct operand *operand) {
    if (operand->definition == NONE) return outsider_address(finder, operand->value);
    struct address *address = &finder->of_instruction[operand->definition];
    if (!address->place) *address = (struct address){new_place(finder), true};
    return *address;
}

static void visit(struct finder *finder, const struct body *body, uint32_t at,
                  struct places *places, struct arcs *accesses) {
    const struct instruction *instruction = &body->instructions[at];
    uint8_t opcode = instruction->opcode;
    bool is_pointer = instruction->type == TYPE_POINTER;
    bool derives = is_pointer && opcode_derives_address(opcode);
    if (!derives && opcode != LLVMLoad && !opcode_writes(opcode)) return;

    struct address address =
        address_of(finder, &body_operands(body, at)[opcode_address_operand(opcode)]);
    if (!address.place) return;
    if (derives) {
        address.is_base &= opcode != LLVMGetElementPtr;
        finder->of_instruction[at] = address;
        return;
    }
    arcs_add(accesses, address.place->number, at, 0);
    places->overwrites[at] = opcode == LLVMStore && address.is_base;
    if (opcode == LLVMLoad && is_pointer) {
        if (!address.place->pointee) address.place->pointee = new_place(finder);
        finder->of_instruction[at] = (struct address){address.place->pointee, false};
    }
}

bool places_find(struct places *places, const struct body *body,
                 const struct dominators *dominators, struct arena *arena) {
    struct finder finder = {
        .of_instruction = ARENA_NEW(arena, struct address, body->instruction_count),
        .arena = arena,
    };
    places->overwrites = ARENA_NEW(arena, bool, body->instruction_count);
    if (!finder.of_instruction || !places->overwrites) return false;

    // In this order a definition comes before its uses.
    struct arcs accesses = {0};
    for (uint32_t rank = 0; rank < dominators->count; rank++) {
        const struct block *block = &body->blocks[dominators->block_at[rank]];
        for (uint32_t at = block->first; at < block->end; at++)
            visit(&finder, body, at, places, &accesses);
    }
    map_free(&finder.of_outsider);
    return graph_build(&places->accesses, finder.place_count, &accesses, arena) && !finder.failed;
}
