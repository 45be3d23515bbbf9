// The named ranges that are open in this process. The recorder holds its lock around these calls.
#ifndef KERNHONE_COLLECT_RANGES_H
#define KERNHONE_COLLECT_RANGES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct open_range {
    uint64_t id;
    uint64_t thread; // that pushed it; 0 for a started range
    uint64_t start;  // as ranges_now gives it
    char *name;
};

struct ranges {
    ARRAY(struct open_range) open; // oldest first
    uint64_t last_id;
};

// Nanoseconds of CLOCK_REALTIME, which is what GPUs' times are given in.
uint64_t ranges_now(void);

// A range that is closed is moved to `*closed`, and the caller frees its name.
int ranges_push(struct ranges *ranges, const char *name);
int ranges_pop(struct ranges *ranges, struct open_range *closed);
uint64_t ranges_start(struct ranges *ranges, const char *name);
void ranges_end(struct ranges *ranges, uint64_t id, struct open_range *closed);

// Whether a range of this name is open, on any thread. Frameworks launch on worker threads what the
// user's thread has asked for inside a range: PyTorch's backward pass is one case.
bool ranges_contain(const struct ranges *ranges, const char *name);

// The calling thread's ranges and the started ones, one a line, to be freed. NULL for none.
char *ranges_describe(const struct ranges *ranges);

#endif
