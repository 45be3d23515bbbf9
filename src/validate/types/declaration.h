// Types as they are written: in a source, a demangled name, Triton's IR or --arg. Only the built-in
// ones and the vendors' are known by name.
#ifndef KERNHONE_VALIDATE_TYPES_DECLARATION_H
#define KERNHONE_VALIDATE_TYPES_DECLARATION_H

#include "base/array.h"
#include "validate/types/layout.h"

struct declared {
    const char *name; // NULL if it has none
    const struct layout
        *layout; // NULL if unknown; a pointer's is known, though its target's is not
};

typedef ARRAY(struct declared) declared_list;

// A type's name alone, such as "__nv_bfloat16" or "f32"; NULL if it is not known.
const struct layout *declaration_find_type(struct arena *arena, const char *name);

// Such as "const float *__restrict__ in".
struct declared declaration_parse(struct arena *arena, const char *text, size_t length);

// Of a demangled name: "scale" for "void tools::scale<float>(float*)". NULL when memory runs out.
const char *declaration_base_name(struct arena *arena, const char *name);

// Each of these adds a kernel's parameters, or nothing if it cannot tell them.
void declaration_read_demangled(struct arena *arena, const char *name, declared_list *list);
// Of the definitions with this base name, it takes the last that starts at or before `line`.
void declaration_read_source(struct arena *arena, const char *source, const char *base_name,
                             uint32_t line, declared_list *list);
void declaration_read_triton(struct arena *arena, const char *ir, const char *symbol,
                             declared_list *list);

#endif
