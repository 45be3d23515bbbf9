// Judges a candidate's launches against the reference's, and times them. Both are replayed, so
// nothing that the candidate's own program does or prints can pass for a result or a time.
#ifndef KERNHONE_VALIDATE_CANDIDATE_H
#define KERNHONE_VALIDATE_CANDIDATE_H

#include "validate/judgement.h"
#include "validate/reference.h"

// It compares as many launches as both have. `choice` is as in a replayer.
void candidate_judge(struct reference *reference, const struct capture *capture,
                     const struct filter *choice, struct judgement *judgement);

// For candidate.c and timing.c:

// Launches that are the same on both sides are judged once.
struct case_file {
    struct pairing pairing;
    uint64_t repeats;
};

struct hearing {
    struct reference *reference;
    struct judgement *judgement;
    struct replays *replays; // the reference's
    ARRAY(struct case_file) cases;
    struct arena arena;
    struct signatures signatures;
    bool has_drifted; // an earlier launch's results differed, within the tolerance
    double drift;     // how many times the tolerance the inputs have differed by, so far
};

// Compares what the candidate's worker holds. True if all is right.
bool hearing_check_outputs(struct hearing *hearing, const struct pairing *pairing,
                           enum trial trial);
// Rules on a failure of one of the candidate's workers. Always false.
bool hearing_trouble(struct hearing *hearing, const struct replayer *replayer,
                     const struct pairing *pairing, const char *how, const struct error *error);
void hearing_time(struct hearing *hearing);

#endif
