// What AMD's profilers recorded, in memory and in one shape, whichever files it came from. Readers
// add to it, and readings_write then writes the run.
//
// Running out of memory sets `failed`; functions that give a pointer then give NULL. A count that
// is not known is UNKNOWN.
#ifndef KERNHONE_RUN_IMPORT_READINGS_H
#define KERNHONE_RUN_IMPORT_READINGS_H

#include "base/arena.h"
#include "base/map.h"
#include "run/import/import.h"
#include "run/import/table.h"

struct period {
    uint64_t start, end; // nanoseconds; both 0 if unknown
};

struct agent {
    uint64_t id; // as the dispatches of the same files name it
    uint64_t number;
    const char *arch, *product;
    double multiprocessors, dies, clock_megahertz, most_waves, gigabytes_per_second; // NAN, or 0
};

// All that one file says of a dispatch.
struct dispatch_facts {
    uint64_t id, agent, stream, correlation;
    const char *name;           // mangled or not; NULL if unknown
    uint64_t grid[3], block[3]; // both in threads; y and z are UNKNOWN where x is the whole size
    uint64_t registers, shared_bytes, scratch_bytes;
    struct period period;
};

#define NO_DISPATCH_FACTS                                                                          \
    ((struct dispatch_facts){UNKNOWN,                                                              \
                             UNKNOWN,                                                              \
                             UNKNOWN,                                                              \
                             UNKNOWN,                                                              \
                             NULL,                                                                 \
                             {UNKNOWN, UNKNOWN, UNKNOWN},                                          \
                             {UNKNOWN, UNKNOWN, UNKNOWN},                                          \
                             UNKNOWN,                                                              \
                             UNKNOWN,                                                              \
                             UNKNOWN,                                                              \
                             {0, 0}})

struct reading {
    const char *name;
    double value;
    size_t file; // that gave it
    struct reading *next;
};

struct dispatch {
    struct dispatch_facts facts; // with the period that a trace gave
    struct period counted;       // the period that came with its counters
    const char *symbol;          // NULL unless the name came mangled
    const char *ranges;          // the markers around its launch, one a line
    struct reading *counters;
    bool is_sampled;
    uint64_t kernel, number, kernel_number; // in the run
};

struct copy {
    struct period period;
    uint64_t agent, stream, correlation, bytes;
    const char *kind, *ranges;
};

struct span {
    struct period period;
    uint64_t thread;
    const char *name;
};

// A call of the runtime, by which a dispatch or a copy is placed among the markers.
struct call {
    uint64_t thread, time;
};

struct instruction {
    const char *text;
    const char *place; // as ROCm's disassembler comments it
    uint64_t code, offset;
};

// What was seen at one instruction in one dispatch, for one reason.
struct sighting {
    struct dispatch *dispatch; // NULL until `dispatch_id` has been looked up
    uint64_t dispatch_id, time;
    struct instruction instruction;
    const char *reason; // NULL for the instruction's executions
    uint64_t samples, cycles, waves;
};

struct process {
    const char *key; // its files' folder and the start of their names
    uint64_t pass;   // among runs of one program, each with other counters; 0 if there was only one
    uint64_t process_id;
    ARRAY(struct agent) agents;
    ARRAY(struct dispatch *) dispatches;
    ARRAY(struct copy) copies;
    ARRAY(struct span) spans;
    ARRAY(struct sighting *) sightings;
    struct map dispatches_by_id, calls, sightings_by_key, readings_by_key;
};

struct readings {
    struct arena arena;
    struct map strings;
    ARRAY(struct process *) processes;
    ARRAY(const char *) remarks, losses;
    const char *program;
    size_t file;       // counts the files that have been opened
    size_t taken;      // counts what files have said, but of their GPUs
    unsigned holds;    // a bit for each import_subject that there is something for
    bool is_repeated;  // the counters come from several passes
    bool has_timeline; // there are copies or markers, which only a trace shows
    bool failed;
};

// A copy that lives as long as the readings. NULL for NULL and "".
const char *readings_keep(struct readings *readings, const char *string);
void readings_remark(struct readings *readings, const char *format, ...) PRINTF_LIKE(2);
// Says why launches may be missing.
void readings_loss(struct readings *readings, const char *format, ...) PRINTF_LIKE(2);

struct process *readings_process(struct readings *readings, const char *key, uint64_t pass);

// These copy the strings that they are given.

// Merges with what other files said of it. The period is that of a trace, or of the counters.
struct dispatch *readings_dispatch(struct readings *readings, struct process *process,
                                   const struct dispatch_facts *facts, bool is_counted);
// Values from one file are summed, as they are a counter's instances; the first file's stand.
void readings_counter(struct readings *readings, struct process *process, struct dispatch *dispatch,
                      const char *name, double value);
void readings_agent(struct readings *readings, struct process *process, struct agent agent);
// The kind is ROCm's, such as MEMORY_COPY_HOST_TO_DEVICE.
void readings_copy(struct readings *readings, struct process *process, struct copy copy);
void readings_span(struct readings *readings, struct process *process, struct span span);
void readings_call(struct readings *readings, struct process *process, uint64_t correlation,
                   struct call call);

// A PC sample. `stall` is ROCm's name of the reason, or NULL if the sampler gives none.
void readings_sample(struct readings *readings, struct process *process, uint64_t dispatch_id,
                     uint64_t time, struct instruction instruction, bool issued, const char *stall);

// A row of a decoded thread trace, which starts a kernel if its text is "; SYMBOL". `kernel`
// carries that from row to row, and starts with only the dispatch's id.
struct traced_row {
    struct instruction instruction;
    uint64_t hits, latency, stall, idle;
};
void readings_traced_row(struct readings *readings, struct process *process,
                         struct dispatch_facts *kernel, struct traced_row row);

// Unknown if either end is, or if they are out of order.
struct period period_between(uint64_t start, uint64_t end);
// ROCm's grids count threads. 0 if unknown.
uint64_t dispatch_blocks(const struct dispatch_facts *facts, int axis);

void readings_free(struct readings *readings);

// Joins what the files said apart: samples to dispatches, markers to launches, later passes to the
// first. It numbers the dispatches, having dropped those outside `range` unless that is NULL.
void readings_join(struct readings *readings, const char *range);

// Failures are left in the run.
void readings_write(struct readings *readings, const struct import_options *options,
                    enum import_subject subject, struct run *run);

#endif
