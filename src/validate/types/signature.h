// The names and types of a kernel's parameters and of its module's variables, from wherever they
// can be found.
#ifndef KERNHONE_VALIDATE_TYPES_SIGNATURE_H
#define KERNHONE_VALIDATE_TYPES_SIGNATURE_H

#include "run/capture.h"
#include "validate/types/layout.h"

struct typed {
    const char *name;            // of a parameter, NULL if unknown; or a variable's symbol
    const struct layout *layout; // of a parameter, or of a variable's elements; NULL if unknown
    const char *source;          // of the layout: "dwarf", "mangled-name", "source" or "triton"
};

struct signature {
    const char *kernel; // demangled
    struct typed *parameters, *variables;
    size_t parameter_count, variable_count;
};

// Zeroed, it is empty. A search is made once for each kernel.
struct signatures {
    struct arena arena;
    struct map known;
};

// NULL when memory runs out, or a stored one is damaged.
const struct signature *signature_find(struct signatures *signatures,
                                       const struct captured_launch *launch, struct error *error);
void signatures_free(struct signatures *signatures);

// NULL if its type is unknown.
const struct typed *signature_variable(const struct signature *signature, const char *symbol);

// As a capture stores it. The text lives in the arena, and is NULL when memory runs out.
const char *signature_write(const struct signature *signature, struct arena *arena);
bool signature_read(struct signature *signature, const char *text, struct arena *arena);

#endif
