// Where the cycles of kernels go, by source line and by instruction.
#ifndef KERNHONE_ANALYSIS_LINES_H
#define KERNHONE_ANALYSIS_LINES_H

#include "analysis/selection.h"

// Failures are left in the run.
json_t *analyse_lines(const struct selection *selection);

#endif
