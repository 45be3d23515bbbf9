#include "emulator/engine/run/memory.h"

#include <string.h>

#include "emulator/engine/run/worker.h"

// A stretch of generic addresses that a kernel may use.
struct range {
    uint64_t start, size, to_host;
    enum space space;
    bool read_only, is_open_to_host;
};

static struct range shared_range(const struct grid *grid, uint32_t offset) {
    const struct kernel *kernel = grid->kernel;
    size_t region = offset / SHARED_REGION_BYTES, reserved = grid->program->reserved_shared_bytes;
    struct range range = {.start = SHARED_WINDOW + shared_region_start(region),
                          .space = SPACE_SHARED};
    if (region == DYNAMIC_SHARED_REGION) {
        range.size = grid->launch->dynamic_shared_bytes;
        range.to_host = kernel->padded_shared_bytes + reserved - range.start;
    } else if (region == RESERVED_SHARED_REGION) {
        range.size = reserved;
        range.to_host = kernel->padded_shared_bytes - range.start;
    } else if (region - FIRST_STATIC_REGION < kernel->shared_arrays.count) {
        struct shared_array *array = &kernel->shared_arrays.items[region - FIRST_STATIC_REGION];
        range.size = array->size;
        range.to_host = array->offset - range.start;
    }
    return range;
}

// The range that the address belongs to, which need not hold it; an empty one if there is none.
static struct range range_around(const struct warp *warp, uint64_t address) {
    const struct grid *grid = warp->worker->grid;
    if (address - SHARED_WINDOW < WINDOW_BYTES) return shared_range(grid, (uint32_t)address);
    if (address - LOCAL_WINDOW < WINDOW_BYTES)
        return (struct range){.start = LOCAL_WINDOW + LOCAL_START,
                              .size = warp->frame->local_end - LOCAL_START,
                              .space = SPACE_LOCAL};
    const struct allocation *found = allocations_find(&grid->engine->allocations, address);
    if (!found || found->freed) return (struct range){0};
    return (struct range){.start = (uintptr_t)found->base,
                          .size = found->size,
                          .read_only = found->kind == ALLOCATION_CONSTANT,
                          .is_open_to_host = allocation_is_open_to_host(found)};
}

static bool allows(struct range range, enum access access, uint64_t address, size_t bytes) {
    return bytes <= range.size && address - range.start <= range.size - bytes &&
           (access == ACCESS_LOAD || !range.read_only);
}

static const struct access_site *site_at(const struct warp *warp, uint32_t site) {
    return &warp->worker->grid->program->sites[site];
}

static bool is_counted(const struct warp *warp, uint32_t site) {
    return warp->block->is_counted && site_at(warp, site)->is_request;
}

static bool is_observed(const struct warp *warp, uint32_t site, enum space space) {
    const struct grid *grid = warp->worker->grid;
    return (is_counted(warp, site) || grid->launch->footprint) &&
           recording_observes(grid, site, space);
}

static struct tally *tally_of(const struct warp *warp, uint32_t site, enum space space) {
    bool counts = warp->worker->grid->recording.counts_sites && is_counted(warp, site);
    return counts ? &warp->worker->tallies[site * SPACE_COUNT + space] : NULL;
}

// Such an access is how a kernel and the program's threads talk, so the CPU must keep its order.
static bool is_ordered(const struct access_site *site, struct range range) {
    return site->synchronises && range.is_open_to_host;
}

bool site_aim(struct warp *warp, uint32_t index, uint64_t address) {
    const struct access_site *site = site_at(warp, index);
    struct range range = range_around(warp, address);
    if (!allows(range, site->access, address, site->extent) || warp->worker->watches_writes ||
        is_ordered(site, range))
        return false;
    struct site_state *state = &warp->sites[index];
    state->start = range.start;
    state->room = range.size - site->extent + 1;
    state->to_host = range.to_host;
    state->space = (uint8_t)range.space;
    state->is_open_to_host = range.is_open_to_host;
    state->kind = request_kind(site, range.space);
    state->tally = tally_of(warp, index, range.space);
    state->observed = is_observed(warp, index, range.space);
    state->is_plain = !state->observed && range.space != SPACE_LOCAL;
    return true;
}

void sites_forget(struct worker *worker) {
    for (size_t index = 0; index < worker->grid->program->site_count; index++)
        worker->sites[false][index].room = worker->sites[true][index].room = 0;
}

// Counting -----------------------------------------------------------------------------------

// The cost model takes offsets for shared and private memory, not generic addresses.
static uint64_t model_address(enum space space, uint64_t address) {
    if (space == SPACE_GLOBAL) return address;
    return space == SPACE_LOCAL ? (uint32_t)address - LOCAL_START : (uint32_t)address;
}

