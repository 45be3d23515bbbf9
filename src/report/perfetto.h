// A trace in the JSON format that Perfetto and Chrome open, written as it is read from the run.
#ifndef KERNHONE_REPORT_PERFETTO_H
#define KERNHONE_REPORT_PERFETTO_H

#include <stdio.h>

#include "analysis/selection.h"

// Each stream is a track, and each host thread's ranges another. Launches with no time are marks, a
// microsecond apart in their order, on a track that says so. Failures are left in the run.
void report_perfetto(FILE *file, const struct selection *selection);

#endif
