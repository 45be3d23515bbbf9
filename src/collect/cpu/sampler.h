// The CPU sampler. It runs in Kernhone's process, never in the program's. It needs libdw, so it is
// a library of its own that is loaded on demand and exports one table.
#ifndef KERNHONE_COLLECT_CPU_SAMPLER_H
#define KERNHONE_COLLECT_CPU_SAMPLER_H

#include <stdint.h>

#include "base/text.h"

#define SAMPLER_LIBRARY "libkernhone-cpu.so"
#define SAMPLER_SYMBOL "kernhone_sampler"

// The kernel's records hold at most 64 KiB.
enum { MOST_STACK_BYTES = 65528 };

struct sampling {
    uint64_t frequency;   // samples for each second of a thread's CPU time
    uint64_t stack_bytes; // how much of the stack each sample copies; 0 for what there is room for
};

struct sampler;

struct sampler_library {
    // Samples the programs that this thread starts from now on, from their exec and with all their
    // threads and children, into a new file in the spool.
    struct sampler *(*start)(const struct sampling *sampling, const char *spool_folder,
                             struct error *error);
    // Writes what is left, and frees the sampler. Failures are in the spool.
    void (*finish)(struct sampler *sampler);
    // Whether sampling is allowed here. If so, `found` says what can be seen.
    bool (*check)(const struct sampling *sampling, struct text *found, struct error *error);
};

#endif
