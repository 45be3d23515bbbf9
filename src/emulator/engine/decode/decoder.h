// What the parts of the decoder share. Each of them emits instructions on virtual registers, and
// registers.c then gives those their places.
//
// Nothing here returns an error. When memory runs out the decoder jumps back to decode_kernel, and
// for what it does not support it emits a fault and carries on with zeros.
#ifndef KERNHONE_EMULATOR_ENGINE_DECODE_DECODER_H
#define KERNHONE_EMULATOR_ENGINE_DECODE_DECODER_H

#include <locale.h>
#include <setjmp.h>

#include "base/text.h"
#include "device_ir/ir.h"
#include "emulator/engine/constants.h"
#include "emulator/engine/device.h"

// An IR value as registers: one for each scalar in it, and more for a scalar of over 64 bits.
struct value {
    size_t count;
    operand *parts;
    // A pointer is also `base` plus `displacement`, unless `base` is 0.
    operand base;
    int64_t displacement;
};

// An instruction whose frame operands are virtual registers, and whose targets are labels.
struct draft {
    struct instruction instruction;
    LLVMValueRef origin;
};

typedef int32_t label;

struct decoder {
    struct kernel *kernel;
    const struct arch *arch;
    LLVMTargetDataRef layout;
    uint32_t lanes;
    jmp_buf out_of_memory;
    locale_t plain_locale; // for reading numbers, whatever the program has chosen

    struct program *program;
    ARRAY(struct draft) finished;
    ARRAY(struct access_site) sites;
    ARRAY(struct argument_part) argument_parts;
    ARRAY(struct counted_block) counted_blocks;
    bool counts_blocks;
    ARRAY(char) constants;
    struct map literals[2]; // narrow and wide: operands by value

    // Of the function being decoded.
    struct arena arena;
    struct function *function;
    LLVMValueRef origin; // the IR instruction being decoded
    ARRAY(struct draft) code;
    struct map values, blocks;
    ARRAY(bool) placed; // for each label
    ARRAY(operand) lasting;
    uint32_t register_count;
    bool irregular; // it has a loop that the order of its blocks does not show
    struct ptx_register *ptx_registers;
    operand carry;
};

// emit.c -------------------------------------------------------------------------------------

static inline void decoder_require(struct decoder *decoder, bool has_memory) {
    if (!has_memory) longjmp(decoder->out_of_memory, 1);
}
#define PUSH(decoder, array, ...) decoder_require(decoder, ARRAY_PUSH(array, __VA_ARGS__))
// Zeroed memory that lasts until the function is finished.
void *decoder_allocate(struct decoder *decoder, size_t count, size_t size);
#define SCRATCH(decoder, type, count) ((type *)decoder_allocate(decoder, count, sizeof(type)))

// A register must be written before it is read, in the order of the code. One that lasts need not.
operand new_register(struct decoder *decoder, bool wide);
operand new_lasting_register(struct decoder *decoder, bool wide);
operand literal(struct decoder *decoder, uint64_t value, bool wide);
operand literal_like(struct decoder *decoder, uint64_t value, operand other);
bool is_literal(const struct decoder *decoder, operand it, uint64_t *value);
// A register outside the frame that holds a narrow number.
operand slot(const struct decoder *decoder, enum area area, size_t index);

void append(struct decoder *decoder, struct instruction instruction);
// A lanewise operation into a new register. Of twins, the first source's width picks one.
operand emit_with(struct decoder *decoder, enum opcode opcode, const operand sources[3],
                  uint32_t immediate);
#define EMIT(decoder, opcode, ...) emit_with(decoder, opcode, (operand[3]){__VA_ARGS__}, 0)
// The same with a literal for its second source.
operand emit_by(struct decoder *decoder, enum opcode opcode, operand source, uint64_t value);
// Any instruction whose first operand is its one result.
operand emit_result(struct decoder *decoder, bool wide, struct instruction instruction);
void emit_move(struct decoder *decoder, operand to, operand from);
operand emit_scalar(struct decoder *decoder, scalar_function *function, bool wide,
                    const operand sources[4], uint32_t immediate);
operand emit_service(struct decoder *decoder, service_function *service, const operand *arguments,
                     size_t count);
// Among the active lanes.
operand emit_collective(struct decoder *decoder, uint32_t collective, operand value,
                        operand source_lane);
