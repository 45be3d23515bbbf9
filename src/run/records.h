// The records of a spool: what a collector tells Kernhone. A spool lives only until it has been
// taken into a run file, by the same build on the same machine, so these are plain structs.
//
// Ids are hashes of content. So a kernel or a site has the same id in every process, and a forked
// child may use ids that only its parent has defined.
#ifndef KERNHONE_RUN_RECORDS_H
#define KERNHONE_RUN_RECORDS_H

#include <stddef.h>
#include <stdint.h>

#include "base/hash.h"
#include "model/rules.h"

enum collector {
    COLLECTOR_NVIDIA,
    COLLECTOR_EMULATOR,
    COLLECTOR_PROBES,
    COLLECTOR_EMULATED_PROBES,
    COLLECTOR_CPU,
    COLLECTOR_CUPTI,
    COLLECTOR_COUNT
};

// Each record is a fixed part, then zero-terminated strings, in the order given here.
enum record_type {
    RECORD_KERNEL,       // kernel_record; symbol, name, arch, device
    RECORD_SITE,         // site_record; file, function
    RECORD_TALLY,        // its 64-bit id, then site_counts of site_count_size bytes each
    RECORD_LAUNCH,       // launch_record; the open ranges, one a line
    RECORD_UNPROBED,     // the kernel's id; the reason
    RECORD_UNCOUNTED,    // the kernel's id; what its counts leave out
    RECORD_FAULT,        // nothing; the message
    RECORD_ALLOCATION,   // allocation_record; kind, name
    RECORD_PAGES,        // a tally's id, then page_counts
    RECORD_BLOCK,        // block_record; function, file, opcodes
    RECORD_BLOCK_COUNTS, // a tally's id, then block_counts
    RECORD_PLACEMENTS,   // a tally's id, then placements
    RECORD_LOG,          // log_record, then a chunk of requests
    RECORD_SAMPLES,      // entries, as samples.h has them
    RECORD_TIMING,       // timing_record
    RECORD_COPY,         // copy_record; kind, the open ranges
    RECORD_SPAN,         // span_record; name
    RECORD_COUNTERS,     // launch_key; method; then for each a double and a name
    RECORD_INSTRUCTION,  // instruction_record; function
    RECORD_STALLS,       // launch_key, then for each a stall_record and a reason
    RECORD_EXECUTIONS,   // launch_key, then execution_records
    RECORD_REMARK,       // nothing; the text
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
    uint64_t site; // from recorder_site; a count with 0 is dropped
    uint64_t requests, transactions, ideal;
    struct pattern worst;
};

// In a tally, a count with no pattern ends before the addresses.
static inline size_t site_count_size(const struct site_count *count) {
    return count->worst.lane_mask ? sizeof *count : offsetof(struct site_count, worst.addresses);
}

struct allocation_record {
    uint64_t id, number, base, size; // `number` counts the process's allocations from 0
};

struct page_count {
    uint64_t allocation; // 0 for addresses outside any
    uint64_t page, reads, writes;
};

struct block_record {
    uint64_t id, kernel;
    uint32_t number, first_line, last_line, flops;
};

struct block_count {
    uint64_t block;      // from recorder_block; a count with 0 is dropped
    uint64_t executions; // by a wave with at least one active lane
    uint64_t lanes;      // active lanes, summed over those
    uint64_t cycles;     // that waves spent from entering it to entering the next; 0 if unknown
};

#define UNKNOWN_UNIT UINT32_MAX

// Where a wave ran. On NVIDIA, the die and the engine are 0 and the last is the multiprocessor.
RULE uint32_t unit_number(uint32_t die, uint32_t engine, uint32_t compute_unit) {
    return die << 24 | engine << 16 | compute_unit;
}

struct placement {
    uint64_t unit; // unit_number
    uint64_t thread_blocks, waves;
};

// Names a launch in a way that holds for a second run of the program too.
struct launch_key {
    uint64_t number, kernel, kernel_number;
};

// Times are nanoseconds of CLOCK_REALTIME; 0 if unknown.
struct timing_record {
    uint64_t launch, start, end;
    uint32_t device, stream, graph, registers, shared_bytes, local_bytes;
};

struct copy_record {
    uint64_t start, end, bytes;
    uint32_t device, stream;
};

struct span_record {
    uint64_t thread, start, end;
};

struct instruction_record {
    uint64_t id, kernel, code, offset;
};

static inline uint64_t instruction_id(uint64_t kernel, uint64_t code, const char *function,
                                      uint64_t offset) {
    uint64_t numbers[] = {kernel, code, offset};
    return hash_string(hash_bytes(0, numbers, sizeof numbers), function);
}

struct stall_record {
    uint64_t instruction, samples, cycles;
};

struct execution_record {
    uint64_t instruction, waves, lanes;
};

struct log_record {
    uint64_t launch, count;
};

struct logged_request {
    uint64_t site; // from recorder_site; in a ring, whatever its owner can turn into that
    uint64_t lane_mask;
    uint64_t time; // in nanoseconds on the device's clock; 0 if unknown
    uint32_t block[3];
    uint32_t wave;                 // within its thread block
    uint32_t unit;                 // unit_number, or UNKNOWN_UNIT
    uint64_t addresses[MAX_LANES]; // of the lanes in the mask, as struct request has them
};

#endif
