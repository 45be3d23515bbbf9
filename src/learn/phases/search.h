// The search: the policy proposes one change to the best recipe so far, the change is built and
// measured, and it is kept if it helps. It starts from the plain result, so it never ends worse.
#ifndef KERNHONE_LEARN_PHASES_SEARCH_H
#define KERNHONE_LEARN_PHASES_SEARCH_H

#include "learn/phases/job.h"

enum search_status {
    SEARCH_DONE,
    SEARCH_NO_BASELINE, // the plain result itself cannot be built or measured
    SEARCH_FAILED,      // as a rule, through the policy's fault; a candidate's costs only itself
};

// The outcome starts zeroed, and must be freed whatever the status.
enum search_status search_run(const struct job *job, struct outcome *outcome, struct error *error);

void outcome_free(struct outcome *outcome);

#endif
