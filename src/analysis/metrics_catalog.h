// The table of metrics as a document, for `metrics --list` and `--explain`.
#ifndef KERNHONE_ANALYSIS_METRICS_CATALOG_H
#define KERNHONE_ANALYSIS_METRICS_CATALOG_H

#include "analysis/metrics_choice.h"
#include "base/document.h"

// Describes these metrics and all profiles. With `families` other than 0, each metric has its
// formulas for those, and the terms and inputs that they use.
json_t *metrics_catalog(const name_list *names, unsigned families);

#endif
