// The log of addresses, a row for each request. It may be far larger than memory, so it is written
// straight from the run.
#ifndef KERNHONE_REPORT_LOG_H
#define KERNHONE_REPORT_LOG_H

#include <stdio.h>

#include "analysis/selection.h"

enum log_format { LOG_CSV, LOG_JSON_LINES };

// Stops early if the file fails. Other failures are left in the run.
void report_log(FILE *file, const struct selection *selection, enum log_format format);

#endif
