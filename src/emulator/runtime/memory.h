// The program's allocations, and copies and fills of them.
#ifndef KERNHONE_EMULATOR_RUNTIME_MEMORY_H
#define KERNHONE_EMULATOR_RUNTIME_MEMORY_H

#include "emulator/runtime/device.h"

enum { MEMORY_PITCH_ALIGNMENT = 512 };

// What is kept of one allocation that the program asked for.
struct block {
    size_t size;
    enum allocation_kind kind;
    unsigned flags; // the program's, for pinned and registered memory
    size_t graph_users;
    bool unwanted; // freed, as far as the program knows
};

// The device has as much memory as the host.
size_t memory_total(void);
size_t memory_available(void);

// A size of 0 gives NULL.
enum status memory_allocate(void **base, size_t size, enum allocation_kind kind, unsigned flags);
enum status memory_allocate_pitched(void **base, size_t *pitch, size_t width, size_t height,
                                    size_t depth);
// `on_host` says which of the two kinds of free the program called. NULL is accepted.
enum status memory_free(void *base, bool on_host);
enum status memory_register(void *base, size_t size, unsigned flags);
enum status memory_unregister(void *base);
void memory_free_all(void);

// A graph that allocates gets the same address at every launch. So memory that graphs use stays
// until the last lets go, and meanwhile freeing it only marks it as unwanted.
enum status memory_add_graph_user(void *base);
void memory_drop_graph_user(void *base);

// The live allocation that holds `address`, if there is one.
bool memory_find(const void *address, struct allocation *allocation);
// NULL unless an allocation from this file starts at `base`.
struct block *memory_block(const void *base);

// One side of a copy, or the target of a fill.
struct region {
    void *start;
    size_t row_pitch, slice_pitch;
    bool on_device; // as the program claims; otherwise it may be anywhere
};

struct extent {
    size_t width, height, depth; // bytes, rows and slices
};

struct copy {
    struct region to, from;
    struct extent extent;
};

struct fill {
    struct region to;
    struct extent extent;
    uint32_t value;
    uint32_t element_size; // 1, 2 or 4
};

enum status memory_check_copy(const struct copy *copy);
enum status memory_check_fill(const struct fill *fill);
// These two take what has been checked, and need no lock.
void memory_copy(const struct copy *copy);
void memory_fill(const struct fill *fill);

#endif
