// One module to optimise, and what came of it.
#ifndef KERNHONE_LEARN_PHASES_JOB_H
#define KERNHONE_LEARN_PHASES_JOB_H

#include <llvm-c/TargetMachine.h>

#include "learn/phases/object.h"
#include "learn/phases/plan.h"
#include "learn/phases/traits.h"

// The outliners' time grows faster than the module, so by default a huge one gets fewer candidates.
enum { DEFAULT_BUDGET = 15, DEFAULT_HUGE_BUDGET = 8, HUGE_BYTES = 200000 };

enum product { PRODUCT_OBJECT, PRODUCT_ASSEMBLY, PRODUCT_BITCODE, PRODUCT_IR };

// The caller owns all of it. "Plain" is what the host compiler makes with no help.
struct job {
    const struct action_table *table;
    enum goal goal;
    unsigned budget;      // candidates, besides the plain one
    unsigned huge_budget; // in its place, if the plain result is huge
    const char *runner;   // the policy's, or "random:SEED"

    LLVMTargetMachineRef machine;
    enum family family;
    enum product measured; // an object, unless the target has only assembly
    const char *level;     // of the default pipeline, such as "Oz"
    struct traits traits;
    bool discards_names;
    bool ends_as_ir; // which cannot carry options for the code generator

    // Bitcode before and after the host's pipeline. One of them may be empty: without `source` that
    // pipeline cannot be run again, and without `plain` it is LLVM's default one.
    struct text source, plain;
    struct text plain_code; // empty if the host has not made it
    double plain_cycles;    // of `plain_code`
    bool uses_cache;        // only if the table follows from the rest
    uint64_t host;          // a hash of the host's settings, for the cache
};

struct measure {
    struct footprint footprint;
    double cycles; // 0 if the goal is size
};

struct trial {
    struct measure measure;
    uint8_t action;
    bool kept;
    char fault[62]; // why there is no measure; empty if there is one
};

struct outcome {
    struct plan plan; // empty if the plain result is the best
    struct measure plain, best;
    ARRAY(struct trial) trials;
    struct text code; // the best, as `measured`
    bool was_cached;
};

#endif