static struct cost cost_of(const struct warp *warp, uint32_t index, enum space space,
                           uint64_t lanes, const uint64_t *addresses) {
    const struct access_site *site = site_at(warp, index);
    struct request request = {.space = space,
                              .access = site->access,
                              .operation = site->operation,
                              .bytes = site->bytes,
                              .lane_mask = lanes,
                              .addresses = addresses};
    return request_cost(warp->worker->grid->engine->arch, &request);
}

// A worker takes its blocks in rising order and keeps the first of equally bad requests.
static void keep_as_worst(struct warp *warp, struct tally *tally, uint64_t lanes,
                          const uint64_t *addresses, uint32_t waste) {
    if (!tally->worst && !(tally->worst = ARENA_NEW(&warp->worker->arena, struct pattern, 1)))
        return;
    tally->worst_waste = waste;
    tally->worst_block = warp->block->number;
    *tally->worst = (struct pattern){.lane_mask = lanes, .waste = waste};
    EACH_LANE (lane, lanes) tally->worst->addresses[lane] = (uint32_t)addresses[lane];
}

static void spell_out(const struct warp *warp, const struct site_state *state, uint64_t first,
                      uint64_t *addresses) {
    first = model_address(state->space, first);
    for (unsigned lane = 0; lane < warp->lanes; lane++)
        addresses[lane] = first + (uint64_t)state->shape->distances[lane];
}

struct short_cost shape_cost(const struct warp *warp, uint32_t site, uint64_t first) {
    const struct site_state *state = &warp->sites[site];
    uint64_t addresses[MAX_LANES];
    spell_out(warp, state, first, addresses);
    struct cost cost = cost_of(warp, site, state->space, state->shape->mask, addresses);
    state->shape->known_costs |= (uint16_t)(1u << first % COST_PERIOD / COSTS_IN_A_GROUP);
    return state->shape->costs[first % COST_PERIOD] =
               (struct short_cost){(uint16_t)cost.transactions, (uint16_t)cost.ideal};
}

void shape_keep_as_worst(struct warp *warp, const struct site_state *state, uint64_t first,
                         uint32_t waste) {
    uint64_t addresses[MAX_LANES] = {0};
    spell_out(warp, state, first, addresses);
    keep_as_worst(warp, state->tally, state->shape->mask, addresses, waste);
}

void shape_observe(struct warp *warp, uint32_t site, uint64_t first) {
    const struct site_state *state = &warp->sites[site];
    uint64_t addresses[MAX_LANES];
    spell_out(warp, state, first, addresses);
    recording_observe(warp, site, state->space, state->shape->mask, addresses);
}

static void count(struct warp *warp, uint32_t site, enum space space, uint64_t lanes,
                  const uint64_t *addresses) {
    struct tally *tally = tally_of(warp, site, space);
    if (lanes && is_observed(warp, site, space))
        recording_observe(warp, site, space, lanes, addresses);
    if (!lanes || !tally) return;
    struct cost cost = cost_of(warp, site, space, lanes, addresses);
    tally->requests++;
    tally->transactions += cost.transactions;
    tally->ideal += cost.ideal;
    if (cost.transactions > cost.ideal + tally->worst_waste)
        keep_as_worst(warp, tally, lanes, addresses, cost.transactions - cost.ideal);
}

// Lane by lane -------------------------------------------------------------------------------

static char *host_byte(const struct warp *warp, unsigned lane, struct range range,
                       uint64_t address) {
    if (range.space == SPACE_LOCAL) return local_byte(warp, warp->lanes, lane, (uint32_t)address);
    return (char *)(address + range.to_host +
                    (range.space == SPACE_SHARED ? (uintptr_t)warp->shared : 0));
}

static void copy_in(const struct warp *warp, unsigned lane, struct range range, uint64_t address,
                    char *bytes, size_t size) {
    size_t run = range.space == SPACE_LOCAL ? 1 : size;
    for (size_t at = 0; at < size; at += run)
        memcpy(bytes + at, host_byte(warp, lane, range, address + at), run);
}

