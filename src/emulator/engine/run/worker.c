// Shares the blocks of a launch among threads, and keeps blocks that wait for others under way.
#include "emulator/engine/run/worker.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    // Waking a thread takes tens of microseconds, so less work than this is done alone.
    NANOSECONDS_WORTH_SHARING = 150000,
    CLAIMS_FOR_EACH_THREAD = 64,
    LARGEST_CLAIM = 256,
    SECONDS_TO_WAIT_FOR_HOST = 10,
    STUCK_TURNS_TO_SUSPECT = 3, // these two are for each resident block
    STUCK_TURNS_TO_WATCH = 16,
};

static struct worker *worker_new(void) {
    struct worker *worker = aligned_alloc(_Alignof(struct worker), sizeof *worker);
    if (!worker) return NULL;
    *worker = (struct worker){0};
    // Most of the table is never touched, which calloc can exploit and aligned_alloc cannot.
    worker->shape_memory = calloc(SHAPE_COUNT + 2, sizeof(struct shape));
    if (worker->shape_memory) {
        worker->shapes = (struct shape *)((uintptr_t)worker->shape_memory / REGISTER_ALIGNMENT *
                                              REGISTER_ALIGNMENT +
                                          REGISTER_ALIGNMENT);
        return worker;
    }
    free(worker);
    return NULL;
}

void *worker_allocate(struct worker *worker, size_t size) {
    char *memory = arena_allocate(&worker->arena, 1, size + REGISTER_ALIGNMENT);
    return memory ? memory + -(uintptr_t)memory % REGISTER_ALIGNMENT : NULL;
}

void worker_reset(struct worker *worker) {
    ARRAY_EACH (warp, &worker->warps) {
        for (size_t lane = 0; (*warp)->messages && lane < MAX_LANES; lane++)
            text_free(&(*warp)->messages[lane]);
        free((*warp)->local);
    }
    ARRAY_FREE(&worker->warps);
    ARRAY_FREE(&worker->printings);
    text_free(&worker->output);
    arena_release(&worker->arena);
    *worker = (struct worker){.shapes = worker->shapes, .shape_memory = worker->shape_memory};
}

void worker_free(struct worker *worker) {
    if (worker) free(worker->shape_memory);
    free(worker);
}

static struct site_state *new_site_states(struct worker *worker) {
    const struct program *program = worker->grid->program;
    struct site_state *states = worker_allocate(worker, program->site_count * sizeof *states);
    for (size_t index = 0; states && index < program->site_count; index++) {
        const struct access_site *site = &program->sites[index];
        states[index] = (struct site_state){.shape = worker->shapes,
                                            .window = (uint8_t)(site->window / SHARED_WINDOW),
                                            .bytes = site->bytes,
                                            .part_bytes = site->part_bytes,
                                            .alignment = site->alignment};
    }
    return states;
}

static bool prepare(struct worker *worker, struct grid *grid) {
    const struct program *program = grid->program;
    size_t tally_count = grid->recording.counts_sites ? program->site_count * SPACE_COUNT : 0;
    worker->grid = grid;
    worker->clock = grid->engine->clock;
    worker->sites[true] = new_site_states(worker);
    worker->sites[false] =
        grid->recording.block_filter ? new_site_states(worker) : worker->sites[true];
    worker->free_frames = ARENA_NEW(&worker->arena, struct frame *, program->function_count);
    worker->tallies = ARENA_NEW(&worker->arena, struct tally, tally_count + 1);
    worker->block_counts = ARENA_NEW(&worker->arena, struct block_count, program->block_count + 1);
    return worker->sites[true] && worker->sites[false] && worker->free_frames && worker->tallies &&
           worker->block_counts;
}

// Sharing ------------------------------------------------------------------------------------

static void work(void *context, unsigned index);

static uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void worker_consider_sharing(struct worker *worker) {
    struct grid *grid = worker->grid;
    if (!grid->alone || !grid->sharing || worker->end_block >= grid->block_count) return;
    double each = (double)(nanoseconds() - grid->started_at) / (double)worker->end_block;
    if (each * (double)(grid->block_count - worker->end_block) < NANOSECONDS_WORTH_SHARING) return;
    grid->alone = false;
    pool_invite(&grid->engine->pool, work, grid);
}

static bool claim_block(struct worker *worker, uint64_t *number) {
    struct grid *grid = worker->grid;
    if (worker->next_block == worker->end_block) {
        if (worker->end_block) worker_consider_sharing(worker);
        uint64_t size = grid->block_count / grid->engine->pool.size / CLAIMS_FOR_EACH_THREAD + 1;
        if (size > LARGEST_CLAIM) size = LARGEST_CLAIM;
        worker->next_block = atomic_fetch_add(&grid->next_block, size);
        worker->end_block = worker->next_block + size;
    }
    if (worker->next_block >= grid->block_count ||
        worker->next_block > atomic_load_explicit(&grid->first_faulty_block, memory_order_relaxed))
        return false;
    *number = worker->next_block++;
    return true;
}

