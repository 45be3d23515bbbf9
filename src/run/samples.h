// CPU samples on their way into a run file. A RECORD_SAMPLES holds any number of entries. An entry
// refers only to earlier ones, and a later one with the same id replaces it, so whatever part of a
// spool has survived is a profile.
#ifndef KERNHONE_RUN_SAMPLES_H
#define KERNHONE_RUN_SAMPLES_H

#include <fnmatch.h>

#include "base/path.h"
#include "run/run.h"
#include "run/spool.h"

// A place is one address. It has a frame for its function, and one for each call inlined there.
enum sample_entry_type {
    ENTRY_FUNCTION, // id, line; kind, name, object, file
    ENTRY_FRAME,    // place, depth of inlining, function, line; file
    ENTRY_STACK,    // id, the caller's stack or 0, place, samples that end here
    ENTRY_EVENTS,   // place, samples, the events that they stand for; counter
    ENTRY_THREAD,   // id, process id, thread id, samples; name
    ENTRY_COUNTER,  // total; name, why it is not known
    ENTRY_FACT,     // value; name
    ENTRY_NOTE,     // nothing; kind, text
    ENTRY_RANK,     // a thread's id, its process's rank, the count of ranks
};

enum { ENTRY_FIELDS = 4 };

struct sample_entry {
    uint64_t type; // enum sample_entry_type
    uint64_t numbers[ENTRY_FIELDS];
    const char *strings[ENTRY_FIELDS]; // in a record they follow the numbers, NULL as ""
};

// The kinds of function. A stack starts with its thread's name and, unless it is whole, a gap.
#define FUNCTION_USER "user"
#define FUNCTION_KERNEL "kernel"
#define FUNCTION_THREAD "thread"
#define FUNCTION_GAP "gap"

#define GAP_TOO_DEEP "[cut: stack too deep]"
#define GAP_NO_TABLE "[cut: no unwind table]"
#define GAP_GUESSED "[guessed from frame pointers]"
#define GAP_FOLDED "[recursion folded]"
#define GAP_TOO_MANY "[cut: too many stacks]"

// All of the kernel, in a run that spends too little time there to pay for reading its symbols.
#define KERNEL_NAME "[kernel]"

// The runtime libraries that come with the system, which users do not tune.
static inline bool is_system_library(const char *path) {
    return fnmatch("@(lib@(c|m|mvec|pthread|dl|rt|stdc++|c++|c++abi|gcc_s|gomp|omp|iomp5)[.-]*|"
                   "ld-@(linux|musl|2)*|\\[vdso\\])",
                   path_name(path), FNM_EXTMATCH) == 0;
}

enum counter {
    COUNTER_CYCLES,
    COUNTER_INSTRUCTIONS,
    COUNTER_CACHE_MISSES,
    COUNTER_BRANCH_MISSES,
    COUNTER_COUNT
};

static inline const char *counter_name(enum counter counter) {
    return (const char *[]){"cycles", "instructions", "cache_misses", "branch_misses"}[counter];
}

static inline void sample_entry_add(struct text *record, const struct sample_entry *entry) {
    text_add_bytes(record, entry, offsetof(struct sample_entry, strings));
    for (int at = 0; at < ENTRY_FIELDS; at++) {
        if (entry->strings[at]) text_add(record, entry->strings[at]);
        text_add_bytes(record, "", 1);
    }
}

// False if the record holds something else.
bool samples_take(struct run *run, struct spool_record *record);

#endif
