// One function as it stands before registers are allocated, in terms that belong to no target.
//
// Each block's label and each instruction has a position. Position P has two slots: its operands
// are read in slot 2P and written in slot 2P + 1.
#ifndef KERNHONE_LEARN_REGALLOC_ROUTINE_H
#define KERNHONE_LEARN_REGALLOC_ROUTINE_H

#include <stdint.h>

#include "base/array.h"

#define NOWHERE UINT32_MAX

// Items that another owns. ARRAY_EACH walks them.
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        const __typeof__(type) *items;                                                             \
        size_t count;                                                                              \
    }

enum {
    MOST_REGISTERS = 32, // of a class; any more are left to greedy
    MOST_BANKS = 4,
};

// The smallest parts of the register file. Two registers overlap if they share one.
typedef unsigned __int128 register_cells;

struct slot_span {
    uint32_t start, end; // the end is not in it
};

struct machine_block {
    uint32_t label, last, terminator; // positions; the first terminator's, or else last + 1
    uint32_t loop;                    // the innermost, or NOWHERE
    uint32_t enter, leave;            // when a walk of the dominator tree does so
    float frequency;                  // for each time that the function is entered
    bool is_abnormal;                 // entered from amid another block, so its edges take no copy
    bool throws;                      // it has such an edge
    LIST(uint32_t) predecessors;
};

struct machine_loop {
    uint32_t header, parent, depth;
};

struct machine_register {
    register_cells cells;
    bool is_callee_saved;
};

// Where some registers of a class are not to be had: a call clobbers them, or they hold an operand.
struct obstacle {
    struct slot_span span;
    uint32_t taken; // a bit for each place in the class's order
};

struct register_class {
    LIST(uint16_t) order; // as LLVM prefers them
    LIST(struct obstacle) obstacles;
    uint32_t bank;      // classes that compete for registers have the same
    uint32_t bits;      // in one register
    uint32_t preserved; // how many of its registers outlive every call
};

struct range_use {
    uint32_t position;
    bool reads, writes;
    // The other side, if this is a copy: a range, or else a register. Otherwise NOWHERE and 0.
    uint32_t partner_range, partner_register;
};

struct live_range {
    uint32_t register_class;
    bool can_move, can_split, is_rematerialisable;
    LIST(struct slot_span) spans; // in order, and none in two blocks
    LIST(struct range_use) uses;  // in order
};

struct routine {
    LIST(struct machine_block) blocks;
    LIST(struct machine_loop) loops;
    LIST(struct live_range) ranges;
    LIST(struct register_class) classes;
    LIST(struct machine_register) registers; // by LLVM's numbers
    LIST(uint32_t) block_at;                 // for each position
    LIST(uint32_t) calls;                    // positions
    LIST(float) embeddings;                  // a row for each position
};

static inline const struct machine_block *block_of(const struct routine *routine,
                                                   uint32_t position) {
    return &routine->blocks.items[routine->block_at.items[position]];
}

static inline const struct register_class *class_of(const struct routine *routine, uint32_t range) {
    return &routine->classes.items[routine->ranges.items[range].register_class];
}

#endif