// Among `members`, or if that is 0 the active lanes. `name` is the PTX instruction with its
// qualifiers, and must outlive the program.
operand emit_meeting(struct decoder *decoder, const char *name, uint32_t collective,
                     operand members, operand value, operand source_lane);
// `threads` may be 0, for the whole block. With a vote, gives the number of threads that said yes.
operand emit_barrier(struct decoder *decoder, enum barrier_use use, operand number, operand threads,
                     operand vote);
// A barrier at which the threads vote.
enum tally_kind { TALLY_COUNT, TALLY_ALL, TALLY_ANY };
operand emit_block_vote(struct decoder *decoder, enum tally_kind kind, operand number,
                        operand threads, operand vote);
operand emit_clock(struct decoder *decoder, bool wide);
// The register for one position in the transfer area.
operand transfer(struct decoder *decoder, size_t position, bool wide);

label new_label(struct decoder *decoder);
void place_label(struct decoder *decoder, label it);
void emit_jump(struct decoder *decoder, label target);
// Only the lanes where the condition holds run what follows, until the label is placed.
label emit_guard(struct decoder *decoder, operand condition);

void emit_fault(struct decoder *decoder, enum fault_kind kind, const char *message);
// Emits the fault "the emulator does not support ...". Gives a narrow zero.
operand unsupported(struct decoder *decoder, const char *format, ...) PRINTF_LIKE(2);
// The same, quoting the IR instruction being decoded.
operand unsupported_instruction(struct decoder *decoder);

// values.c -----------------------------------------------------------------------------------

// Of a scalar, or of each element of a vector.
LLVMTypeRef element_type(LLVMTypeRef type);
unsigned element_bits(const struct decoder *decoder, LLVMTypeRef type);
unsigned element_count(LLVMTypeRef type);
size_t part_count(const struct decoder *decoder, LLVMTypeRef type);

// A value whose parts are still to be filled in; one of zeros; one of new registers.
struct value new_value(struct decoder *decoder, size_t count);
struct value zero_value(struct decoder *decoder, LLVMTypeRef type);
struct value register_value(struct decoder *decoder, LLVMTypeRef type);
struct value single_value(struct decoder *decoder, operand part);
void define(struct decoder *decoder, LLVMValueRef name, struct value value);
struct value value_of(struct decoder *decoder, LLVMValueRef name);
// An operand of an instruction; for a vector, one element of it. A scalar stands for any element.
struct value operand_value(struct decoder *decoder, LLVMValueRef instruction, unsigned index);
operand operand_element(struct decoder *decoder, LLVMValueRef instruction, unsigned index,
                        unsigned element);

// An integer of `from` bits as one of `to` bits, both at most 64.
operand resize(struct decoder *decoder, operand value, unsigned from, unsigned to, bool is_signed);
// Clears all but the low bits. The register stays as wide.
operand wrap(struct decoder *decoder, operand value, unsigned bits);
// Fills the rest of the register with the sign.
operand extend_sign(struct decoder *decoder, operand value, unsigned bits);
// Up to 64 bits of a value whose elements have `bits` bits, from any position; zeros lie around it.
operand extract_bits(struct decoder *decoder, struct value value, unsigned bits, int64_t start,
                     unsigned count);
// The same bits as `count` elements of another size.
struct value repack(struct decoder *decoder, struct value value, unsigned from_bits,
                    unsigned to_bits, unsigned count);

// Instructions that only move parts about. The decode_ functions below give a zeroed struct, or a
// value with a part that is 0, for an instruction that they do not support.
struct value decode_rearrangement(struct decoder *decoder, LLVMValueRef instruction);

// floats.c -----------------------------------------------------------------------------------

// False for a type that is not one of the four formats.
bool format_of(LLVMTypeRef type, enum float_format *format);
operand float_literal(struct decoder *decoder, double value, enum float_format format);
operand convert_float(struct decoder *decoder, operand value, enum float_format from,
                      enum float_format to, enum rounding rounding);
// A lanewise operation on floats of any format, rounded once.
operand emit_float(struct decoder *decoder, enum opcode opcode, enum float_format format,
                   const operand sources[3], enum rounding rounding);
#define EMIT_FLOAT(decoder, opcode, format, ...)                                                   \
    emit_float(decoder, opcode, format, (operand[3]){__VA_ARGS__}, ROUND_NEAREST)
