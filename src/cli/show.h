// Asks a run a question and prints the answer; shared by `report` and the commands that record.
#ifndef KERNHONE_CLI_SHOW_H
#define KERNHONE_CLI_SHOW_H

#include "analysis/handlers.h"
#include "cli/output.h"
#include "report/views.h"

extern const struct option show_options[], selection_options[], handler_options[];

// For commands that are about no run.
extern const struct option text_or_json_options[];
extern const char *const text_or_json[];

// Writes a document in the output's format.
bool show_document(struct output *output, const struct view *view, const json_t *document,
                   bool shows_all, struct error *error);

struct showing {
    struct output output;
    struct filter_words filters;
    struct question question;
    struct handlers handlers;
    bool shows_all, fails_on_findings;
};

// Checks the options of these tables and loads the handlers, before any work is done.
bool show_prepare(struct showing *showing, struct arguments *arguments, struct error *error);
void show_release(struct showing *showing);

// Shows the run as the command that recorded it does, and prints its faults on stderr. Gives 0,
// STATUS_FINDINGS, STATUS_FAILED if Kernhone failed in that run, or STATUS_ERROR.
int show_run(struct showing *showing, struct run *run, struct error *error);

// The same for what changed between two runs. Only findings that are new or worse count.
int show_comparison(struct showing *showing, struct run *before, struct run *after,
                    struct error *error);

#endif
