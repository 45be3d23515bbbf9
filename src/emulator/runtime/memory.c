#include "emulator/runtime/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"

static struct map blocks; // by base
static size_t bytes_in_use;

size_t memory_total(void) {
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

size_t memory_available(void) {
    return memory_total() - bytes_in_use;
}

struct block *memory_block(const void *base) {
    return map_get(&blocks, (uintptr_t)base);
}

bool memory_find(const void *address, struct allocation *allocation) {
    return engine_find_allocation(device_engine(), address, allocation) && !allocation->freed;
}

static size_t device_bytes(const struct block *block) {
    return block->kind == ALLOCATION_DEVICE ? block->size : 0;
}

static enum status remember(void *base, struct block block) {
    struct block *kept = malloc(sizeof *kept);
    if (!kept || !map_put(&blocks, (uintptr_t)base, kept)) {
        free(kept);
        engine_free(device_engine(), base);
        return STATUS_OUT_OF_MEMORY;
    }
    *kept = block;
    bytes_in_use += device_bytes(kept);
    return STATUS_SUCCESS;
}

static void forget(void *base) {
    struct block *block = map_remove(&blocks, (uintptr_t)base);
    bytes_in_use -= device_bytes(block);
    engine_free(device_engine(), base);
    free(block);
}

enum status memory_allocate(void **base, size_t size, enum allocation_kind kind, unsigned flags) {
    TRY(GIVE(base, NULL));
    if (size == 0) return STATUS_SUCCESS;
    void *start = size <= memory_available() ? engine_allocate(device_engine(), size, kind) : NULL;
    if (!start) return STATUS_OUT_OF_MEMORY;
    TRY(remember(start, (struct block){.size = size, .kind = kind, .flags = flags}));
    *base = start;
    return STATUS_SUCCESS;
}

enum status memory_allocate_pitched(void **base, size_t *pitch, size_t width, size_t height,
                                    size_t depth) {
    size_t size;
    TRY(GIVE(pitch, (width + MEMORY_PITCH_ALIGNMENT - 1) & -(size_t)MEMORY_PITCH_ALIGNMENT));
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &size) ||
        __builtin_mul_overflow(size, depth, &size))
        size = SIZE_MAX;
    return memory_allocate(base, size, ALLOCATION_DEVICE, 0);
}

enum status memory_free(void *base, bool on_host) {
    if (!base) return STATUS_SUCCESS;
    struct block *block = memory_block(base);
    if (!block || block->unwanted || block->kind == ALLOCATION_REGISTERED)
        return STATUS_INVALID_VALUE;
    // HIP's two functions each take the other's memory.
    if (device_vendor == VENDOR_NVIDIA && on_host != (block->kind == ALLOCATION_PINNED))
        return STATUS_INVALID_VALUE;
    block->unwanted = true;
    if (!block->graph_users) forget(base);
    return STATUS_SUCCESS;
}

enum status memory_register(void *base, size_t size, unsigned flags) {
    TRY(VALID(base && size));
    TRY(REQUIRE(engine_register(device_engine(), base, size, ALLOCATION_REGISTERED),
                STATUS_ALREADY_REGISTERED));
    return remember(base,
                    (struct block){.size = size, .kind = ALLOCATION_REGISTERED, .flags = flags});
}

enum status memory_unregister(void *base) {
    TRY(VALID(base));
    const struct block *block = memory_block(base);
    if (!block || block->kind != ALLOCATION_REGISTERED) return STATUS_NOT_REGISTERED;
    forget(base);
    return STATUS_SUCCESS;
}

void memory_free_all(void) {
    MAP_EACH (entry, &blocks) {
        engine_free(device_engine(), (void *)(uintptr_t)entry->key);
        free(entry->value);
    }
    map_free(&blocks);
    bytes_in_use = 0;
}

enum status memory_add_graph_user(void *base) {
    struct block *block = memory_block(base);
    if (block) block->graph_users++;
    return VALID(block);
}

void memory_drop_graph_user(void *base) {
    struct block *block = memory_block(base);
    if (!block || !block->graph_users) return;
    block->graph_users--;
    if (!block->graph_users && block->unwanted) forget(base);
}

static bool is_empty(struct extent extent) {
    return !extent.width || !extent.height || !extent.depth;
}

// From the region's first byte to its last; SIZE_MAX if that overflows.
static size_t span(const struct region *region, struct extent extent) {
    size_t rows, slices, sum;
    if (__builtin_mul_overflow(extent.height - 1, region->row_pitch, &rows) ||
        __builtin_mul_overflow(extent.depth - 1, region->slice_pitch, &slices) ||
        __builtin_add_overflow(rows, slices, &sum) ||
        __builtin_add_overflow(sum, extent.width, &sum))
        return SIZE_MAX;
    return sum;
}

static enum status check_region(const struct region *region, struct extent extent) {
    TRY(VALID(region->start));
    struct allocation found;
    if (!engine_find_allocation(device_engine(), region->start, &found))
        return VALID(!region->on_device);
    // What the program registered stays its own memory, before, after and around that part.
    if (found.kind == ALLOCATION_REGISTERED && !region->on_device) return STATUS_SUCCESS;
    size_t offset = (uintptr_t)region->start - (uintptr_t)found.base;
    return VALID(!found.freed && offset < found.size &&
                 span(region, extent) <= found.size - offset);
}

enum status memory_check_copy(const struct copy *copy) {
    struct extent extent = copy->extent;
    if (is_empty(extent)) return STATUS_SUCCESS;
    if (extent.width > copy->to.row_pitch || extent.width > copy->from.row_pitch)
        return STATUS_INVALID_PITCH;
    return THEN(check_region(&copy->to, extent), check_region(&copy->from, extent));
}

enum status memory_check_fill(const struct fill *fill) {
    uint32_t size = fill->element_size;
    TRY(VALID(size == 1 || size == 2 || size == 4));
    if (is_empty(fill->extent)) return STATUS_SUCCESS;
    TRY(VALID((uintptr_t)fill->to.start % size == 0));
    TRY(VALID(fill->extent.height == 1 || fill->extent.width <= fill->to.row_pitch));
    return check_region(&fill->to, fill->extent);
}

static char *row_at(const struct region *region, size_t row, size_t slice) {
    return (char *)region->start + slice * region->slice_pitch + row * region->row_pitch;
}

void memory_copy(const struct copy *copy) {
    for (size_t slice = 0; slice < copy->extent.depth && !is_empty(copy->extent); slice++)
        for (size_t row = 0; row < copy->extent.height; row++)
            memmove(row_at(&copy->to, row, slice), row_at(&copy->from, row, slice),
                    copy->extent.width);
}

static void fill_row(char *row, const struct fill *fill) {
    size_t width = fill->extent.width;
    if (fill->element_size == 1) {
        memset(row, (int)fill->value, width);
        return;
    }
    memcpy(row, &fill->value, fill->element_size);
    for (size_t done = fill->element_size; done < width; done *= 2)
        memcpy(row + done, row, done < width - done ? done : width - done);
}

void memory_fill(const struct fill *fill) {
    for (size_t slice = 0; slice < fill->extent.depth && !is_empty(fill->extent); slice++)
        for (size_t row = 0; row < fill->extent.height; row++)
            fill_row(row_at(&fill->to, row, slice), fill);
}
