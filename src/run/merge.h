// Makes one run of the runs of a job's ranks.
#ifndef KERNHONE_RUN_MERGE_H
#define KERNHONE_RUN_MERGE_H

#include "run/run.h"

// Adds `part` to `whole`, which starts as run_open_scratch gave it. They must have been recorded
// with the same command and options, and have no rank in common. A part with no ranks counts as the
// rank `number` of `count`.
bool run_merge(struct run *whole, const struct run *part, size_t number, size_t count,
               struct error *error);

#endif
