// How near each kernel is to the GPU's limits, and which of them holds it back.
#ifndef KERNHONE_ANALYSIS_METRICS_H
#define KERNHONE_ANALYSIS_METRICS_H

#include "analysis/selection.h"

// The document of docs/schema/metrics.schema.json. Failures are left in the run.
json_t *analyse_metrics(const struct selection *selection);

#endif
