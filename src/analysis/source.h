// The code of each kernel that ran.
#ifndef KERNHONE_ANALYSIS_SOURCE_H
#define KERNHONE_ANALYSIS_SOURCE_H

#include "analysis/selection.h"

// Failures are left in the run.
json_t *analyse_source(const struct selection *selection);

#endif
