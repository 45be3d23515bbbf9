// A profile's call stacks, merged by the names of their functions.
#ifndef KERNHONE_ANALYSIS_HOTSPOTS_CALLS_H
#define KERNHONE_ANALYSIS_HOTSPOTS_CALLS_H

#include "analysis/hotspots_profile.h"

// Puts the tree calls[], and the `top` hottest of stacks[] (all, for 0), in the document.
void hotspots_put_calls(json_t *document, const struct cpu_profile *profile, uint64_t top);

#endif
