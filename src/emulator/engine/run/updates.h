// Finds blocks that update one place with a plain load and store. A GPU would lose some of their
// updates, but here blocks seldom overlap. It remembers only recent stores, so it may miss a race.
#ifndef KERNHONE_EMULATOR_ENGINE_RUN_UPDATES_H
#define KERNHONE_EMULATOR_ENGINE_RUN_UPDATES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { UPDATE_SLOT_BITS = 16 };

// Zeroed for each launch.
struct updates {
    _Atomic uint64_t slots[1 << UPDATE_SLOT_BITS];
    _Atomic uint64_t racing;  // an address that a block loaded after another's store, and stored
    atomic_bool synchronises; // a thread polled memory, so the blocks may have taken turns
};

// A slot has the rest of its address's hash, the block's number, and whether that block has loaded
// what another stored.
static inline void updates_note(struct updates *updates, uint64_t address, uint64_t block,
                                bool stores) {
    enum { BLOCK_BITS = 23, OWNER_BITS = BLOCK_BITS + 1 };
    uint64_t hash = address * 0x9e3779b97f4a7c15u;
    _Atomic uint64_t *slot = &updates->slots[hash >> (64 - UPDATE_SLOT_BITS)];
    uint64_t own = hash >> (OWNER_BITS - UPDATE_SLOT_BITS) << OWNER_BITS |
                   (block & ((1 << BLOCK_BITS) - 1)) << 1;
    uint64_t old = atomic_load_explicit(slot, memory_order_relaxed);
    if (stores && old == (own | 1)) updates->racing = address;
    if (stores || (old >> OWNER_BITS == own >> OWNER_BITS && old >> 1 != own >> 1))
        atomic_store_explicit(slot, own | !stores, memory_order_relaxed);
}

static inline uint64_t updates_lost(const struct updates *updates) {
    return updates->synchronises ? 0 : updates->racing;
}

#endif
