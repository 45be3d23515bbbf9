// What `validate` and `replay` share: their options, their document and their exit status.
#ifndef KERNHONE_CLI_JUDGING_H
#define KERNHONE_CLI_JUDGING_H

#include "cli/output.h"
#include "cli/side.h"
#include "validate/reference.h"

#define ARG_OPTION                                                                                 \
    {"--arg", "ARG=TYPE", "an array's type, such as out=half; ARG is a name, or a number from 0",  \
     true}
#define IGNORE_OPTION                                                                              \
    {"--ignore", "ARG", "do not compare this array, such as a workspace of both", true}

extern const struct option judging_options[];

struct judging {
    struct arguments *arguments;
    struct output output;
    struct rules rules;
    json_t *document;
    struct chunk_file store;
    bool is_alone;    // no candidate will come
    struct side side; // the reference
    struct reference reference;
};

// Checks the options, before any work is done. judging_end must follow in any case.
bool judging_begin(struct judging *judging, struct arguments *arguments, struct error *error);
void judging_name_reference(struct judging *judging, const char *name);
// Checks --candidate-kernel for so many candidates; and gives its value for one, or NULL.
bool judging_check_kernel_names(struct judging *judging, size_t count, struct error *error);
const char *judging_kernel_name(struct judging *judging, size_t candidate);

// Replays the side, which has been opened, and describes it in the document.
bool judging_study(struct judging *judging, struct error *error);
// Both refuse a reference against which nothing could be checked, or a name that it does not have.
bool judging_check_outputs(const struct judging *judging, struct error *error);
bool judging_check_names(const struct judging *judging, struct error *error);

// Judges a side that has been opened, and closes it.
void judging_add_side(struct judging *judging, const char *name, struct side *candidate,
                      const struct filter *choice);
void judging_add(struct judging *judging, const char *name, struct judgement *judgement);

// Shows the document, and gives the exit status. Unless the judging went `well`, the error is why
// not.
int judging_end(struct judging *judging, bool well, struct error *error);
// In its place, for a command that shows something else.
void judging_release(struct judging *judging);

#endif
