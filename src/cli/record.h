// The body of every command that runs a program under a collector and reports on it.
#ifndef KERNHONE_CLI_RECORD_H
#define KERNHONE_CLI_RECORD_H

#include "cli/filters.h"
#include "cli/second_run.h"
#include "cli/show.h"
#include "cli/target.h"
#include "collect/order.h"
#include "run/store.h"

#define SAVE_OPTION {"--save", "RUN", "keep the run file here too, for kernhone report", false}
#define TIMEOUT_OPTION                                                                             \
    {"--timeout", "SECONDS", "stop the program after this long, and report what it had done", false}

extern const struct option record_options[];

#define RECORD_OPTION_TABLES selection_options, record_options, show_options, target_options

// `facts` are kept in the run, and may be NULL. Gives the exit status, or STATUS_ERROR.
int record_and_show(struct arguments *arguments, struct order order, const struct fact *facts,
                    struct error *error);

// Records a program's CPU side from outside it, in place of the collectors.
struct watcher {
    bool (*start)(void *context, const char *spool_folder, struct error *error);
    void (*finish)(void *context); // called if `start` worked, whether or not the program ran
    void *context;
};

int record_watched(struct arguments *arguments, const struct watcher *watcher, struct error *error);

#endif
