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
    uint64_t top;         // how many kernels and findings to keep; 0 for all
    bool wants_outline;   // the answer is to be drawn, so very long lists may be summed into fewer
                          // items
    const uint64_t *rank; // only the launches of this one; NULL for all
    struct handlers *handlers; // users' own, for the log of addresses; may be NULL
};

struct run_kernel {
    uint64_t id;
    const char *name, *arch_name, *device, *origin, *counted_on;
    const struct arch *arch; // for a chip that is newer than the table, its vendor's default
    bool is_arch_known, wanted, selected;
    struct entry *entry;          // its latest
    struct run_kernel *successor; // that was last launched after it
};

struct tally_use {
    uint64_t tally, launches;
    struct tally_use *next;
};

// One kernel's launches, or under --per-launch one launch.
struct entry {
    const struct run_kernel *kernel;
    size_t index; // among the selection's entries
    uint64_t launches;
    double threads, waves; // of all its launches, whatever thread blocks were counted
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
    struct map draws;              // for `--launches random`
    ARRAY(struct entry *) entries; // in launch order
};

// Failures are left in the run.
void selection_make(struct selection *selection, struct run *run, const struct question *question);
void selection_free(struct selection *selection);

// Visits the selected launches in their order: `for (struct run_launch launch = {0};
// selection_next_launch(selection, &launch);)`. One such loop may be open at a time.
struct run_launch {
    const struct entry *entry;
    uint64_t process, number, kernel_number, tally;
    uint32_t grid[3], block[3];
    struct rows *rows;
    struct run_kernel *last_kernel; // of the last row, selected or not
};
bool selection_next_launch(const struct selection *selection, struct run_launch *launch);

// A new item for a document's kernels[], with the members that all commands share.
json_t *entry_describe(const struct selection *selection, const struct entry *entry);

#endif
