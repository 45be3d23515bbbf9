// Basic blocks as reports show them. The emulator and the probes both number a function's blocks
// from 0, in the order that device_ir_lower leaves them in.
#ifndef KERNHONE_DEVICE_IR_BLOCKS_H
#define KERNHONE_DEVICE_IR_BLOCKS_H

#include <stdbool.h>
#include <stdint.h>

#include <llvm-c/Core.h>

#include "base/arena.h"

struct block_description {
    const char *function; // demangled
    const char *file;     // that most of its instructions are charged to; NULL if none has a line
    uint32_t first_line, last_line; // in that file
    const char *opcodes; // a line for each: its name, a space, and how often it is in the block
    uint32_t flops;      // floating-point operations for each lane; a fused multiply-add is two
};

// The strings live in the arena. False when memory runs out.
bool device_ir_describe_block(LLVMBasicBlockRef block, struct arena *arena,
                              struct block_description *description);

#endif