static void copy_out(const struct warp *warp, unsigned lane, struct range range, uint64_t address,
                     const char *bytes, size_t size) {
    size_t run = range.space == SPACE_LOCAL ? 1 : size;
    for (size_t at = 0; at < size; at += run)
        memcpy(host_byte(warp, lane, range, address + at), bytes + at, run);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is one
#define MOVE_IN_ORDER(type)                                                                        \
    (stores                                                                                        \
         ? __atomic_store_n((type *)memory, (type)read_lane(warp, data, lane), __ATOMIC_SEQ_CST)   \
         : write_lane(warp, data, lane, __atomic_load_n((type *)memory, __ATOMIC_SEQ_CST)))
// NOLINTEND(bugprone-macro-parentheses)

static void serve_in_order(struct warp *warp, const struct instruction *instruction, unsigned lane,
                           char *memory) {
    const struct access_site *site = site_at(warp, instruction->immediate);
    bool stores = site->access == ACCESS_STORE;
    for (unsigned part = 0; part < site->bytes / site->part_bytes;
         part++, memory += site->part_bytes) {
        operand data = instruction->operands[1 + part];
        switch (site->part_bytes) {
        case 1: MOVE_IN_ORDER(uint8_t); break;
        case 2: MOVE_IN_ORDER(uint16_t); break;
        case 4: MOVE_IN_ORDER(uint32_t); break;
        default: MOVE_IN_ORDER(uint64_t); break;
        }
    }
}

static void serve_lane(struct warp *warp, const struct instruction *instruction, unsigned lane,
                       struct range range, uint64_t address) {
    const struct access_site *site = site_at(warp, instruction->immediate);
    if (site->access == ACCESS_ATOMIC && range.space != SPACE_LOCAL) {
        atomic_apply(warp, instruction, lane, host_byte(warp, lane, range, address), true);
        return;
    }
    if (is_ordered(site, range) && address % site->part_bytes == 0 && site->extent == site->bytes) {
        serve_in_order(warp, instruction, lane, host_byte(warp, lane, range, address));
        return;
    }
    _Alignas(uint64_t) char bytes[WIDEST_ACCESS] = {0};
    // What lies past the extent of an aligned access is on the same page, so it is safe to read.
    size_t size = site->alignment == site->bytes ? site->bytes : site->extent;
    if (site->access != ACCESS_STORE) copy_in(warp, lane, range, address, bytes, size);
    if (site->access == ACCESS_ATOMIC) {
        atomic_apply(warp, instruction, lane, bytes, false);
    } else {
        const operand *data = instruction->operands + 1;
        for (size_t offset = 0; offset < site->bytes; offset += site->part_bytes, data++) {
            uint64_t value = site->access == ACCESS_STORE ? read_lane(warp, *data, lane) : 0;
            if (site->access == ACCESS_STORE) {
                memcpy(bytes + offset, &value, site->part_bytes);
            } else {
                memcpy(&value, bytes + offset, site->part_bytes);
                write_lane(warp, *data, lane, value);
            }
        }
    }
    if (site->access != ACCESS_LOAD) copy_out(warp, lane, range, address, bytes, site->extent);
}

// Another thread of the program may be writing these bytes.
static void peek(const struct warp *warp, unsigned lane, struct range range, uint64_t address,
                 char *bytes, size_t size) {
    for (size_t at = 0; at < size; at++)
        bytes[at] = __atomic_load_n(host_byte(warp, lane, range, address + at), __ATOMIC_RELAXED);
}

static void serve_and_watch(struct warp *warp, const struct instruction *instruction, unsigned lane,
                            struct range range, uint64_t address) {
    char before[WIDEST_ACCESS], after[WIDEST_ACCESS];
    size_t size = site_at(warp, instruction->immediate)->extent;
    peek(warp, lane, range, address, before, size);
    serve_lane(warp, instruction, lane, range, address);
    peek(warp, lane, range, address, after, size);
    if (memcmp(before, after, size) != 0) warp->worker->watches_writes = false;
}

const struct instruction *access_by_lane(struct warp *warp, const struct instruction *instruction) {
    const struct access_site *site = site_at(warp, instruction->immediate);
    uint64_t addresses[MAX_LANES] = {0}, lanes_in[SPACE_COUNT] = {0};
    struct range range = {0};
    EACH_LANE (lane, warp->mask) {
        uint64_t address =
            read_lane(warp, instruction->operands[0], lane) + (uint64_t)instruction->displacement;
        if (site->window) address = site->window + (uint32_t)address;
        if (address - range.start >= range.size) range = range_around(warp, address);
        if (!allows(range, site->access, address, site->extent) || address % site->alignment)
            return fault_at_address(warp, instruction, (unsigned)lane, site->access, address,
                                    site->extent);
        if (warp->worker->watches_writes)
            serve_and_watch(warp, instruction, (unsigned)lane, range, address);
        else
            serve_lane(warp, instruction, (unsigned)lane, range, address);
        addresses[lane] = model_address(range.space, address);
        lanes_in[range.space] |= (uint64_t)1 << lane;
    }
    for (enum space space = 0; space < SPACE_COUNT; space++)
        count(warp, instruction->immediate, space, lanes_in[space], addresses);
    return instruction + 1;
}

bool memory_read(struct warp *warp, const struct instruction *instruction, unsigned lane,
                 uint64_t address, void *bytes, size_t size) {
    struct range range = range_around(warp, address);
    if (!allows(range, ACCESS_LOAD, address, size))
        return fault_at_address(warp, instruction, lane, ACCESS_LOAD, address, size);
    copy_in(warp, lane, range, address, bytes, size);
    return true;
}
