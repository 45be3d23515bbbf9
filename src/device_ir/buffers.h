// AMD's raw buffer intrinsics. They reach global memory through a descriptor, and a lane whose
// offset lies beyond the descriptor's size does nothing. Triton masks its accesses that way.
#ifndef KERNHONE_DEVICE_IR_BUFFERS_H
#define KERNHONE_DEVICE_IR_BUFFERS_H

#include <llvm-c/Core.h>

#include "model/arch.h"

struct buffer_access {
    LLVMValueRef descriptor, lane_offset, wave_offset;
    uint32_t bytes, fixed_offset;
    enum access access;
    bool fills_shared; // a load that goes straight to shared memory
};

// False for any other instruction, and for the forms with an index or a format.
bool buffer_access_of(LLVMValueRef instruction, struct buffer_access *access);

// Builds a lane's address as an i64, and whether it takes part as an i1.
LLVMValueRef buffer_build_address(LLVMBuilderRef builder, const struct buffer_access *access,
                                  LLVMValueRef *in_range);

// Rewrites those that it can as plain accesses behind a branch.
void buffers_expand(LLVMModuleRef module);

#endif
