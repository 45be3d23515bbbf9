// How threads wait for each other: at barriers, and by spinning on memory.
//
// A spin is known by its repeating itself. A warp that keeps reading the same values through
// volatile or atomic accesses ends its turn, so that whoever it waits for can run: other warps,
// then (on NVIDIA's chips, which promise that) its own other lanes, then other blocks.
#include "emulator/engine/run/steps.h"
#include "emulator/engine/run/updates.h"
#include "emulator/engine/run/worker.h"

enum {
    POLLS_BETWEEN_LOOKS = 4, // at the registers, while the repeats are few
    FEW_REPEATS = 32,
    // Registers that keep changing may be doing real work, or only counting the tries.
    REPEATS_OF_A_COUNTED_SPIN = 1 << 10,
    POLLS_OF_ANY_SPIN = 1 << 20,
};

static bool has_independent_lanes(const struct warp *warp) {
    return warp->worker->grid->engine->arch->vendor == VENDOR_NVIDIA;
}

// Barriers -----------------------------------------------------------------------------------

const struct instruction *step_barrier(struct warp *warp, const struct instruction *instruction) {
    unsigned lane = first_lane(warp->mask);
    uint64_t number = read_lane(warp, instruction->operands[0], lane);
    if (instruction->immediate == BARRIER_GRID)
        number = GRID_BARRIER;
    else if (number >= BARRIER_COUNT)
        return warp_fault(warp, instruction, lane, FAULT_TRAP,
                          "there is no barrier %llu: a block has %d", (unsigned long long)number,
                          BARRIER_COUNT);
    if (warp->lanes_at_barrier && number != warp->barrier_number)
        return warp_fault(warp, instruction, lane, FAULT_DEADLOCK,
                          "barrier %u can never complete: other lanes of this warp wait at "
                          "barrier %u",
                          (unsigned)number, warp->barrier_number);

    if (!warp->lanes_at_barrier) warp->votes = 0;
    if (instruction->immediate == BARRIER_VOTE)
        EACH_LANE (voter, warp->mask)
            warp->votes += !!read_lane(warp, instruction->operands[2], voter);
    warp->barrier = instruction;
    warp->barrier_number = (uint32_t)number;
    warp->barrier_threads = (uint32_t)read_lane(warp, instruction->operands[1], lane);
    // A wave arrives as a whole, whichever of its lanes are active.
    warp->lanes_at_barrier |= has_independent_lanes(warp) ? warp->mask : warp->live;
    warp_park(warp, instruction + 1, warp->mask, PATH_AT_BARRIER);
    return warp->lanes_at_barrier == warp->live ? NULL : warp_resume(warp);
}

const struct instruction *step_barrier_votes(struct warp *warp,
                                             const struct instruction *instruction) {
    EACH_LANE (lane, warp->mask)
        write_lane(warp, instruction->operands[0], lane, warp->block_votes);
    return instruction + 1;
}

// Spinning -----------------------------------------------------------------------------------

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

// Adds the hash, unless it is there already.
static bool is_recent(struct recent *recent, uint64_t hash) {
    for (unsigned index = 0; index < RECENT_POLLS && index < recent->count; index++)
        if (recent->hashes[index] == hash) return true;
    recent->hashes[recent->count++ % RECENT_POLLS] = hash;
    return false;
}

static uint64_t hash_lanes(uint64_t hash, uint64_t lanes, const void *values, bool wide) {
    uint64_t sum = 0;
    EACH_LANE (lane, lanes) {
        uint64_t value = wide ? ((const uint64_t *)values)[lane] : ((const uint32_t *)values)[lane];
        sum += mix(lane, value * 0xc2b2ae3d27d4eb4fu);
    }
    return mix(hash, sum);
}

static uint64_t hash_register(const struct warp *warp, operand it, uint64_t hash) {
    return hash_lanes(hash, warp->mask, register_at(warp, it), is_wide(it));
}

static uint64_t hash_frames(const struct warp *warp, const struct instruction *instruction) {
    uint64_t hash = mix((uintptr_t)instruction, warp->mask);
    for (const struct frame *frame = warp->frame; frame; frame = frame->caller) {
        const struct function *function = frame->function;
        const char *values = frame->registers;
        hash = mix(hash, (uintptr_t)frame->call);
        for (uint32_t index = 0; index < function->narrow_count + function->wide_count; index++) {
            bool wide = index >= function->narrow_count;
            hash = hash_lanes(hash, warp->mask, values, wide);
            values += warp->lanes * (wide ? sizeof(uint64_t) : sizeof(uint32_t));
        }
    }
    return hash;
}

static bool is_news(struct warp *warp, const struct instruction *instruction) {
    uint64_t hash = mix((uintptr_t)instruction, warp->mask);
    hash = hash_register(warp, instruction->operands[0], hash);
    return !is_recent(&warp->polls, hash_register(warp, instruction->operands[1], hash));
}

// Lanes that were passed over get another try as soon as something has changed, so that the lanes
// which take a lock in turn leave it together.
static const struct instruction *wake_spinners(struct warp *warp, const struct instruction *next) {
    if (!warp_wake(warp, PATH_SPINNING)) return next;
    warp_park(warp, next, warp->mask, PATH_READY);
    return warp_resume(warp);
}

static const struct instruction *give_way(struct warp *warp, const struct instruction *next,
                                          enum pause pause) {
    return warp_pause(warp, next, has_independent_lanes(warp) ? PATH_SPINNING : PATH_READY, pause);
}

static bool polls_host_memory(const struct warp *warp, const struct instruction *instruction) {
    uint64_t address = read_lane(warp, instruction->operands[0], first_lane(warp->mask)) +
                       (uint64_t)instruction->displacement;
    const struct allocation *found =
        allocations_find(&warp->worker->grid->engine->allocations, address);
    return found && allocation_is_open_to_host(found);
}

const struct instruction *step_poll(struct warp *warp, const struct instruction *instruction) {
    struct updates *updates = warp->worker->grid->launch->updates;
    if (updates && !updates->synchronises) updates->synchronises = true;
    if (++warp->poll_count % POLLS_OF_ANY_SPIN == 0)
        return give_way(warp, instruction + 1, PAUSE_POLLING);
    if (is_news(warp, instruction)) {
        warp->repeated_polls = 0;
        warp->polled_news = true;
        return wake_spinners(warp, instruction + 1);
    }
    uint32_t repeats = ++warp->repeated_polls;
    bool looks = repeats <= FEW_REPEATS || warp->was_stuck ? repeats % POLLS_BETWEEN_LOOKS == 0
                                                           : repeats % FEW_REPEATS == 0;
    if (!looks) return instruction + 1;
    warp->was_stuck = is_recent(&warp->states, hash_frames(warp, instruction));
    if (warp->was_stuck) {
        warp->worker->may_wait_for_host |= polls_host_memory(warp, instruction);
        return give_way(warp, instruction + 1, PAUSE_STUCK);
    }
    if (repeats % REPEATS_OF_A_COUNTED_SPIN == 0)
        return give_way(warp, instruction + 1, PAUSE_POLLING);
    return instruction + 1;
}

const struct instruction *step_signal(struct warp *warp, const struct instruction *instruction) {
    bool awaited = false;
    for (unsigned index = 0; index < warp->path_count; index++)
        awaited |= warp->paths[index].state == PATH_SPINNING;
    return awaited && is_news(warp, instruction) ? wake_spinners(warp, instruction + 1)
                                                 : instruction + 1;
}
