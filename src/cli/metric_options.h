// --metrics and --profile, which `metrics` and `import` share.
#ifndef KERNHONE_CLI_METRIC_OPTIONS_H
#define KERNHONE_CLI_METRIC_OPTIONS_H

#include "analysis/metrics_choice.h"
#include "cli/arguments.h"

extern const struct option metric_options[];

// Adds what both options name, which is nothing if neither was given. The caller frees the list.
bool metric_options_read(name_list *chosen, struct arguments *arguments, struct error *error);

// Adds the metrics that a list names. `option` is for messages.
bool metric_names_read(name_list *chosen, const char *option, const char *list, struct arena *arena,
                       struct error *error);

#endif
