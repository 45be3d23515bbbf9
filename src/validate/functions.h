// Validates whole Python functions. Each side runs in a process of its own, under
// python/kernhone/validate_function, and is compared and timed from here.
#ifndef KERNHONE_VALIDATE_FUNCTIONS_H
#define KERNHONE_VALIDATE_FUNCTIONS_H

#include "validate/function_side.h"

struct function_judge {
    // The caller sets these, and the reference's function, and zeroes the rest.
    const char *python, *runner, *inputs;
    const char *folder; // for files with no name
    const struct rules *rules;
    uint64_t seeds;
    json_t *document; // which gets `origin`, `device`, `arrays` and `remarks`

    struct function_side reference;
    bool uses_gpu;
    // What the study found:
    int variation;       // that the reference bears: 0 for none, 1 for scales, 2 for signs too
    bool ignores_seed;   // the inputs are the same each time
    double depth;        // the most inputs for each element of an output
    json_t *outputs;     // the names of the inputs that it changes
    json_t *poisoned;    // and of those that it does not read
    json_t *atol_growth; // by name, for values of 16 bits in which its own rounding piles up
};

// These are false when the reference fails.
bool functions_study(struct function_judge *judge, struct error *error);
bool functions_judge(struct function_judge *judge, const char *function,
                     struct judgement *judgement, struct error *error);
void functions_close(struct function_judge *judge);

#endif
