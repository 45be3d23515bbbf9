// A summary of the log of addresses: what it holds, what it lacks, and what it shows.
#ifndef KERNHONE_ANALYSIS_ADDRESSES_H
#define KERNHONE_ANALYSIS_ADDRESSES_H

#include "analysis/selection.h"

#define MOST_REQUESTS_FACT "max_requests"

// The question's handlers see the log as it is read. Failures are left in them and in the run.
json_t *analyse_addresses(const struct selection *selection);

#endif