operand flush_subnormal(struct decoder *decoder, operand value, enum float_format format);
operand negate_float(struct decoder *decoder, operand value, enum float_format format);
operand absolute_float(struct decoder *decoder, operand value, enum float_format format);
operand copy_sign(struct decoder *decoder, operand value, operand sign, enum float_format format);
operand compare_floats(struct decoder *decoder, LLVMRealPredicate predicate,
                       enum float_format format, operand left, operand right);
// The minimum or maximum that is NaN if either operand is.
operand emit_strict_extreme(struct decoder *decoder, enum opcode opcode, enum float_format format,
                            operand left, operand right);
// Whether a float is in one of the classes of llvm.is.fpclass.
operand classify_float(struct decoder *decoder, operand value, enum float_format format,
                       unsigned classes);
// Saturates, and gives 0 for NaN.
operand float_to_integer(struct decoder *decoder, operand value, enum float_format format,
                         unsigned bits, bool is_signed, enum rounding rounding);
operand integer_to_float(struct decoder *decoder, operand value, unsigned bits, bool is_signed,
                         enum float_format format, enum rounding rounding);
// A function of math.h by name, computed in double precision. 0 if there is no such function.
operand emit_math(struct decoder *decoder, const char *name, enum float_format format,
                  const operand sources[4]);

// arithmetic.c and long_integers.c -----------------------------------------------------------

operand integer_operation(struct decoder *decoder, LLVMOpcode opcode, unsigned bits, operand left,
                          operand right);
operand compare_integers(struct decoder *decoder, LLVMIntPredicate predicate, unsigned bits,
                         operand left, operand right);
operand absolute_integer(struct decoder *decoder, operand value, unsigned bits);
// One half of `high` and `low` joined and shifted, by no more than `bits`.
operand funnel_shift(struct decoder *decoder, bool leftward, unsigned bits, operand high,
                     operand low, operand distance);
struct value decode_arithmetic(struct decoder *decoder, LLVMValueRef instruction);
// An instruction with an integer of more than 64 bits among its operands or as its result.
struct value decode_long_integers(struct decoder *decoder, LLVMValueRef instruction);

// accesses.c ---------------------------------------------------------------------------------

struct address {
    operand base;
    int64_t displacement;
    unsigned space;    // enum address_space
    bool synchronises; // the access is volatile or atomic
    bool within_block; // it is known not to be in global memory
};

// `site` gives the access, its bytes and the rest; extent and alignment default to the bytes. A
// load fills `data`, which has one register for each part.
void emit_access(struct decoder *decoder, struct address address, struct access_site site,
                 operand *data);
// `is_used` says whether the old value, which is returned, is looked at.
operand emit_atomic(struct decoder *decoder, struct address address, struct access_site site,
                    operand value, operand expected, bool is_used);
struct address address_of(struct decoder *decoder, LLVMValueRef pointer);
operand cast_pointer(struct decoder *decoder, operand pointer, unsigned from, unsigned to);
// Whether a generic pointer points into this address space.
operand is_in_space(struct decoder *decoder, operand pointer, unsigned space);
// False if the instruction is not a memory access.
bool decode_access(struct decoder *decoder, LLVMValueRef instruction, struct value *result);
struct value decode_element_address(struct decoder *decoder, LLVMValueRef instruction);
struct value decode_variable(struct decoder *decoder, LLVMValueRef instruction);

// Calls of functions that have no body. Each of these is false for a name that it does not know.
bool decode_intrinsic(struct decoder *decoder, LLVMValueRef call, struct value *result);
bool decode_nvidia_call(struct decoder *decoder, LLVMValueRef call, struct value *result);
bool decode_amd_call(struct decoder *decoder, LLVMValueRef call, struct value *result);
bool decode_amd_byte_floats(struct decoder *decoder, LLVMValueRef call, struct value *result);
bool decode_amd_math(struct decoder *decoder, LLVMValueRef call, struct value *result);
// Whether AMD's assembly does nothing but wait.
bool amd_assembly_is_idle(const char *assembly);
// Passes all of a call's arguments to a service.
struct value call_service(struct decoder *decoder, LLVMValueRef call, service_function *service);
// Whether a name is `stem`, alone or with more after a dot.
bool has_stem(const char *name, const char *stem);

// control.c and registers.c ------------------------------------------------------------------

void decode_function(struct decoder *decoder, LLVMValueRef function);
// Allocates the function's registers, and moves its code to the finished instructions.
void finish_function(struct decoder *decoder);

#endif
