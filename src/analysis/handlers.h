// Loads users' handlers (kernhone/handler.h), and gives them the log of addresses.
#ifndef KERNHONE_ANALYSIS_HANDLERS_H
#define KERNHONE_ANALYSIS_HANDLERS_H

#include "analysis/log.h"
#include "run/sources.h"

// A zeroed struct has none.
struct handlers {
    ARRAY(struct handler *) loaded;
    struct arena arena;
    struct map sites; // by place
    struct map known; // findings, by handler, entry, kind and site
    json_t *findings; // the list of the entry whose launch is open
    const struct entry *entry;
    struct sources sources;
    bool spares_stdout; // what handlers print goes to stderr, since stdout is for a program to read
    int kept_stdout;    // while that is so
    bool failed;
    struct error error;
};

// Loads and starts one. The strings must outlive it.
bool handlers_load(struct handlers *handlers, const char *path, const char *argument,
                   struct error *error);

// The steps of one pass through a log. The handlers' findings are added to `findings`. After a
// failure, which is left in `handlers`, they do nothing.
void handlers_begin(struct handlers *handlers, struct run *run);
void handlers_begin_launch(struct handlers *handlers, const struct log *log, uint64_t left_out,
                           json_t *findings);
void handlers_request(struct handlers *handlers, const struct log *log);
void handlers_end_launch(struct handlers *handlers, const struct log *log, uint64_t left_out);
// Gives a new array with each handler's results.
json_t *handlers_finish(struct handlers *handlers);

void handlers_free(struct handlers *handlers);

#endif
