// One function's IR as flat arrays: all that the encodings need, so that only body.c reads LLVM's
// instructions. Instructions and blocks are numbered in layout order; block 0 is the entry.
#ifndef KERNHONE_LEARN_EMBED_BODY_H
#define KERNHONE_LEARN_EMBED_BODY_H

#include <llvm-c/Core.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"
#include "learn/embed/entities.h"
#include "learn/embed/graph.h"

struct operand {
    LLVMValueRef value;
    uint32_t definition; // the instruction that it is, or NONE
    uint8_t kind;        // an entity: function, pointer, constant, label or variable
    uint8_t space;       // an entity for a pointer outside address space 0, or NO_ENTITY
};

enum { MOST_TRAITS = 3 };

struct instruction {
    LLVMValueRef value;
    uint32_t block;
    uint32_t first_operand, operand_count; // a switch's case values are among them
    uint8_t opcode, type;                  // entities
    uint8_t space;                         // of the result, as for an operand
    uint8_t traits[MOST_TRAITS]; // predicate or atomic operation; ordering; volatile. Or NO_ENTITY
    bool calls_definition;       // a direct call or invoke of a function that has a body
};

struct block {
    LLVMBasicBlockRef value;
    uint32_t first, end; // its instructions
    bool reachable;
};

// From LLVM's pointers to numbers. Unlike a map it is sized once, and never rehashed.
struct numbering {
    struct numbered *slots;
    int shift;
};

struct body {
    struct instruction *instructions;
    struct block *blocks;
    uint32_t instruction_count, block_count;
    ARRAY(struct operand) operands;
    struct graph successors; // of blocks
    // The functions with a body that reachable code calls, once for each call. A function that is
    // handed to a broker such as pthread_create counts too.
    ARRAY(LLVMValueRef) callees;
    struct numbering instruction_numbers, block_numbers;
};

// Reads a function that has a body, and changes nothing in it. The IR need not pass the verifier.
// False when memory runs out. Call body_free either way; the rest is in the arena.
bool body_read(struct body *body, LLVMValueRef function, struct arena *arena);
void body_free(struct body *body);

// Takes from the reachable phis the operands that come from unreachable blocks. Call it only once.
void body_prune_phis(struct body *body);

// The number of a value, or NONE if it is no instruction, or block, of this function.
uint32_t body_find_instruction(const struct body *body, LLVMValueRef value);

static inline struct operand *body_operands(const struct body *body, uint32_t instruction) {
    return &body->operands.items[body->instructions[instruction].first_operand];
}

static inline bool body_is_reachable(const struct body *body, uint32_t instruction) {
    return body->blocks[body->instructions[instruction].block].reachable;
}

static inline bool opcode_writes(uint8_t opcode) {
    return opcode == LLVMStore || opcode == LLVMAtomicCmpXchg || opcode == LLVMAtomicRMW;
}

static inline bool opcode_derives_address(unsigned opcode) {
    return opcode == LLVMGetElementPtr || opcode == LLVMBitCast || opcode == LLVMAddrSpaceCast;
}

// Which operand of a load, a write or a getelementptr is the address.
static inline uint32_t opcode_address_operand(uint8_t opcode) {
    return opcode == LLVMStore;
}

#endif
