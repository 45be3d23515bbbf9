// The types of a kernel's data, as far as comparing needs them: which numbers lie where.
#ifndef KERNHONE_VALIDATE_TYPES_LAYOUT_H
#define KERNHONE_VALIDATE_TYPES_LAYOUT_H

#include <stdint.h>

#include "base/arena.h"

enum scalar {
    SCALAR_UNKNOWN, // bytes
    SCALAR_INT8,
    SCALAR_UINT8,
    SCALAR_INT16,
    SCALAR_UINT16,
    SCALAR_INT32,
    SCALAR_UINT32,
    SCALAR_INT64,
    SCALAR_UINT64,
    SCALAR_HALF,
    SCALAR_BFLOAT16,
    SCALAR_FLOAT,
    SCALAR_DOUBLE,
    SCALAR_POINTER,
    SCALAR_COUNT
};

extern const struct scalar_facts {
    const char *name;
    uint8_t bytes;
    uint8_t fraction_bits; // 0 unless it is floating-point
    bool is_signed;
    const char *numpy; // its name in a .npy file; NULL if NumPy lacks it
} scalars[SCALAR_COUNT];

static inline bool scalar_is_float(enum scalar scalar) {
    return scalars[scalar].fraction_bits;
}

// SCALAR_UNKNOWN for a size that no integer has.
enum scalar scalar_of_integer(uint64_t bytes, bool is_signed);

struct layout;

// Scalars side by side. What no field covers is padding.
struct field {
    const char *name; // empty, or such as ".position.x"
    uint64_t offset, count;
    enum scalar scalar;
    const struct layout *target; // of a pointer; NULL if unknown
};

// Of one element of an array, or of a parameter. Where one is wanted, NULL means unknown.
struct layout {
    const char *name;
    uint64_t size; // not 0
    const struct field *fields;
    size_t field_count;
};

enum { MOST_FIELDS = 1024 };

const struct layout *layout_of_scalar(enum scalar scalar);
// These two give NULL when memory runs out. A vector has two to four lanes.
const struct layout *layout_of_vector(struct arena *arena, enum scalar scalar, unsigned lanes);
const struct layout *layout_of_pointer(struct arena *arena, const struct layout *target);

// The field that holds a byte of an array of these; NULL for padding.
const struct field *layout_field_at(const struct layout *layout, int64_t offset);
bool field_may_hold_pointers(const struct field *field);
bool layout_may_hold_pointers(const struct layout *layout);

// A walk over the scalars that lie wholly within some bytes of an array, field by field. It starts
// zeroed but for the first three members.
struct walk {
    const struct layout *layout;
    int64_t begin, end; // from the start of element 0
    size_t next_field;
    int64_t next_element;
    bool is_within_field;

    // Each step gives `count` scalars of one field.
    const struct field *field;
    int64_t first;
    uint64_t stride, count;
};

bool walk_next(struct walk *walk);

// Rounds toward minus infinity.
static inline int64_t floor_divide(int64_t number, uint64_t divisor) {
    return number / (int64_t)divisor - (number % (int64_t)divisor < 0);
}

#endif
