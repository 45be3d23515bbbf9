// What changed between two runs of one command, by kernel and line.
#ifndef KERNHONE_ANALYSIS_COMPARISON_H
#define KERNHONE_ANALYSIS_COMPARISON_H

#include "analysis/measures.h"
#include "run/run.h"

struct compared_run {
    struct run *run;
    const json_t *document; // its command's own, not cut by --top
};

// `top` is as in a question. Failures are left in the runs.
json_t *analyse_comparison(const struct measures *measures, struct compared_run before,
                           struct compared_run after, uint64_t top);

#endif
