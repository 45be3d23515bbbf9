// Which lines waste memory transactions or hit bank conflicts.
#ifndef KERNHONE_ANALYSIS_MEMORY_H
#define KERNHONE_ANALYSIS_MEMORY_H

#include "analysis/selection.h"

// Failures are left in the run.
json_t *analyse_memory(const struct selection *selection);

#endif
