// Which basic blocks run, with how many lanes, and where.
#ifndef KERNHONE_ANALYSIS_BLOCKS_H
#define KERNHONE_ANALYSIS_BLOCKS_H

#include "analysis/selection.h"

// Failures are left in the run.
json_t *analyse_blocks(const struct selection *selection);

#endif
