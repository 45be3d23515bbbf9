// Talks to the process that runs one side's Python function.
#ifndef KERNHONE_VALIDATE_FUNCTION_SIDE_H
#define KERNHONE_VALIDATE_FUNCTION_SIDE_H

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

// It takes over the request.
bool function_side_tell(struct function_side *side, json_t *request, struct error *error);
// The caller owns the answer. NULL for one that tells of an exception.
json_t *function_side_hear(struct function_side *side, struct error *error);
bool function_side_hear_done(struct function_side *side, struct error *error);
// Takes in the values that an answer lists. They are kept in a file with no name, in `folder`.
bool function_side_hear_values(struct function_side *side, const char *folder, struct error *error);
void function_side_stop(struct function_side *side);

#endif
