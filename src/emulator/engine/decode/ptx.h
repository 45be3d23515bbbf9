// PTX, as inline assembly has it. NVIDIA's intrinsics go through here too: each is one statement.
#ifndef KERNHONE_EMULATOR_ENGINE_DECODE_PTX_H
#define KERNHONE_EMULATOR_ENGINE_DECODE_PTX_H

#include "emulator/engine/decode/decoder.h"

// A call of inline assembly.
struct value decode_assembly(struct decoder *decoder, LLVMValueRef call);
// A call that does what the assembly says, where $0 and on are its results, then its arguments.
struct value decode_as_ptx(struct decoder *decoder, LLVMValueRef call, const char *assembly);
// A special register such as "tid.x"; 0 if it is not known.
operand ptx_special_register(struct decoder *decoder, const char *name);

// The rest is for the files that translate statements ------------------------------------------

enum ptx_kind { PTX_BITS, PTX_UNSIGNED, PTX_SIGNED, PTX_FLOAT };

struct ptx_type {
    enum ptx_kind kind;
    uint8_t bits, count; // of each element; how many are packed in one register
    uint8_t format;
};

#define PTX_WORD ((struct ptx_type){PTX_UNSIGNED, 32, 1, 0})
#define PTX_PREDICATE ((struct ptx_type){PTX_BITS, 1, 1, 0})

struct ptx_register {
    const char *name;
    operand value;
    unsigned bits;
    bool writable, written;
    struct ptx_register *next;
};

enum ptx_operand_kind { PTX_NOTHING, PTX_REGISTER, PTX_INTEGER, PTX_REAL, PTX_LIST, PTX_NAME };

struct ptx_operand {
    enum ptx_operand_kind kind;
    struct ptx_register *target;
    uint64_t integer; // also what is added to a register in brackets
    double real;
    const char *name;
    bool negated, bracketed;
    struct ptx_operand *items; // of a list in braces, or of two results with a bar between
    unsigned count;
};

enum { MOST_PTX_WORDS = 16, MOST_PTX_OPERANDS = 8 };

struct statement {
    struct decoder *decoder;
    const char *name;
    const char *words[MOST_PTX_WORDS]; // its modifiers; NULL once taken
    struct ptx_type types[4];
    struct ptx_operand operands[MOST_PTX_OPERANDS];
    unsigned word_count, type_count, operand_count;
    operand guard;  // where results are written; 0 for everywhere
    bool malformed; // or not supported
};

// Takes a modifier off the statement if it is there. One that nobody takes makes it unsupported.
bool ptx_take(struct statement *statement, const char *word);
// The same for the first of several, parted by spaces; gives its index, or -1.
int ptx_take_one(struct statement *statement, const char *words);
// `suffix` is "i" for rounding to an integer, else "". False if none is named.
bool ptx_take_rounding(struct statement *statement, const char *suffix, enum rounding *rounding);

operand ptx_read(struct statement *statement, const struct ptx_operand *from, struct ptx_type type);
void ptx_write(struct statement *statement, const struct ptx_operand *to, struct ptx_type type,
               operand value);
operand ptx_source(struct statement *statement, unsigned index, struct ptx_type type);
// Writes the first operand. If that is two with a bar between, `flag` goes to the second.
void ptx_result(struct statement *statement, struct ptx_type type, operand value, operand flag);
// Marks the statement, and gives a zero.
operand ptx_refuse(struct statement *statement);

// A row has either function. `compute` gives one element of the result from those of the sources,
// all of the statement's first type; modifiers that it takes come back for the next element.
struct ptx_instruction {
    const char *name;
    operand (*compute)(struct statement *, struct ptx_type, const operand *sources, int detail);
    void (*translate)(struct statement *, int detail);
    int detail;
};

#define COMPUTE(name)                                                                              \
    static operand name(struct statement *statement, struct ptx_type type, const operand *sources, \
                        __attribute__((unused)) int detail)
#define TRANSLATE(name)                                                                            \
    static void name(struct statement *statement, __attribute__((unused)) int detail)

// cvt, which has a type of either kind on each side.
void ptx_convert(struct statement *statement, int detail);

// Each ends with a row that has no name. The float table is tried first if the type is a float.
// Those with effects run only in the lanes of their guard; the others run in all.
extern const struct ptx_instruction ptx_float_instructions[], ptx_integer_instructions[],
    ptx_instructions_with_effects[];

// Translates one statement whose name, modifiers and operands have been read.
void ptx_translate(struct statement *statement);

#endif
