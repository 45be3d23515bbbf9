// The things in IR that have a vector. Each is a number here and a name in a vocabulary file. The
// opcodes, types and operand kinds have IR2Vec's names; the rest only the default dialect uses.
#ifndef KERNHONE_LEARN_EMBED_ENTITIES_H
#define KERNHONE_LEARN_EMBED_ENTITIES_H

enum entity {
    NO_ENTITY,

    // An opcode's entity is its LLVMOpcode.
    LAST_OPCODE = 69,

    TYPE_VOID,
    TYPE_FLOAT,
    TYPE_INTEGER,
    TYPE_STRUCT,
    TYPE_ARRAY,
    TYPE_POINTER,
    TYPE_VECTOR,
    TYPE_TOKEN,
    TYPE_UNKNOWN,

    KIND_FUNCTION,
    KIND_POINTER,
    KIND_CONSTANT,
    KIND_LABEL,
    KIND_VARIABLE,

    // Each of these runs is in the order of LLVM's enumeration.
    FIRST_FLOAT_PREDICATE,
    FIRST_INTEGER_PREDICATE = FIRST_FLOAT_PREDICATE + 16,
    FIRST_ATOMIC_OPERATION = FIRST_INTEGER_PREDICATE + 10,
    FIRST_ORDERING = FIRST_ATOMIC_OPERATION + 21,

    ACCESS_VOLATILE = FIRST_ORDERING + 6,

    // Address spaces 1 to 9, then one for all that are higher.
    FIRST_ADDRESS_SPACE,
    OTHER_ADDRESS_SPACE = FIRST_ADDRESS_SPACE + 9,

    ENTITY_COUNT,
};

// NULL for the numbers that name nothing.
extern const char *const entity_names[ENTITY_COUNT];

#endif
