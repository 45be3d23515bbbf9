// How a job's work is spread across its ranks.
#ifndef KERNHONE_ANALYSIS_SPREAD_H
#define KERNHONE_ANALYSIS_SPREAD_H

#include "analysis/selection.h"

typedef json_t *analyser(const struct selection *selection);

// Adds `spread` to the document that `analyse` gave, if the run has several ranks, by asking it
// about each. Also says if ranks are missing.
void spread_add(json_t *document, const struct selection *selection, analyser *analyse);

#endif
