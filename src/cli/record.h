// The body of every command that runs a program under a collector and reports on it.
#ifndef KERNHONE_CLI_RECORD_H
#define KERNHONE_CLI_RECORD_H

#include "cli/filters.h"
#include "cli/show.h"
#include "cli/target.h"
#include "collect/order.h"
#include "run/store.h"

extern const struct option record_options[];

#define RECORD_OPTION_TABLES selection_options, record_options, show_options, target_options

// `facts` are kept in the run, and may be NULL. Gives the exit status, or STATUS_ERROR.
int record_and_show(struct arguments *arguments, struct order order, const struct fact *facts,
                    struct error *error);

#endif
