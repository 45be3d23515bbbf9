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
#include "collect/order.h"
#include "run/device.h"

struct recorder;

// The process's recorder. The first call announces the collector. NULL outside Kernhone.
struct recorder *recorder_open(enum collector collector);

const struct order *recorder_order(const struct recorder *recorder);
// The spool's.
const char *recorder_folder(const struct recorder *recorder);

// Filters that the collector applies before it counts, where that saves time. recorder_begin_launch
// applies the first two in any case, and recorder_site and recorder_block the scope of lines.
bool recorder_wants_kernel(struct recorder *recorder, const char *symbol);
// `image` is the address of the kernel's code as the program gave it to the runtime, or NULL.
bool recorder_wants_library(struct recorder *recorder, const void *image);
bool recorder_wants_line(const struct recorder *recorder, const char *file, uint32_t line);
bool recorder_has_library_filter(const struct recorder *recorder);
bool recorder_has_scope(const struct recorder *recorder);
// The thread blocks to count, which is for the collector alone to apply. NULL for all.
const struct block_filter *recorder_block_filter(const struct recorder *recorder);

// The open ranges and the pause at one moment, for a collector that hears of launches only later.
struct moment {
    char *ranges; // to be freed
    bool admits;  // --range and --start-paused let work through
};

struct moment recorder_moment(struct recorder *recorder);
// A number that changes whenever the moment may have. It is 0 until the first range or pause.
uint64_t recorder_epoch(const struct recorder *recorder);
// Calls `listener`, with no lock held, when the epoch first leaves 0; at once if it has.
void recorder_on_first_epoch(struct recorder *recorder, void (*listener)(void));

// What the collector knows of a launch before it runs.
struct launch_start {
    const char *symbol; // the kernel's mangled name
    const char *arch, *device;
    uint32_t grid[3], block[3];
    const struct moment *moment; // when it was launched; NULL for now
    bool library_unwanted;       // as recorder_wants_library said when its module was loaded
};

// A launch that was selected, until its counts are known.
struct launch {
    struct launch_record record;
    char *ranges;
};

// Numbers a launch; call it for every one, on the thread that launches. If the filters select it,
// the result is true and one of the next four functions must follow, from any thread.
bool recorder_begin_launch(struct recorder *recorder, const struct launch_start *start,
                           struct launch *launch);
// Records the sites that made requests. Each site may appear once. It reorders `counts`.
void recorder_end_launch(struct recorder *recorder, struct launch *launch,
                         struct site_count *counts, size_t count);
// The same for any subject. Parts that are not wanted stay empty.
struct results {
    struct site_count *sites;
    const struct page_count *pages;
    const struct block_count *blocks;
    const struct placement *placements;
    size_t site_count, page_count, block_count, placement_count;
};
void recorder_end_with(struct recorder *recorder, struct launch *launch,
                       const struct results *results);
// For `source`: the kernel is `function` in the code that recorder_code saved, machine code or IR.
void recorder_end_with_code(struct recorder *recorder, struct launch *launch, uint64_t code,
                            const char *function);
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

// The id of a site of this launch's kernel. The same site has the same id in every launch. It is 0
// for a line outside --scope; a site that has `code` is for its collector to judge.
uint64_t recorder_site(struct recorder *recorder, const struct launch *launch,
                       const struct site *site);

struct basic_block {
    const char *function; // demangled
    uint32_t number;      // within the function, in the order of the IR, from 0
    const char *file;     // of most of its code
    uint32_t first_line, last_line;
    const char *opcodes; // a line for each: its name, a space, and how often it is in the block
    uint32_t flops;      // floating-point operations for each lane
};

// As recorder_site, for a basic block.
uint64_t recorder_block(struct recorder *recorder, const struct launch *launch,
                        const struct basic_block *block);

// For `addresses`: logs requests of a launch that has not ended, in batches of some hundreds. False
// once the order's limit is reached. The sites' counts must be recorded too; they show what is
// missing.
bool recorder_log_requests(struct recorder *recorder, const struct launch *launch,
                           const struct logged_request *requests, size_t count);

// Saves a code object, and gives its id; 0 if it could not be saved.
uint64_t recorder_code(struct recorder *recorder, const void *bytes, size_t size);
// Says that the counts of this launch's kernel leave something out.
void recorder_uncounted(struct recorder *recorder, const struct launch *launch, const char *what);

// While a collector holds results that it has not recorded, a death of the process marks the run as
// partial. Calls must pair up.
void recorder_hold(struct recorder *recorder, bool holding);

// Tells the reader something about the run.
void recorder_remark(struct recorder *recorder, const char *text);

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
