// What the user asks of a validation.
#ifndef KERNHONE_VALIDATE_RULES_H
#define KERNHONE_VALIDATE_RULES_H

#include "validate/compare.h"

// An option that names an array.
struct naming {
    enum naming_kind { NAMING_TYPE, NAMING_SCRATCH, NAMING_IGNORE, NAMING_NO_POISON } kind;
    const char *option, *name;
    const struct layout *layout; // of its elements, for NAMING_TYPE
    bool was_used;
};

struct rules {
    struct naming *namings;
    size_t naming_count;
    struct tolerance tolerance; // each is negative unless it was given
    bool equal_nan, varies, times;
    double min_speedup; // 0 for none
    double timeout;     // in seconds; 0 unless it was given
};

// How long a candidate may take for what took the reference so long.
static inline double rules_patience(const struct rules *rules, double reference_seconds) {
    return rules->timeout ?: 20 + 10 * reference_seconds;
}

#endif
