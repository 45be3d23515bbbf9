// The bits of IR constants, addresses among them.
#ifndef KERNHONE_EMULATOR_ENGINE_CONSTANTS_H
#define KERNHONE_EMULATOR_ENGINE_CONSTANTS_H

#include "emulator/engine/device.h"

struct evaluation {
    struct engine_module *module;
    const struct kernel *kernel; // gives shared arrays their addresses; NULL outside kernels
    LLVMValueRef obstacle;       // the first constant that had no value, which then counts as 0
};

// The 64 bits of a scalar constant from bit `64 * part`. What is undefined is 0.
uint64_t constant_bits(struct evaluation *evaluation, LLVMValueRef constant, unsigned part);

// Writes a constant of any type to memory that holds zeros.
void constant_write(struct evaluation *evaluation, LLVMValueRef constant, char *memory);

// Where the pointers of an address space lie among generic ones; 0 if they are the same.
uint64_t address_window(unsigned address_space);

static inline uint64_t low_bits(uint64_t count) {
    return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

#endif