// Resident blocks ----------------------------------------------------------------------------

struct residents {
    struct block *first, **end;
    uint64_t count, at_grid_barrier;
};

static bool is_at_grid_barrier(const struct block *block) {
    return block->barriers[GRID_BARRIER].waiting == block->live;
}

static void enqueue(struct residents *residents, struct block *block) {
    block->next = NULL;
    *residents->end = block;
    residents->end = &block->next;
    residents->count++;
    residents->at_grid_barrier += is_at_grid_barrier(block);
}

static struct block *dequeue(struct residents *residents) {
    struct block *block = residents->first;
    if (!block) return NULL;
    if (!(residents->first = block->next)) residents->end = &residents->first;
    residents->count--;
    residents->at_grid_barrier -= is_at_grid_barrier(block);
    return block;
}

static void release_grid(struct residents *residents) {
    for (struct block *block = residents->first; block; block = block->next)
        block_release(block, GRID_BARRIER);
    residents->at_grid_barrier = 0;
}

static void report_deadlock(const struct residents *residents) {
    struct block *lowest = residents->first;
    for (struct block *block = lowest; block; block = block->next)
        if (block->number < lowest->number) lowest = block;
    block_report_deadlock(lowest);
}

struct suspicion {
    uint64_t stuck_turns;
    uint64_t since; // when the wait for the host began, or 0
};

// Registers that repeat do not prove a deadlock, since a loop may keep its count in memory. So the
// suspect blocks run on for a while with their writes watched. And what the host can write, another
// thread of the program may yet change.
static bool is_deadlock(struct worker *worker, struct suspicion *suspicion,
                        enum block_outcome outcome, uint64_t resident_count) {
    uint64_t watch_from = STUCK_TURNS_TO_SUSPECT * resident_count;
    if (outcome != BLOCK_STUCK ||
        (suspicion->stuck_turns > watch_from && !worker->watches_writes)) {
        *suspicion = (struct suspicion){0};
        worker->watches_writes = false;
        return false;
    }
    if (suspicion->stuck_turns++ == watch_from) {
        worker->watches_writes = true;
        sites_forget(worker);
    }
    if (suspicion->stuck_turns <= watch_from + STUCK_TURNS_TO_WATCH * resident_count) return false;
    if (!worker->may_wait_for_host) return true;
    if (!suspicion->since) suspicion->since = nanoseconds();
    nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    return (nanoseconds() - suspicion->since) / 1000000000 >= SECONDS_TO_WAIT_FOR_HOST;
}

// A block runs to its end unless it waits. Only then does the next start beside it.
static void run_blocks(struct worker *worker) {
    struct residents residents = {.end = &residents.first};
    struct suspicion suspicion = {0};
    uint64_t number;
    for (bool wants_another = true;;) {
        struct block *block;
        if (wants_another && residents.count < worker->grid->most_resident &&
            claim_block(worker, &number))
            block = block_start(worker, number);
        else
            block = dequeue(&residents);
        enum block_outcome outcome = block ? block_run(worker, block) : BLOCK_STOPPED;
        if (outcome == BLOCK_STOPPED) return;

        if (outcome == BLOCK_FINISHED) {
            memset(block->barriers, 0, block->busy_barriers ? sizeof block->barriers : 0);
            block->busy_barriers = 0;
            block->next = worker->free_blocks;
            worker->free_blocks = block;
        } else {
            enqueue(&residents, block);
        }
        wants_another = outcome != BLOCK_FINISHED || !residents.count;
        if (residents.at_grid_barrier == worker->grid->block_count) release_grid(&residents);
        if (is_deadlock(worker, &suspicion, outcome, residents.count)) {
            report_deadlock(&residents);
            return;
        }
    }
}

static void work(void *context, unsigned index) {
    struct grid *grid = context;
    struct worker **worker = &grid->engine->workers[index];
    if (!*worker && !(*worker = worker_new())) return;
    if (!prepare(*worker, grid)) {
        worker_reset(*worker);
        return;
    }
    // The program may have chosen another rounding, or be flushing subnormal numbers.
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    run_blocks(*worker);
    fesetenv(&environment);
}

unsigned workers_run(struct grid *grid) {
    struct engine *engine = grid->engine;
    grid->alone = true;
    grid->started_at = grid->sharing ? nanoseconds() : 0;
    work(grid, 0);
    unsigned count = 1 + (grid->alone ? 0 : pool_finish(&engine->pool)), prepared = 0;
    for (unsigned index = 0; index < count; index++) {
        struct worker *worker = engine->workers[index];
        if (!worker || !worker->grid) continue;
        engine->workers[index] = engine->workers[prepared];
        engine->workers[prepared++] = worker;
    }
    return prepared;
}
