// Which allocations and pages each kernel reads and writes.
#ifndef KERNHONE_ANALYSIS_HEATMAP_H
#define KERNHONE_ANALYSIS_HEATMAP_H

#include "analysis/selection.h"

#define PAGE_SIZE_FACT "page_size"

// In an outline, an allocation with more than 512 pages has them summed in groups, and says how
// many are in each under `pages_in_group`. Failures are left in the run.
json_t *analyse_heatmap(const struct selection *selection);

#endif
