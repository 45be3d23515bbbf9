// Finds, for each array of the reference, the candidate's that stands for it.
#ifndef KERNHONE_VALIDATE_PAIRING_H
#define KERNHONE_VALIDATE_PAIRING_H

#include "validate/expectation.h"

struct pair {
    const struct array *array; // the reference's
    bool is_found;
    uint32_t memory;  // the candidate's
    int64_t origin;   // where element 0 is in that
    bool takes_input; // from the reference, since its own has drifted by rounding
};

struct pairing {
    const struct expectation *expectation;
    const struct captured_launch *launch; // the candidate's
    struct arrays arrays;                 // likewise
    // One for each of the reference's arrays, in their order. Then one for each further copy that
    // the candidate has of an input, as in constant memory.
    ARRAY(struct pair) pairs;
};

// Arguments pair by name, and else in order; variables by name; and what is pointed at through the
// same place in a pair.
bool pairing_make(struct pairing *pairing, const struct expectation *expectation,
                  const struct captured_launch *launch, const struct signature *signature,
                  const struct rules *rules, struct arena *arena, struct error *error);
// The reference as its own candidate.
bool pairing_with_itself(struct pairing *pairing, const struct expectation *expectation,
                         struct error *error);
void pairing_free(struct pairing *pairing);

// A comparison of the reference's inputs with the candidate's, exactly.
struct comparison pairing_inputs(const struct pairing *pairing, const struct pair *pair);
// And of its outputs with what a worker holds.
struct comparison pairing_outputs(const struct pairing *pairing, const struct pair *pair,
                                  struct replayer *replayer, bool varied);

#endif
