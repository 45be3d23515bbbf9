// The memory instructions of device IR, and the source lines that they are charged to.
#ifndef KERNHONE_DEVICE_IR_SITES_H
#define KERNHONE_DEVICE_IR_SITES_H

#include <llvm-c/Core.h>

#include "base/arena.h"
#include "model/arch.h"

struct memory_site {
    LLVMValueRef pointer;
    LLVMTypeRef type;          // of what each lane moves
    LLVMValueRef element_mask; // a constant that says which elements are wanted; NULL for all
    uint32_t bytes, alignment;
    enum access access;
    bool is_atomic, is_volatile;
    // False for what the memory pipeline never sees: NVIDIA's constant cache, which also holds the
    // kernel's arguments, and AMD's scalar loads.
    bool is_request;
};

// False if the instruction is not a load, a store or an atomic operation.
bool device_ir_site(LLVMValueRef instruction, enum vendor vendor, struct memory_site *site);

struct source_line {
    const char *file; // NULL where the line is unknown
    uint32_t line, column;
    bool in_vendor_header;
};

// The innermost line of the instruction that is not in a vendor's header, or else the innermost.
// An instruction that the optimiser left with no line takes that of its operands, its user or its
// neighbour. The file's name lives in the arena; the line is unknown when memory runs out.
struct source_line device_ir_source_line(LLVMValueRef instruction, struct arena *arena);

// Moves code that was inlined from vendors' headers to the lines that called it, since PTX from
// LLVM keeps only the innermost line.
void device_ir_charge_lines(LLVMModuleRef module);

// Whether a function is defined in a vendor's header. False where that is unknown.
bool device_ir_in_vendor_header(LLVMValueRef function);

#endif
