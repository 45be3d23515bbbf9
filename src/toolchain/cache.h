// Keeps built programs until something that they were built from changes. Any number of processes
// may use one cache at once.
#ifndef KERNHONE_TOOLCHAIN_CACHE_H
#define KERNHONE_TOOLCHAIN_CACHE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/arena.h"
#include "base/error.h"
#include "toolchain/words.h"

// One build's place in the cache. The caller fills in all but the last two fields.
struct cache_slot {
    struct arena *arena;
    const char *folder; // the cache's
    uint64_t recipe;    // a hash of the compiler, its flags and all else but the files' contents
    const char *name;   // the program's
    struct words search_folders; // where a new header could hide one that was used
    uint64_t size_limit;         // of the whole cache, in bytes

    const char *workplace;
    struct timespec started;
};

// The program, if it has been built from these files as they are now; else NULL.
const char *cache_find(const struct cache_slot *slot);

// Gives the path at which to build the program. One of the next two functions must follow.
const char *cache_begin(struct cache_slot *slot, struct error *error);
// Takes in the program, which was built from `files`, and gives its new path. Then it removes the
// entries that were used least lately, down to the size limit, but none used in the last hour.
const char *cache_commit(struct cache_slot *slot, const struct words *files, struct error *error);
void cache_abandon(struct cache_slot *slot);

#endif
