// What a profile suggests.
#ifndef KERNHONE_ANALYSIS_HOTSPOTS_ADVICE_H
#define KERNHONE_ANALYSIS_HOTSPOTS_ADVICE_H

#include "analysis/hotspots_profile.h"

// Puts the `top` costliest of findings[] (all, for 0) in the document, and a count of all.
void hotspots_put_findings(json_t *document, struct cpu_profile *profile, uint64_t top);

#endif
