// For analyses whose numbers belong to single launches, not to tallies: finds each launch's entry.
#ifndef KERNHONE_ANALYSIS_LAUNCHES_H
#define KERNHONE_ANALYSIS_LAUNCHES_H

#include "analysis/selection.h"

// A query that is given to launches_entry starts with these columns, of `launches`.
#define LAUNCH_KEY "launches.process, launches.number, launches.kernel, launches.kernel_number"
enum { AFTER_LAUNCH_KEY = 4 };

struct launch_finder {
    const struct selection *selection;
    struct map by_kernel;     // the position of its entry, from 1
    struct selection singles; // for `--launches random`: the launches that were drawn
    struct question one_by_one;
};

// Failures are left in the run. The finder must not be moved.
void launches_begin(struct launch_finder *finder, const struct selection *selection);
void launches_end(struct launch_finder *finder);

// The position in the selection's entries of the row's launch, or -1 if it is not selected.
ptrdiff_t launches_entry(const struct launch_finder *finder, struct rows *row);

#endif
