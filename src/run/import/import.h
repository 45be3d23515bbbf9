// Takes the output of rocprofv3 and of rocprofiler-compute into a run. docs/amd.md lists the files.
#ifndef KERNHONE_RUN_IMPORT_IMPORT_H
#define KERNHONE_RUN_IMPORT_IMPORT_H

#include "run/run.h"

// From the least to the most specific.
enum import_subject { IMPORT_TRACE, IMPORT_LINES, IMPORT_METRICS, IMPORT_ANY };

// The command that shows each subject, ending with NULL.
extern const char *const import_commands[];

struct import_options {
    enum import_subject subject; // IMPORT_ANY: the most specific that the files hold
    const char *arch;            // for files that name no chip; may be NULL
    const char *range;           // only launches inside this marker; may be NULL
    bool is_measured;            // Kernhone has just run the profiler itself
    uint64_t cycles_per_sample;  // 0 if unknown
};

struct readings;

// Reads files, and folders with all below them. `paths` ends with NULL. A file in a folder that is
// of no known kind is passed over, but one that is named here is refused. Free the result.
struct readings *import_read(const char *const *paths, struct error *error);
void import_free(struct readings *readings);

bool import_holds(const struct readings *readings, enum import_subject subject);

// Writes the readings, once, and sets the run's command. Failures are left in the run.
void import_store(struct readings *readings, const struct import_options *options, struct run *run);

#endif
