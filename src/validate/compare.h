// Compares two arrays of one layout, a window at a time, wherever their bytes are.
#ifndef KERNHONE_VALIDATE_COMPARE_H
#define KERNHONE_VALIDATE_COMPARE_H

#include "validate/replayer.h"
#include "validate/types/layout.h"

// Either a blob, or a memory in a worker.
struct source {
    const struct blob *blob;
    struct replayer *replayer;
    uint32_t memory;
    int64_t origin; // where element 0 is in it
};

// The bytes that count, from the start of element 0.
struct extent {
    const struct layout *layout;
    int64_t begin, end;
    struct source marks; // if it has a blob, only those bytes that have the `wanted` mark
    enum mark wanted;
};

struct tolerance {
    double atol, rtol; // a value passes within atol + rtol * |expected|
};

struct leniency {
    struct tolerance given; // by the user; each is negative where the default applies
    double depth;           // about how many inputs each output sums
    double factor;          // on the defaults
    double atol_growth;     // on the default atol alone, if it is above 1
    bool is_for_varied;     // the defaults are wider then, and what is given can only widen them
};

// What the expected values are like.
struct survey {
    struct tolerance *tolerances; // for each field
    uint64_t elements;            // scalars
    bool is_zero, zeros_pass, is_finite;
};

// The tolerances live in the arena.
bool compare_survey(const struct extent *extent, const struct source *expected,
                    const struct leniency *leniency, struct arena *arena, struct survey *survey,
                    struct error *error);

struct comparison {
    struct extent extent;
    struct source expected, actual;
    const struct survey *survey; // NULL to compare exactly
    bool equal_nan;
    bool skips_infinite; // where the expected value is infinite or NaN, anything passes
    // If set, it gives the pointer that stands for an expected one; 0 if that is no pointer.
    uint64_t (*translate)(const void *context, uint64_t pointer);
    const void *context;
};

struct sample {
    int64_t offset;
    const struct field *field;
    uint64_t expected, actual; // their bits
};

struct difference {
    uint64_t count;    // of scalars that fail
    uint64_t unknown;  // of those, bytes of unknown type
    uint64_t poisoned; // and those that still hold their poison
    bool is_inexact;   // some differ, if only within the tolerance
    double most, sum;  // of those that fail; infinite where one is NaN
    struct sample first, worst;
};

bool compare_arrays(const struct comparison *comparison, struct difference *difference,
                    struct error *error);

// With varied inputs, an honest kernel may round a few values to the other side of a threshold.
// And bytes of unknown type that were the same need not stay so.
static inline bool varied_difference_is_slight(const struct difference *difference,
                                               const struct survey *survey) {
    enum { FLUKES_ONE_IN = 100 };
    return difference->count - difference->unknown <= survey->elements / FLUKES_ONE_IN;
}

double scalar_value(enum scalar scalar, uint64_t bits);

// What stands in for a byte that a kernel must write. It is never the right one, in floating point
// it makes NaNs, and it tells a kernel next to nothing.
static inline uint8_t poison_for(uint8_t expected) {
    return expected == 0xff ? 0xa5 : 0xff;
}

#endif
