// What ran, when and for how long.
#ifndef KERNHONE_ANALYSIS_TRACE_H
#define KERNHONE_ANALYSIS_TRACE_H

#include "analysis/selection.h"

// Failures are left in the run.
json_t *analyse_trace(const struct selection *selection);

// The earliest time in the run, from which reports count.
uint64_t trace_origin(struct run *run);

#endif
