// The options that say what to count within a launch, and the files that they name.
#ifndef KERNHONE_CLI_FILTERS_H
#define KERNHONE_CLI_FILTERS_H

#include "cli/arguments.h"
#include "collect/filter.h"

extern const struct option counting_options[];

// Fills in the filters that only a recording can apply, and checks them all.
bool filters_read(struct filter_words *filters, struct arguments *arguments, struct error *error);

#endif
