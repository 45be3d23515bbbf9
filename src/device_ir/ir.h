// What LLVM's C interface leaves to its users: names, walks, attributes and block splitting.
#ifndef KERNHONE_DEVICE_IR_IR_H
#define KERNHONE_DEVICE_IR_IR_H

#include <stdbool.h>
#include <stdint.h>

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

// nvptx64 and amdgcn number these alike.
enum address_space {
    ADDRESS_GENERIC = 0,
    ADDRESS_GLOBAL = 1,
    ADDRESS_SHARED = 3,
    ADDRESS_CONSTANT = 4,
    ADDRESS_PRIVATE = 5,
};

// Empty for a value with no name.
const char *ir_name(LLVMValueRef value);
// The name of the function that an instruction calls directly. Empty for anything else.
const char *ir_callee_name(LLVMValueRef instruction);
unsigned ir_address_space(LLVMValueRef pointer);
bool ir_is_kernel(LLVMValueRef function);
bool ir_is_address_taken(LLVMValueRef function);

// What a pointer is derived from, through offsets and casts.
LLVMValueRef ir_pointer_origin(LLVMValueRef pointer);

// The fields of a struct, or the elements of an array or a vector.
bool ir_has_fields(LLVMTypeRef type);
unsigned ir_field_count(LLVMTypeRef type);
LLVMTypeRef ir_field_type(LLVMTypeRef type, unsigned index);
uint64_t ir_field_offset(LLVMTargetDataRef layout, LLVMTypeRef type, unsigned index);

// A walk over the indices of a getelementptr. It starts zeroed, but for `address`.
struct index_walk {
    LLVMValueRef address;
    unsigned position;
    LLVMTypeRef type;
    // This step adds `offset`, and `index` times `stride` unless `index` is NULL.
    LLVMValueRef index;
    uint64_t stride, offset;
};
// False at the end.
bool ir_next_index(LLVMTargetDataRef layout, struct index_walk *walk);

// The type of a parameter that is passed as a pointer to its value; NULL for any other.
LLVMTypeRef ir_type_in_memory(LLVMValueRef function, unsigned index);
// The alignment of such a value.
unsigned ir_parameter_alignment(LLVMValueRef function, unsigned index, LLVMTypeRef type);

// The instruction after `previous` in the whole function; the first after NULL; NULL at the end.
LLVMValueRef ir_next_instruction(LLVMValueRef function, LLVMValueRef previous);

// An attribute of a function or a call, or NULL. Parameters are indexed from 1.
LLVMAttributeRef ir_attribute(LLVMValueRef function_or_call, LLVMAttributeIndex index,
                              const char *name);
void ir_add_attribute(LLVMValueRef function, const char *name, uint64_t value);
void ir_remove_attribute(LLVMValueRef function, const char *name);

// Metadata that says something by being there.
bool ir_has_mark(LLVMValueRef instruction, const char *name);

// What the builder makes next goes before the instruction, and has its source line.
void ir_build_before(LLVMBuilderRef builder, LLVMValueRef instruction);
// `pointer` plus a number of bytes.
LLVMValueRef ir_build_offset(LLVMBuilderRef builder, LLVMValueRef pointer, LLVMValueRef bytes);
// A stack variable of the function that the builder is in. The builder does not move.
LLVMValueRef ir_build_variable(LLVMBuilderRef builder, LLVMTypeRef type);
// Deletes an instruction, and gives its uses to `replacement`, which may be NULL if it has none.
void ir_replace(LLVMValueRef instruction, LLVMValueRef replacement);

// Moves `first` and all that follows it into a new block, which is returned. The builder is left
// at the end of the old block, which needs a new terminator, with the source line of `first`.
LLVMBasicBlockRef ir_split_block(LLVMBuilderRef builder, LLVMValueRef first);

#endif
