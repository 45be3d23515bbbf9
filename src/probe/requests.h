// The requests that one instruction makes, as far as a probe can see them.
#ifndef KERNHONE_PROBE_REQUESTS_H
#define KERNHONE_PROBE_REQUESTS_H

#include <llvm-c/Core.h>

#include "model/arch.h"
#include "run/records.h"

// Which of the active lanes take part.
enum guard {
    GUARD_NONE,
    GUARD_SPACE,       // those whose generic pointer leads into the request's space
    GUARD_BUFFER,      // those within the buffer; the request then has no `operand`
    GUARD_LANES_BELOW, // the first `guard_number`
    GUARD_OPERAND,     // those in which operand `guard_number` is not 0
};

struct probed_request {
    struct site_kind kind;
    unsigned operand; // a pointer, or in inline assembly an integer
    int64_t offset;   // added to it
    enum guard guard;
    unsigned guard_number;
};

struct requests {
    struct probed_request items[SPACE_COUNT];
    unsigned count;
    const char *unseen; // what the instruction is, if it touches memory in a way not listed here
};

struct requests requests_of(LLVMValueRef instruction, const struct arch *arch);

// Adds one; or, for SPACE_COUNT, one for each space that its operand may lead into.
void requests_add(struct requests *requests, LLVMValueRef instruction,
                  struct probed_request request);

// The part for NVIDIA's intrinsics and inline PTX.
void requests_add_nvidia(struct requests *requests, LLVMValueRef call);

// Builds a lane's address as struct request has it, an i64, and whether it takes part, an i1.
// `instruction` may be a copy of the one that the request is of.
LLVMValueRef request_build_address(LLVMBuilderRef builder, LLVMValueRef instruction,
                                   const struct probed_request *request, enum vendor vendor,
                                   LLVMValueRef *takes_part);

#endif
