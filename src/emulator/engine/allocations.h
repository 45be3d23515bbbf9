// The emulated device's memory: where allocations go, and the table of what kernels may touch.
// Nothing here locks.
#ifndef KERNHONE_EMULATOR_ENGINE_ALLOCATIONS_H
#define KERNHONE_EMULATOR_ENGINE_ALLOCATIONS_H

#include "base/array.h"
#include "emulator/engine/engine.h"

struct allocation_entry {
    struct allocation allocation;
    uint64_t freed_at; // in the order of all frees
};

// Sorted by address.
typedef ARRAY(struct allocation_entry) allocation_table;

struct allocations {
    char *start, *next, *end; // the reserved addresses, and where the search for room begins
    allocation_table own, registered;
    uint64_t frees;
    size_t freed_count, largest;
};

// What allocations_add gives starts at a multiple of this power of two.
enum { ALLOCATION_ALIGNMENT_SHIFT = 9 };

// Whether an address is among those that allocations_add hands out.
static inline bool allocations_own(const struct allocations *allocations, uint64_t address) {
    return address >= (uintptr_t)allocations->start && address < (uintptr_t)allocations->end;
}

// Whether the program's own threads may use the memory while a kernel does.
static inline bool allocation_is_open_to_host(const struct allocation *allocation) {
    return allocation->kind == ALLOCATION_MANAGED || allocation->kind == ALLOCATION_PINNED ||
           allocation->kind == ALLOCATION_REGISTERED;
}

bool allocations_open(struct allocations *allocations, struct error *error);
void allocations_close(struct allocations *allocations);

// These do what engine_allocate, engine_register and engine_free promise.
void *allocations_add(struct allocations *allocations, size_t size, enum allocation_kind kind);
bool allocations_register(struct allocations *allocations, void *base, size_t size,
                          enum allocation_kind kind);
bool allocations_remove(struct allocations *allocations, const void *base);

// The allocation, live or lately freed, that holds the address; else NULL. Like the next function's
// result, it is valid until the table changes.
const struct allocation *allocations_find(const struct allocations *allocations, uint64_t address);
// The allocation that an address outside all of them most likely strayed from, or NULL.
const struct allocation *allocations_nearest(const struct allocations *allocations,
                                             uint64_t address);

#endif
