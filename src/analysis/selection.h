// The launches of a run that the user asked about, grouped into the entries of a report.
#ifndef KERNHONE_ANALYSIS_SELECTION_H
#define KERNHONE_ANALYSIS_SELECTION_H

#include "base/array.h"
#include "base/document.h"
#include "base/map.h"
#include "collect/filter.h"
#include "model/arch.h"
#include "run/run.h"

// What the user asks of a run.
struct question {
    struct filter filter;
    bool per_launch;
    uint64_t top; // how many kernels and findings to keep; 0 for all
};

struct run_kernel {
    uint64_t id;
    const char *name, *arch_name, *device, *origin, *counted_on;
    const struct arch *arch; // for a chip that is newer than the table, its vendor's default
    bool wanted, selected;
};

struct tally_use {
    uint64_t tally, launches;
    struct tally_use *next;
};

// One kernel's launches, or under --per-launch one launch.
struct entry {
    const struct run_kernel *kernel;
    uint64_t launches;
    struct tally_use *tallies;
    // Of its first launch.
    uint64_t process, number, kernel_number;
    uint32_t grid[3], block[3];
    const char *ranges;
};

struct selection {
    struct run *run;
    const struct question *question;
    struct arena arena;
    ARRAY(struct run_kernel *) kernels; // all that ran, as they were first launched
    struct map kernels_by_id;
    ARRAY(struct entry *) entries; // in launch order
};

// Failures are left in the run.
void selection_make(struct selection *selection, struct run *run, const struct question *question);
void selection_free(struct selection *selection);

// A new item for a document's kernels[], with the members that all commands share.
json_t *entry_describe(const struct selection *selection, const struct entry *entry);

#endif
