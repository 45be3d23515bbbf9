// The reference's launches, each replayed to learn what is expected of a candidate.
#ifndef KERNHONE_VALIDATE_REFERENCE_H
#define KERNHONE_VALIDATE_REFERENCE_H

#include "base/document.h"
#include "validate/staging.h"

struct reference {
    // The caller sets these and `expects_candidates` in the replays, and zeroes the rest.
    const struct capture *capture;
    const struct rules *rules;
    struct chunk_file *store; // for what is worked out here
    json_t *document;         // which gets `arrays` and `remarks`

    struct arena arena;
    struct signatures signatures;
    struct replays replays;
    struct expectation **expectations; // for each launch. Launches that are the same share one
    struct map distinct;               // by launch_identity
    bool demands_work;                 // a kernel that does nothing would fail in some launch
};

// False if a launch cannot be replayed, or does not then do what it did in its program.
bool reference_study(struct reference *reference, struct error *error);
void reference_close(struct reference *reference);

// Equal for launches of one file with the same code, shape, arguments and memory.
uint64_t launch_identity(const struct captured_launch *launch);

// For reference.c and footprint.c:

// Sets an expectation's marks and arrays, and what the arrays say of their reads and writes.
bool footprint_take(struct reference *reference, struct expectation *expectation,
                    struct error *error);
// Stages the launch, and runs it.
bool reference_replay(struct reference *reference, const struct staging *staging,
                      struct error *error);
// After a replay, gives the first output that is not as it was in the program, or NULL.
bool reference_find_change(struct reference *reference, const struct staging *staging,
                           const struct array **changed, struct error *error);
// Works out an output's tolerances.
bool reference_survey(struct reference *reference, struct expectation *expectation,
                      struct array *array, bool varied, struct error *error);

#endif
