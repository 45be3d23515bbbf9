// One large range of addresses is reserved, and handed out from low to high with gaps between. So
// a stray access lands in a gap or in freed memory, and not in a neighbour. Freed pages go back to
// the system at once; the search for room starts again from the bottom only at the very end.
#include "emulator/engine/allocations.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define PREFERRED_START ((void *)0x200000000000)
#define LARGEST_RESERVATION ((size_t)1 << 42)
#define SMALLEST_RESERVATION ((size_t)1 << 26)

enum {
    ALIGNMENT = 1 << ALLOCATION_ALIGNMENT_SHIFT,
    LARGEST_GAP = 1 << 28,
    REMEMBERED_FREES = 4096,
    NEAR_BYTES = 1 << 30,
    HUGE_PAGE_BYTES = 2 << 20,
};

static void *map_zeros(void *address, size_t size, int flags) {
    return mmap(address, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

bool allocations_open(struct allocations *allocations, struct error *error) {
    *allocations = (struct allocations){0};
    for (size_t size = LARGEST_RESERVATION; size >= SMALLEST_RESERVATION; size /= 2) {
        char *start = map_zeros(PREFERRED_START, size, 0);
        if (start == MAP_FAILED) continue;
        allocations->start = allocations->next = start;
        allocations->end = start + size;
        struct sysinfo machine;
        allocations->largest =
            sysinfo(&machine) ? size : (machine.totalram + machine.totalswap) * machine.mem_unit;
        return true;
    }
    return FAIL_ERRNO(error, "cannot reserve addresses for the emulated device's memory");
}

void allocations_close(struct allocations *allocations) {
    if (allocations->start)
        munmap(allocations->start, (size_t)(allocations->end - allocations->start));
    ARRAY_FREE(&allocations->own);
    ARRAY_FREE(&allocations->registered);
}

static char *round_up(const char *address, size_t unit) {
    return (char *)(((uintptr_t)address + unit - 1) & ~(unit - 1));
}

static char *end_of(const struct allocation_entry *entry) {
    return (char *)entry->allocation.base + entry->allocation.size;
}

// How many entries start at or below the address.
static size_t rank(const allocation_table *table, uint64_t address) {
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)table->items[middle].allocation.base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct allocation_entry *find_in(const allocation_table *table, uint64_t address) {
    size_t at = rank(table, address);
    if (!at) return NULL;
    struct allocation_entry *entry = &table->items[at - 1];
    uint64_t offset = address - (uintptr_t)entry->allocation.base;
    return offset < entry->allocation.size || offset == 0 ? entry : NULL;
}

static bool insert(allocation_table *table, struct allocation allocation) {
    if (!ARRAY_RESERVE(table, 1)) return false;
    size_t at = rank(table, (uintptr_t)allocation.base);
    memmove(table->items + at + 1, table->items + at, (table->count++ - at) * sizeof *table->items);
    table->items[at] = (struct allocation_entry){allocation, 0};
    return true;
}

// Gives the whole pages of a range back to the system, with their page tables.
static void release_pages(const char *start, const char *end) {
    size_t page = (size_t)getpagesize();
    char *first = round_up(start, page), *last = round_up(end - page + 1, page);
    if (first < last && map_zeros(first, (size_t)(last - first), MAP_FIXED) == MAP_FAILED)
        memset(first, 0, (size_t)(last - first));
}

static void forget_frees(struct allocations *allocations, uint64_t remembered) {
    allocation_table *table = &allocations->own;
    size_t kept = 0;
    bool dropped = false;
    const char *previous_end = allocations->start;
    ARRAY_EACH (entry, table) {
        if (entry->allocation.freed && allocations->frees - entry->freed_at >= remembered) {
            allocations->freed_count--;
            dropped = true;
            continue;
        }
        if (dropped) release_pages(previous_end, entry->allocation.base);
        dropped = false;
        previous_end = end_of(entry);
        table->items[kept++] = *entry;
    }
    if (dropped) release_pages(previous_end, allocations->end);
    table->count = kept;
}

static char *find_room(const struct allocations *allocations, size_t size, size_t gap) {
    const allocation_table *table = &allocations->own;
    char *base = round_up(allocations->next + gap, ALIGNMENT);
    size_t at = rank(table, (uintptr_t)allocations->next);
    for (at -= at > 0; at < table->count; at++) {
        if (base + size + gap <= (char *)table->items[at].allocation.base) break;
        char *after = round_up(end_of(&table->items[at]) + gap, ALIGNMENT);
        if (after > base) base = after;
    }
    return base + size + gap <= allocations->end ? base : NULL;
}

void *allocations_add(struct allocations *allocations, size_t size, enum allocation_kind kind) {
    if (size > allocations->largest) return NULL;
    size_t gap = size < ALIGNMENT ? ALIGNMENT : size < LARGEST_GAP ? size : LARGEST_GAP;
    char *base = find_room(allocations, size, gap);
    if (!base) {
        forget_frees(allocations, 0);
        allocations->next = allocations->start;
        if (!(base = find_room(allocations, size, gap = ALIGNMENT))) return NULL;
    }
    if (!insert(&allocations->own, (struct allocation){base, size, kind, false})) return NULL;
    allocations->next = base + size + gap;

    // Only the pages at the two ends can have been shared with something older.
    size_t edge = size < (size_t)getpagesize() ? size : (size_t)getpagesize();
    memset(base, 0, edge);
    memset(base + size - edge, 0, edge);
    if (size >= 2 * (size_t)HUGE_PAGE_BYTES) {
        char *first = round_up(base, HUGE_PAGE_BYTES);
        madvise(first, (size_t)(base + size - first) & -(size_t)HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    }
    return base;
}

bool allocations_register(struct allocations *allocations, void *base, size_t size,
                          enum allocation_kind kind) {
    uintptr_t start = (uintptr_t)base, end = start + size;
    if (end <= start) return false;
    if (start < (uintptr_t)allocations->end && end > (uintptr_t)allocations->start) return false;
    size_t below = rank(&allocations->registered, end - 1);
    if (below && (uintptr_t)end_of(&allocations->registered.items[below - 1]) > start) return false;
    return insert(&allocations->registered, (struct allocation){base, size, kind, false});
}

bool allocations_remove(struct allocations *allocations, const void *base) {
    allocation_table *table = &allocations->registered;
    struct allocation_entry *entry = find_in(table, (uintptr_t)base);
    if (entry && entry->allocation.base == base) {
        size_t after = (size_t)(table->items + --table->count - entry);
        memmove(entry, entry + 1, after * sizeof *entry);
        return true;
    }
    entry = find_in(&allocations->own, (uintptr_t)base);
    if (!entry || entry->allocation.base != base || entry->allocation.freed) return false;
    entry->allocation.freed = true;
    entry->freed_at = ++allocations->frees;
    release_pages(base, end_of(entry));
    if (++allocations->freed_count >= 2 * (size_t)REMEMBERED_FREES + allocations->own.count / 2)
        forget_frees(allocations, REMEMBERED_FREES);
    return true;
}

const struct allocation *allocations_find(const struct allocations *allocations, uint64_t address) {
    const struct allocation_entry *entry = find_in(&allocations->own, address);
    if (!entry) entry = find_in(&allocations->registered, address);
    return entry ? &entry->allocation : NULL;
}

const struct allocation *allocations_nearest(const struct allocations *allocations,
                                             uint64_t address) {
    const struct allocation *nearest = NULL;
    uint64_t least = NEAR_BYTES;
    const allocation_table *tables[] = {&allocations->own, &allocations->registered};
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        ARRAY_EACH (entry, tables[table]) {
            uintptr_t base = (uintptr_t)entry->allocation.base, end = (uintptr_t)end_of(entry);
            uint64_t distance = address < base ? base - address : address < end ? 0 : address - end;
            if (distance >= least) continue;
            least = distance;
            nearest = &entry->allocation;
        }
    }
    return nearest;
}
