// One side of a validation, or what `capture` records: sources or a command, run under a collector
// that captures its launches; or a capture that was saved.
#ifndef KERNHONE_CLI_SIDE_H
#define KERNHONE_CLI_SIDE_H

#include "cli/target.h"
#include "collect/filter.h"
#include "collect/order.h"
#include "validate/judgement.h"

extern const struct option launch_choice_options[];

struct side {
    // The caller sets these, and zeroes the rest.
    struct order order;
    struct filter_words filters;
    double timeout;          // 0 for none
    const struct side *peer; // the reference, for a candidate

    struct target target;
    struct capture capture;
    int program_exit;
    double seconds;
    // What went wrong, if anything did. There may be launches even so.
    enum verdict verdict;
    struct error trouble;
};

// Fills in the filters from the options, and checks them.
bool side_read_filters(struct side *side, const struct arguments *arguments, struct error *error);

// Takes the side from the command's operands.
bool side_record(struct side *side, struct arguments *arguments, struct error *error);
// From a capture that was saved.
bool side_load(struct side *side, const char *path, struct error *error);
// From the value of --reference or --candidate. All three are false only if Kernhone cannot go on.
bool side_open(struct side *side, struct arguments *arguments, const char *value,
               struct error *error);

// Builds a source into a module, or reads one that is built, as the code of the reference's
// launches. The side's blobs go to `store`.
bool side_change_code(struct side *side, struct arguments *arguments, const char *path,
                      struct chunk_file *store, struct error *error);

void side_close(struct side *side);

// The folder for files that last only as long as the command.
const char *side_scratch_folder(struct arena *arena, struct error *error);

#endif
