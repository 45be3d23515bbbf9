// Runs the warps of one block in turn, each until it must wait.
#include <string.h>

#include "emulator/engine/constants.h"
#include "emulator/engine/run/worker.h"

enum {
    STAMINA = 1 << 14,
    ROUNDS_OF_SPINNING = 2, // before other blocks get to run
};

static struct block *take_block(struct worker *worker, size_t shared_bytes) {
    struct block *block = worker->free_blocks;
    if (block) {
        worker->free_blocks = block->next;
        return block;
    }
    block = worker_allocate(worker, sizeof *block);
    if (!block) return NULL;
    block->shared = worker_allocate(worker, shared_bytes + WIDEST_ACCESS);
    block->area = worker_allocate(worker, slot_offset(MAX_LANES, 3));
    return block->shared && block->area ? block : NULL;
}

struct block *block_start(struct worker *worker, uint64_t number) {
    const struct grid *grid = worker->grid;
    size_t shared_bytes = grid->kernel->padded_shared_bytes + grid->program->reserved_shared_bytes +
                          grid->launch->dynamic_shared_bytes;
    struct block *block = take_block(worker, shared_bytes);
    if (!block) {
        worker_fault(worker, number, FAULT_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    // Cooperative groups may count on zeros in the part that is reserved for them.
    bool poisons = grid->launch->is_unkind && !grid->program->reserved_shared_bytes;
    memset(block->shared, poisons ? 0xff : 0, shared_bytes);
    block->next = NULL;
    block->number = number;
    block->live = block->runnable = (uint32_t)low_bits(grid->warp_count);
    uint32_t lanes = grid->engine->arch->rules.wave_size;
    for (size_t axis = 0; axis < 3; axis++) {
        uint32_t *values = (uint32_t *)(block->area + slot_offset(lanes, axis));
        uint32_t position = block->position[axis] = (uint32_t)(number % grid->launch->grid[axis]);
        number /= grid->launch->grid[axis];
        if (values[0] == position) continue;
        for (uint32_t lane = 0; lane < lanes; lane++) values[lane] = position;
    }
    const struct block_filter *filter = grid->recording.block_filter;
    block->is_counted = !filter || block_filter_wants(filter, block->position[0],
                                                      block->position[1], block->position[2]);
    return block;
}

// A warp that has finished is the next to be used, so warps that never wait share one set of
// registers, which stays in the CPU's cache.
static struct warp *take_warp(struct worker *worker) {
    struct warp *warp = worker->free_warps;
    if (warp) {
        worker->free_warps = warp->next_free;
        return warp;
    }
    const struct grid *grid = worker->grid;
    uint32_t lanes = grid->engine->arch->rules.wave_size;
    warp = worker_allocate(worker,
                           sizeof *warp + slot_offset(lanes, 2 * grid->program->transfer_slots));
    if (!warp || !ARRAY_PUSH(&worker->warps, warp)) return NULL;
    warp->worker = worker;

    warp->lanes = lanes;
    warp->areas[AREA_CONSTANT] = grid->program->constants;
    warp->areas[AREA_LAUNCH] = grid->launch_area;
    warp->areas[AREA_TRANSFER] = warp->transfer;
    return warp;
}

static const struct instruction *start_warp(struct warp *warp, struct block *block,
                                            unsigned index) {
    const struct grid *grid = warp->worker->grid;
    block->warps[index] = warp;
    warp->block = block;
    warp->index = index;
    warp->shared = block->shared;
    warp->sites = warp->worker->sites[block->is_counted];
    warp->areas[AREA_BLOCK] = block->area;
    warp->areas[AREA_THREAD] =
        grid->thread_areas + slot_offset(warp->lanes, (size_t)index * THREAD_SLOT_COUNT);
    warp->mask = warp->live =
        low_bits(grid->block_threads - index * warp->lanes) & low_bits(warp->lanes);
    warp->polls.count = warp->states.count = warp->poll_count = warp->repeated_polls = 0;
    warp->was_stuck = false;
    return warp_enter(warp, grid->program->functions, NULL);
}

// Barriers -----------------------------------------------------------------------------------

static void pass_barrier(struct warp *warp) {
    warp->lanes_at_barrier = 0;
    warp_wake(warp, PATH_AT_BARRIER);
}

void block_release(struct block *block, unsigned number) {
    struct barrier *barrier = &block->barriers[number];
    EACH_LANE (index, barrier->waiting) {
        block->warps[index]->block_votes = barrier->votes;
        pass_barrier(block->warps[index]);
    }
    block->runnable |= barrier->waiting;
    block->busy_barriers &= ~(1u << number);
    *barrier = (struct barrier){0};
}

// Threads that have exited are not waited for.
static void release_complete_barriers(struct block *block) {
    EACH_LANE (number, block->busy_barriers & ~(1u << GRID_BARRIER)) {
        const struct barrier *barrier = &block->barriers[number];
        if (barrier->expected ? barrier->arrivals >= barrier->expected
                              : barrier->waiting == block->live)
            block_release(block, (unsigned)number);
    }
}

static void arrive(struct block *block, struct warp *warp) {
    struct barrier *barrier = &block->barriers[warp->barrier_number];
    block->busy_barriers |= 1u << warp->barrier_number;
    barrier->arrivals++;
    barrier->expected = (warp->barrier_threads + warp->lanes - 1) / warp->lanes;
    barrier->votes += warp->votes;
    if (warp->barrier->immediate == BARRIER_ARRIVE) {
        pass_barrier(warp);
    } else {
        barrier->waiting |= 1u << warp->index;
        block->runnable &= ~(1u << warp->index);
    }
}

// Turns --------------------------------------------------------------------------------------

// What happened in a round of turns.
struct round {
    bool working;  // some warp is far from waiting
    bool spinning; // some warp waits for memory to change
    bool news;     // something happened that had not before
};

static bool has_path(const struct warp *warp, enum path_state state) {
    for (unsigned index = 0; index < warp->path_count; index++)
        if (warp->paths[index].state == state) return true;
    return false;
}

static void retire(struct worker *worker, struct block *block, struct warp *warp) {
    block->warps[warp->index] = NULL;
    block->live &= ~(1u << warp->index);
    block->runnable &= block->live;
    warp->next_free = worker->free_warps;
    worker->free_warps = warp;
}

static void end_turn(struct block *block, struct warp *warp, struct round *round) {
    round->news |= warp->pause != PAUSE_STUCK || warp->polled_news;
    if (warp->pause == PAUSE_TIRED) {
        round->working = true;
        worker_consider_sharing(warp->worker);
    } else if (warp->pause != PAUSE_BLOCKED) {
        bool others_may_run = has_path(warp, PATH_SPINNING) && has_path(warp, PATH_READY);
        *(others_may_run ? &round->working : &round->spinning) = true;
    } else if (!warp->live) {
        retire(warp->worker, block, warp);
    } else if (warp->lanes_at_barrier == warp->live) {
        arrive(block, warp);
    } else if (!has_path(warp, PATH_SPINNING)) {
        block->runnable &= ~(1u << warp->index);
    }
    if (block->busy_barriers) release_complete_barriers(block);
}

static bool take_turn(struct worker *worker, struct block *block, unsigned index,
                      struct round *round) {
    struct warp *warp = block->warps[index];
    bool is_new = !warp;
    if (is_new && !(warp = take_warp(worker))) {
        worker_fault(worker, block->number, FAULT_OUT_OF_MEMORY, "out of memory");
        return false;
    }
    warp->pause = PAUSE_BLOCKED;
    warp->stamina = STAMINA;
    warp->polled_news = false;
    const struct instruction *next = is_new ? start_warp(warp, block, index) : warp_resume(warp);
    if (!next && !is_new && warp_wake(warp, PATH_SPINNING)) next = warp_resume(warp);
    while (next) next = next->step(warp, next);
    if (warp->pause == PAUSE_FAULT) return false;
    end_turn(block, warp, round);
    return true;
}

enum block_outcome block_run(struct worker *worker, struct block *block) {
    struct round round = {0};
    for (unsigned spins = 0; spins < ROUNDS_OF_SPINNING;
         spins += round.spinning && !round.working) {
        if (!block->live) return BLOCK_FINISHED;
        if (atomic_load_explicit(&worker->grid->first_faulty_block, memory_order_relaxed) <
            block->number)
            return BLOCK_STOPPED;
        if (!block->runnable) {
            if (block->barriers[GRID_BARRIER].waiting == block->live) break;
            block_report_deadlock(block);
            return BLOCK_STOPPED;
        }
        round.working = round.spinning = false;
        for (uint32_t rest = block->runnable, index; rest; rest ^= 1u << index) {
            index = (uint32_t)(worker->grid->launch->is_unkind ? 31 - __builtin_clz(rest)
                                                               : __builtin_ctz(rest));
            if (!take_turn(worker, block, index, &round)) return BLOCK_STOPPED;
        }
    }
    return round.news ? BLOCK_WAITING : BLOCK_STUCK;
}

// Deadlocks ----------------------------------------------------------------------------------

static unsigned long long members_named(struct warp *warp, const struct path *path, unsigned lane) {
    warp->areas[AREA_FRAME] = path->frame->registers;
    return read_lane(warp, path->next->operands[1], lane);
}

static void report_collective(struct warp *warp, const struct path *path) {
    unsigned lane = first_lane(path->lanes);
    unsigned long long members = members_named(warp, path, lane);
    for (const struct path *other = warp->paths; other < warp->paths + warp->path_count; other++) {
        if (other->state != PATH_AT_COLLECTIVE) continue;
        EACH_LANE (member, other->lanes & members) {
            unsigned long long theirs = members_named(warp, other, (unsigned)member);
            if (theirs == members && other->next->immediate == path->next->immediate &&
                strcmp(other->next->name, path->next->name) == 0)
                continue;
            warp_fault(warp, path->next, lane, FAULT_DEADLOCK,
                       "%s with the mask %#010llx waits for lane %u, which is at %s with "
                       "the mask %#010llx: unless all lanes of a mask do the same operation with "
                       "the same mask, a GPU's result is undefined",
                       path->next->name, members, (unsigned)member, other->next->name, theirs);
            return;
        }
    }
    warp_fault(warp, path->next, lane, FAULT_DEADLOCK,
               "a warp barrier can never complete: its mask is %#010llx, but not all of those "
               "lanes come to it",
               members);
}

static void report_path(struct block *block, struct warp *warp, const struct path *path) {
    unsigned lane = first_lane(path->lanes);
    if (path->state == PATH_AT_COLLECTIVE) {
        report_collective(warp, path);
    } else if (path->state == PATH_AT_BARRIER && warp->barrier_number == GRID_BARRIER) {
        warp_fault(warp, path->next - 1, lane, FAULT_DEADLOCK,
                   "a grid barrier can never complete: not all threads of the grid come to it");
    } else if (path->state == PATH_AT_BARRIER) {
        const struct barrier *barrier = &block->barriers[warp->barrier_number];
        warp_fault(warp, path->next - 1, lane, FAULT_DEADLOCK,
                   "a barrier can never complete: it waits for %u warps, and only %u can come",
                   barrier->expected ? barrier->expected
                                     : (unsigned)__builtin_popcount(block->live),
                   barrier->arrivals);
    } else {
        bool holds_up_lanes = path->state == PATH_READY && warp->path_count > 1;
        warp_fault(warp, path->next - 1, lane, FAULT_DEADLOCK,
                   "the thread spins on memory that no running thread will change%s",
                   holds_up_lanes ? "; lanes of one wave cannot wait for each other, since the "
                                    "others stand still until it leaves the loop"
                                  : "");
    }
}

// A cause is better than its effects: whoever spins or waits inside a warp holds the others up.
static int blame(const struct block *block, const struct warp *warp, const struct path *path) {
    static const int ranks[] = {
        [PATH_AT_BARRIER] = 1, [PATH_AT_COLLECTIVE] = 2, [PATH_READY] = 3, [PATH_SPINNING] = 4};
    bool spins = block->runnable >> warp->index & 1 && path->next[-1].opcode == OP_POLL;
    return path->state == PATH_READY && !spins ? 0 : ranks[path->state];
}

void block_report_deadlock(struct block *block) {
    struct warp *culprit = NULL;
    const struct path *worst = NULL;
    EACH_LANE (index, block->live) {
        struct warp *warp = block->warps[index];
        for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
            if (worst && blame(block, warp, path) <= blame(block, culprit, worst)) continue;
            culprit = warp;
            worst = path;
        }
    }
    if (!worst) return;
    culprit->frame = worst->frame;
    culprit->areas[AREA_FRAME] = worst->frame->registers;
    report_path(block, culprit, worst);
}
