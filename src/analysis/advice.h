// Says what shape a wasteful request has, and what would cure it.
#ifndef KERNHONE_ANALYSIS_ADVICE_H
#define KERNHONE_ANALYSIS_ADVICE_H

#include "base/text.h"
#include "model/cost.h"

// Appends "what was seen: what to try". A padding that it names has been tried on the request,
// in the cost model, and leaves no conflict. `varies`: the line also wastes in other measures, as a
// reduction does and the column of a tile does not.
void advise(struct text *advice, const struct arch *arch, const struct request *request,
            bool varies);

#endif
