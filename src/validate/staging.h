// Sets a worker's memory up for a trial, and afterwards finds what was written that may not be.
#ifndef KERNHONE_VALIDATE_STAGING_H
#define KERNHONE_VALIDATE_STAGING_H

#include "validate/pairing.h"

// Memory starts as it was in the side's own program, but for what these ask.
struct staging {
    const struct pairing *pairing;
    bool poisons;              // what the reference writes and does not read first
    bool varies;               // the floating-point inputs
    const struct array *probe; // is poisoned whole; may be NULL
};

// Loads the launch too.
bool staging_write(const struct staging *staging, struct replayer *replayer, struct error *error);

struct stray {
    uint64_t bytes;
    uint64_t address; // of the first
    bool hits_input;  // the reference reads that one
};

// With `was_watched`, it also sees a byte that was written with the value that it had.
bool staging_find_strays(const struct staging *staging, struct replayer *replayer, bool was_watched,
                         struct stray *stray, struct error *error);

// Has the worker put back, before each timed launch, all that the launch may write.
bool staging_remember(const struct pairing *pairing, struct replayer *replayer,
                      struct error *error);

#endif
