// Where a CPU program spent its time: by function, line, call stack and thread.
#ifndef KERNHONE_ANALYSIS_HOTSPOTS_H
#define KERNHONE_ANALYSIS_HOTSPOTS_H

#include "analysis/selection.h"

// The document of docs/schema/hotspots.schema.json. Failures are left in the run.
json_t *analyse_hotspots(const struct selection *selection);

#endif
