// What one launch of the reference reads and writes, and so what a candidate must do.
#ifndef KERNHONE_VALIDATE_EXPECTATION_H
#define KERNHONE_VALIDATE_EXPECTATION_H

#include "validate/arrays.h"

struct expectation {
    const struct captured_launch *launch;
    const struct signature *signature;
    struct arrays arrays;
    // Each has a blob for each of the launch's memories.
    struct blob *marks;
    struct blob *varied;   // the outputs for varied inputs; NULL if there is no such trial
    bool varies_signs;     // too, in that trial
    double inputs;         // scalars in the largest floating-point input
    double depth;          // those for each scalar of the smallest floating-point output
    bool has_lost_update;  // as in struct watched
    bool bears_reordering; // in the emulator, its results are the same with warps in another order
    uint64_t transactions;
    double seconds; // that its replay took
};

static inline bool array_is_output(const struct array *array) {
    return array->written_bytes && !array->is_ignored;
}

static inline struct source expectation_source(const struct expectation *expectation,
                                               const struct array *array, const struct blob *blob) {
    return (struct source){.blob = blob, .origin = array_origin(expectation->launch, array)};
}

// An array's bytes with one mark.
static inline struct extent expectation_extent(const struct expectation *expectation,
                                               const struct array *array, enum mark wanted) {
    struct bounds bounds = wanted == MARK_READ ? array->read : array->written;
    return (struct extent){
        array->layout, bounds.begin, bounds.end,
        expectation_source(expectation, array, &expectation->marks[array->memory]), wanted};
}

#endif
