// Gives formulas their inputs from a run: a launch's counters and counts, and its chip's facts.
#ifndef KERNHONE_ANALYSIS_METRICS_INPUTS_H
#define KERNHONE_ANALYSIS_METRICS_INPUTS_H

#include "analysis/follower.h"
#include "analysis/metrics_formula.h"

// Zero all but `run`.
struct input_reader {
    struct run *run;
    struct arena arena;
    struct map counts;  // by tally
    struct map devices; // by process
    struct map slots;   // by family: each known input of its formulas
    struct follower timings;
};

// What a kernel's previous launch counted, which its next mostly repeats. Zero it.
struct last_tally {
    uint64_t id;
    const double *counts;
};

// Sets every input but the counters, which become unknown. Launches must come in their order.
void inputs_read(struct input_reader *reader, struct formulas *formulas,
                 const struct run_launch *launch, struct last_tally *last);

// What the user is told when an input that is no counter is unknown.
const char *input_why_unknown(const char *name);
// What such an input is.
const char *input_meaning(const char *name);

void inputs_free(struct input_reader *reader);

#endif
