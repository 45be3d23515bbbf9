// What was found of one candidate, and how documents say it.
#ifndef KERNHONE_VALIDATE_JUDGEMENT_H
#define KERNHONE_VALIDATE_JUDGEMENT_H

#include "base/document.h"
#include "validate/rules.h"
#include "validate/speedup.h"

enum verdict {
    VERDICT_VALID,
    // Nothing could be decided:
    VERDICT_UNDECIDED,
    VERDICT_INPUTS_DIFFER,
    // It failed:
    VERDICT_WRONG,
    VERDICT_CRASHED,
    VERDICT_TIMED_OUT,
    VERDICT_UNBUILT,
    VERDICT_TOO_SLOW,
};

// Zeroed, it is valid, with nothing compared.
struct judgement {
    enum verdict verdict;
    struct error reason, why_untimed;
    json_t *mismatches;
    uint64_t launches_compared, arrays_compared;
    struct speedup speedup;
    bool has_transactions;
    uint64_t reference_transactions, candidate_transactions;
};

static inline bool judgement_has_failed(const struct judgement *judgement) {
    return judgement->verdict >= VERDICT_WRONG;
}

// The first failure stands, and else the first reason why nothing was decided.
void judgement_rule(struct judgement *judgement, enum verdict verdict, const char *format, ...)
    PRINTF_LIKE(3);
// For a side that could not go on. `when` is put before the message.
void judgement_trouble(struct judgement *judgement, enum trouble trouble, const char *when,
                       const struct error *error);
// Applies --min-speedup.
void judgement_gate(struct judgement *judgement, const struct rules *rules);

enum trial { TRIAL_INPUT, TRIAL_OUTPUT, TRIAL_VARIED, TRIAL_AFTER_TIMING, TRIAL_REORDERED };

// Where a difference was found.
struct occasion {
    enum trial trial;
    const char *counted; // "launch" or "seed"
    uint64_t number;
    const char *array;
    bool was_poisoned, is_variable;
};

// Adds a mismatch, and rules on it.
void judgement_add_difference(struct judgement *judgement, const struct occasion *occasion,
                              const struct comparison *comparison,
                              const struct difference *difference);
// Adds a mismatch that has no values, and gives it; NULL once there are too many.
json_t *judgement_add_mismatch(struct judgement *judgement, const char *kind,
                               const struct occasion *occasion);

// The candidate's entry in a document. It empties the judgement.
json_t *judgement_describe(struct judgement *judgement, const char *name);
// An entry of a document's `arrays`, and a remark if zeros would pass for it.
void judgement_describe_output(json_t *document, const char *name, const struct layout *layout,
                               const char *type_source, const struct survey *survey);
// Adds to a document's `remarks`, unless it is there.
void judgement_remark(json_t *document, const char *format, ...) PRINTF_LIKE(2);

// An array's name as a sentence needs it: "argument 2" for "2". It lives to the end of the block.
#define SPOKEN(name) spoken_name((char[SPOKEN_BYTES]){0}, name)
enum { SPOKEN_BYTES = 256 };
const char *spoken_name(char *buffer, const char *name);

#endif
