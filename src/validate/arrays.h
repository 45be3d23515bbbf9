// Divides a launch's memory into arrays. Each starts at a pointer, in the arguments or in another
// array, or is a variable; and it ends where the next starts. So a pool is as good as separate
// allocations.
#ifndef KERNHONE_VALIDATE_ARRAYS_H
#define KERNHONE_VALIDATE_ARRAYS_H

#include "validate/rules.h"
#include "validate/types/signature.h"

enum { NO_ARRAY = -1 };

// Bytes from the start of an array's element 0. It is empty unless `begin` is less.
struct bounds {
    int64_t begin, end;
};

struct array {
    const char *name; // such as "out", "options.weights", "rows[3]"; with no names, "2" or "0+8"
    const struct layout *layout; // never NULL
    const char *type_source;     // NULL if the type is unknown
    uint32_t memory;
    uint64_t pointer;
    struct bounds bounds;
    int argument;   // that leads to it, or NO_ARRAY
    int parent;     // the array that holds its pointer, or NO_ARRAY
    int64_t offset; // of that pointer
    bool is_scratch, is_ignored, is_unpoisoned, has_children;

    // The rest is known only of the reference's.
    uint64_t read_bytes, written_bytes;
    struct bounds read, written;
    bool is_guessed;          // it is an input, but which of its bytes are read is not known
    bool is_varied, is_blank; // the latter: it is only read, and all zeros
    struct survey outputs, varied_outputs;
};

// A pointer in the arguments. Several may lead to one array.
struct root {
    const char *name, *number;
    bool is_named;
    int array;
};

struct arrays {
    ARRAY(struct array) list; // each after its parent
    ARRAY(struct root) roots;
    ARRAY(int) by_address;
};

// `marks` has a blob for each memory. If it is given, only what the kernel read can be a pointer.
// Names live in the arena.
bool arrays_find(struct arrays *arrays, const struct captured_launch *launch,
                 const struct signature *signature, const struct blob *marks,
                 const struct rules *rules, struct arena *arena, struct error *error);
void arrays_free(struct arrays *arrays);

// The array that holds an address, or NULL.
const struct array *arrays_at(const struct arrays *arrays, uint64_t address);

// Where an array's element 0 is in its memory.
static inline int64_t array_origin(const struct captured_launch *launch,
                                   const struct array *array) {
    return (int64_t)(array->pointer - launch->memories[array->memory].base);
}

#endif
