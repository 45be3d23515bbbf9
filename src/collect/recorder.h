// The one place that keeps track of launches. Every collector numbers and filters its launches
// here, and writes its results through here to the process's spool.
//
// All functions are safe from any thread and across fork, and never exit or print. They accept a
// NULL recorder, which selects no launch. If the spool cannot be written, recording stops and the
// run is marked as partial.
#ifndef KERNHONE_COLLECT_RECORDER_H
#define KERNHONE_COLLECT_RECORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "run/records.h"

struct recorder;

// The process's recorder. The first call announces the collector. NULL outside Kernhone.
struct recorder *recorder_open(enum collector collector);

// Whether --kernel lets this kernel through, for collectors that prepare code before it runs.
bool recorder_wants_kernel(struct recorder *recorder, const char *symbol);

// What the collector knows of a launch before it runs.
struct launch_start {
    const char *symbol; // the kernel's mangled name
    const char *arch, *device;
    uint32_t grid[3], block[3];
};

// A launch that was selected, until its counts are known.
struct launch {
    struct launch_record record;
    char *ranges;
};

// Numbers a launch; call it for every one, on the thread that launches. If the filters select it,
// the result is true and one of the next two functions must follow, from any thread.
bool recorder_begin_launch(struct recorder *recorder, const struct launch_start *start,
                           struct launch *launch);
// Records the sites that made requests. Each site may appear once. It reorders `counts`.
void recorder_end_launch(struct recorder *recorder, struct launch *launch,
                         struct site_count *counts, size_t count);
// Lists the kernel as unprobed, with the reason.
void recorder_abandon_launch(struct recorder *recorder, struct launch *launch, const char *reason);

// One memory instruction. Strings may be NULL, and numbers 0, where they are unknown.
struct site {
    struct site_kind kind;
    const char *file; // absolute
    uint32_t line, column;
    // Tells instructions of one line apart: the byte offset in `function` for machine code, any
    // number that is the same in every run for IR.
    uint32_t offset;
    const char *function; // the symbol that holds the machine code
    uint64_t code;        // from recorder_code: lines are looked up there, outside the process
};

// The id of a site of this launch's kernel. The same site has the same id in every launch.
uint64_t recorder_site(struct recorder *recorder, const struct launch *launch,
                       const struct site *site);
// Saves a code object that has a line table, and gives its id; 0 if it could not be saved.
uint64_t recorder_code(struct recorder *recorder, const void *bytes, size_t size);
// Says that the counts of this launch's kernel leave something out.
void recorder_uncounted(struct recorder *recorder, const struct launch *launch, const char *what);

// Records why the collector could not do its job. Kernhone prints it and exits with 125.
void recorder_fault(struct recorder *recorder, const char *format, ...) PRINTF_LIKE(2);

// Named ranges, for --range. Pushed ranges belong to their thread; started ones to the process.
// Push and pop give the depth of that range, from 0; pop gives -1 when none is open.
int recorder_push_range(struct recorder *recorder, const char *name);
int recorder_pop_range(struct recorder *recorder);
uint64_t recorder_start_range(struct recorder *recorder, const char *name);
void recorder_end_range(struct recorder *recorder, uint64_t id);

// For cudaProfilerStart and Stop. Honoured only under --start-paused.
void recorder_set_paused(struct recorder *recorder, bool paused);

#endif
