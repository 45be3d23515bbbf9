// Validates whole Python functions. Each side runs in a process of its own, under
// python/kernhone/validate_function/runner.py, and is compared and timed from here.
#ifndef KERNHONE_VALIDATE_FUNCTIONS_H
#define KERNHONE_VALIDATE_FUNCTIONS_H

#include "validate/judgement.h"

// One side's process, and what it last showed.
struct function_side {
    const char *function; // FILE.py:NAME
    struct peer peer;
    struct chunk_file store;
    struct arena arena;
    json_t *shown;
    struct blob *blobs; // for each of the values shown
    double slowest;     // seconds, of a call
};

struct function_judge {
    // The caller sets these, and the reference's function, and zeroes the rest.
    const char *python, *runner, *inputs;
    const char *folder; // for files with no name
    const struct rules *rules;
    uint64_t seeds;
    json_t *document; // which gets `origin`, `device`, `arrays` and `remarks`

    struct function_side reference;
    bool uses_gpu;
};

// These are false when the reference fails.
bool functions_study(struct function_judge *judge, struct error *error);
bool functions_judge(struct function_judge *judge, const char *function,
                     struct judgement *judgement, struct error *error);
void functions_close(struct function_judge *judge);

#endif
