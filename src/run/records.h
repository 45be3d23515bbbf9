// The records of a spool: what a collector tells Kernhone. A spool lives only until it has been
// taken into a run file, by the same build on the same machine, so these are plain structs.
//
// Ids are hashes of content. So a kernel or a site has the same id in every process, and a forked
// child may use ids that only its parent has defined.
#ifndef KERNHONE_RUN_RECORDS_H
#define KERNHONE_RUN_RECORDS_H

#include <stddef.h>
#include <stdint.h>

#include "model/rules.h"

enum collector { COLLECTOR_NVIDIA, COLLECTOR_EMULATOR, COLLECTOR_COUNT };

// Each record is a fixed part, then zero-terminated strings, in the order given here.
enum record_type {
    RECORD_KERNEL,    // kernel_record; symbol, name, arch, device
    RECORD_SITE,      // site_record; file, function
    RECORD_TALLY,     // its 64-bit id, then site_counts of site_count_size bytes each
    RECORD_LAUNCH,    // launch_record; the open ranges, one a line
    RECORD_UNPROBED,  // the kernel's id; the reason
    RECORD_UNCOUNTED, // the kernel's id; what its counts leave out
    RECORD_FAULT,     // nothing; the message
    RECORD_TYPE_COUNT
};

// Written at a kernel's first launch, whether or not that is selected.
struct kernel_record {
    uint64_t id;
    uint32_t collector; // enum collector
    uint32_t unused;
};

struct site_kind {
    uint8_t space;     // enum space
    uint8_t access;    // enum access
    uint8_t operation; // enum operation
    uint8_t bytes;     // per lane; 0 for a bulk copy, whose size varies
};

struct site_record {
    uint64_t id, kernel, code;
    uint32_t line, column, offset;
    struct site_kind kind;
};

struct launch_record {
    uint64_t kernel;
    uint64_t number;        // among all launches of the process, from 0
    uint64_t kernel_number; // among the launches of this kernel, inside --range and not paused
    uint64_t tally;         // its counts; launches that counted the same share them
    uint32_t grid[3], block[3];
};

// The request of a site that wasted the most transactions; advice is drawn from it.
struct pattern {
    uint64_t lane_mask;            // 0 when the site wasted nothing
    uint32_t waste;                // its transactions less its ideal
    uint32_t unused;               // 0
    uint32_t addresses[MAX_LANES]; // the low halves; only those in the mask matter
};

struct site_count {
    uint64_t site; // from recorder_site
    uint64_t requests, transactions, ideal;
    struct pattern worst;
};

// In a tally, a count with no pattern ends before the addresses.
static inline size_t site_count_size(const struct site_count *count) {
    return count->worst.lane_mask ? sizeof *count : offsetof(struct site_count, worst.addresses);
}

#endif
