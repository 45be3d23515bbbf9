// Vectors for LLVM IR: for a program, a function, a block or an instruction. docs/embeddings.md
// gives the rules.
//
//     struct kernhone_vocabulary *vocabulary = kernhone_vocabulary__open(NULL, &error);
//     struct kernhone_vectors *vectors = kernhone_embed__module(vocabulary, module, NULL, &error);
//     const double *program = kernhone_vectors__values(vectors);
//
// Nothing here changes the caller's IR (a lazily read body is loaded), keeps global state, prints
// or exits. Threads may share a vocabulary and results; as always with LLVM, a context belongs to
// one thread at a time. Link with -lkernhone-embed.
#ifndef KERNHONE_EMBED_H
#define KERNHONE_EMBED_H

#include <stddef.h>

#include "kernhone/common.h"

struct LLVMOpaqueModule; // what an LLVMModuleRef points to
struct LLVMOpaqueValue;  // what an LLVMValueRef points to

// A vector for each opcode, type and kind of operand.
struct kernhone_vocabulary;

// Reads a file in Kernhone's format or IR2Vec's. NULL gives the shipped vocabulary.
KERNHONE_API struct kernhone_vocabulary *kernhone_vocabulary__open(const char *path,
                                                                   struct kernhone_error *error);
KERNHONE_API struct kernhone_vocabulary *kernhone_vocabulary__parse(const void *bytes, size_t size,
                                                                    struct kernhone_error *error);
// NULL is ignored.
KERNHONE_API void kernhone_vocabulary__free(struct kernhone_vocabulary *vocabulary);

KERNHONE_API size_t kernhone_vocabulary__dimension(const struct kernhone_vocabulary *vocabulary);
// The vector of an entry, such as "fadd"; NULL if there is none. The vocabulary owns it.
KERNHONE_API const double *kernhone_vocabulary__find(const struct kernhone_vocabulary *vocabulary,
                                                     const char *name);

enum kernhone_embed_mode {
    KERNHONE_MODE_FLOW,     // an operand brings the vector of what defined it
    KERNHONE_MODE_SYMBOLIC, // an operand brings only its kind
};

enum kernhone_embed_dialect {
    KERNHONE_DIALECT_DEFAULT,
    KERNHONE_DIALECT_IR2VEC, // IR2Vec's rules, quirks included
};

enum kernhone_embed_level {
    KERNHONE_LEVEL_PROGRAM,
    KERNHONE_LEVEL_FUNCTION,
    KERNHONE_LEVEL_BLOCK,
    KERNHONE_LEVEL_INSTRUCTION,
};

struct kernhone_embed_weights {
    double opcode, type, argument;
};

#define KERNHONE_EMBED_DEFAULT_WEIGHTS {1, 0.5, 0.2}
#define KERNHONE_EMBED_LARGEST_WEIGHT 1000.0 // of either sign

// Zero means the default for every member but `size`, and so does NULL for the whole struct.
struct kernhone_embed_options {
    size_t size; // sizeof(struct kernhone_embed_options)
    // Only the functions with this symbol, demangled name, or name without parameters, with or
    // without its scope and template arguments. It is an error if there is none.
    const char *function;
    const struct kernhone_embed_weights *weights;
    enum kernhone_embed_mode mode;
    enum kernhone_embed_dialect dialect;
    enum kernhone_embed_level level;
};

// Rows in the order of the IR. They outlive the vocabulary and the IR.
struct kernhone_vectors;

KERNHONE_API struct kernhone_vectors *
kernhone_embed__module(const struct kernhone_vocabulary *vocabulary,
                       struct LLVMOpaqueModule *module,
                       const struct kernhone_embed_options *options, struct kernhone_error *error);

// The rows that kernhone_embed__module gives for one function, at the cost of that function and,
// at the program and function levels, of those that it calls.
KERNHONE_API struct kernhone_vectors *kernhone_embed__function(
    const struct kernhone_vocabulary *vocabulary, struct LLVMOpaqueValue *function,
    const struct kernhone_embed_options *options, struct kernhone_error *error);

// These read IR, as text or bitcode, in a context of their own. `name` is for messages. LLVM's
// reader can crash on damaged bitcode, so give files that you do not trust to `kernhone embed`,
// which reads each in a process of its own.
KERNHONE_API struct kernhone_vectors *
kernhone_embed__file(const struct kernhone_vocabulary *vocabulary, const char *path,
                     const struct kernhone_embed_options *options, struct kernhone_error *error);
KERNHONE_API struct kernhone_vectors *
kernhone_embed__buffer(const struct kernhone_vocabulary *vocabulary, const char *name,
                       const void *bytes, size_t size, const struct kernhone_embed_options *options,
                       struct kernhone_error *error);

// NULL is ignored.
KERNHONE_API void kernhone_vectors__free(struct kernhone_vectors *vectors);

KERNHONE_API size_t kernhone_vectors__count(const struct kernhone_vectors *vectors);
KERNHONE_API size_t kernhone_vectors__dimension(const struct kernhone_vectors *vectors);
// All rows, back to back. Every value is finite.
KERNHONE_API const double *kernhone_vectors__values(const struct kernhone_vectors *vectors);

// The module's source file, a function's demangled name, FUNCTION:BLOCK or FUNCTION:BLOCK:POSITION.
// NULL past the last row.
KERNHONE_API const char *kernhone_vectors__name(const struct kernhone_vectors *vectors, size_t row);
// The symbol of the function that the row is in. NULL for a program, and past the last row.
KERNHONE_API const char *kernhone_vectors__symbol(const struct kernhone_vectors *vectors,
                                                  size_t row);
// The module's source_filename.
KERNHONE_API const char *kernhone_vectors__source(const struct kernhone_vectors *vectors);

// The row of a function, a block (LLVMBasicBlockAsValue) or an instruction, in constant time. NULL
// if it has none. Only the pointer is compared, so ask before the IR changes.
KERNHONE_API const double *kernhone_vectors__find(const struct kernhone_vectors *vectors,
                                                  const struct LLVMOpaqueValue *value);

#endif
