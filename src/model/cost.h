// What one request costs, summed across its lanes on the host.
#ifndef KERNHONE_MODEL_COST_H
#define KERNHONE_MODEL_COST_H

#include <stdint.h>

#include "model/arch.h"
#include "model/rules.h"

// One warp or wave executing one memory instruction.
struct request {
    enum space space;
    enum access access;
    enum operation operation;
    uint32_t bytes;     // per lane, 1 to 32; shared memory takes at most 16
    uint64_t lane_mask; // not empty
    // One for each lane of the wave; only those in the mask are read. For shared memory, offsets in
    // the block's; for local memory, offsets in the thread's own.
    const uint64_t *addresses;
};

// Adding a multiple of 256 to every address does not change the result.
struct cost request_cost(const struct arch *arch, const struct request *request);

// The words that reports and run files use.
const char *space_name(enum space space);
const char *access_name(enum access access);
const char *operation_name(enum operation operation);

// The value that has this name, or -1.
int space_named(const char *name);
int access_named(const char *name);
int operation_named(const char *name);

// What a transaction is called there: "sector", "cache line" or "bank pass", and their plurals.
const char *transaction_name(const struct arch *arch, enum space space, uint64_t count);

// Visits the lanes of a mask in rising order.
// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is a name being declared
#define EACH_LANE(lane, mask)                                                                      \
    for (uint64_t lane, lane##_rest = (mask);                                                      \
         lane##_rest && (lane = (uint64_t)__builtin_ctzll(lane##_rest), true);                     \
         lane##_rest &= lane##_rest - 1)
// NOLINTEND(bugprone-macro-parentheses)

#endif
