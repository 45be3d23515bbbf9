// A launch while it runs, and the workers that share out its blocks.
#ifndef KERNHONE_EMULATOR_ENGINE_RUN_WORKER_H
#define KERNHONE_EMULATOR_ENGINE_RUN_WORKER_H

#include <stdatomic.h>

#include "emulator/engine/device.h"
#include "emulator/engine/run/memory.h"
#include "emulator/engine/run/recording.h"

enum { BARRIER_COUNT = 16, GRID_BARRIER = BARRIER_COUNT, MOST_WARPS = 32, FAULT_CALL_DEPTH = 8 };

struct grid {
    struct engine *engine;
    struct kernel *kernel;
    const struct program *program;
    const struct engine_launch *launch;
    uint64_t block_count;
    uint32_t block_threads, warp_count;
    uint32_t most_resident; // how many blocks one worker may have under way
    char *launch_area, *thread_areas;
    struct recording recording;
    bool alone;   // no helper has been invited, so only the program's own threads can contend
    bool sharing; // helpers may be invited
    uint64_t started_at;

    _Alignas(64) atomic_uint_fast64_t next_block;
    _Alignas(64) atomic_uint_fast64_t first_faulty_block;
};

struct barrier {
    uint32_t waiting; // a bit for each warp
    uint32_t arrivals, expected, votes;
};

struct block {
    struct block *next; // among the resident or the free ones
    uint64_t number;
    uint32_t position[3];
    bool is_counted;         // no filter leaves it out
    uint32_t live, runnable; // a bit for each warp
    uint32_t busy_barriers;  // a bit for each that some warp has come to
    struct warp *warps[MOST_WARPS];
    struct barrier barriers[BARRIER_COUNT + 1];
    char *shared, *area;
};

struct fault {
    enum fault_kind kind;
    uint64_t block;
    uint32_t thread;
    // Where it happened, then the calls that led there; NULL after the last.
    const struct instruction *places[FAULT_CALL_DEPTH];
    char what[1024];
};

// Where a stretch of a worker's output ends, and which block printed it.
struct printing {
    uint64_t block;
    size_t end;
};

// All but the shapes belongs to one launch.
struct worker {
    struct grid *grid;
    struct shape *shapes; // a hash table, and one spare after it
    void *shape_memory;
    struct arena arena;
    struct site_state *sites[2];      // for blocks that are not counted, and for those that are
    struct tally *tallies;            // for each site and space
    struct block_count *block_counts; // for each basic block
    struct frame **free_frames;
    struct warp *free_warps;
    struct block *free_blocks;
    ARRAY(struct warp *) warps;
    uint64_t next_block, end_block; // those that it has claimed
    uint64_t clock;
    bool watches_writes; // while a deadlock is suspected; a change to memory or the clock clears it
    bool may_wait_for_host; // a warp is stuck on memory that the program can write meanwhile
    struct text output;
    ARRAY(struct printing) printings;
    size_t printed; // how many of those
    struct fault fault;
    _Alignas(REGISTER_ALIGNMENT) char scratch[MAX_LANES * sizeof(uint64_t)];
};

// Runs the grid's blocks, on several threads if that is allowed and worth while. The results are in
// the engine's first workers, whose number is returned; 0 when memory runs out.
unsigned workers_run(struct grid *grid);
// Invites the helpers, if what the first worker has done so far shows that they are needed.
void worker_consider_sharing(struct worker *worker);
// Frees what belongs to the launch.
void worker_reset(struct worker *worker);
void worker_free(struct worker *worker);

// Zeroed memory for registers, which lasts until worker_reset; NULL if there is none.
void *worker_allocate(struct worker *worker, size_t size);

enum block_outcome {
    BLOCK_FINISHED,
    BLOCK_WAITING, // for another block, it may be
    BLOCK_STUCK,   // it did nothing new, and will not unless another block does
    BLOCK_STOPPED, // by a fault, its own or that of an earlier block
};

// NULL, after a fault, when memory runs out.
struct block *block_start(struct worker *worker, uint64_t number);
enum block_outcome block_run(struct worker *worker, struct block *block);
// Lets the warps that wait at a barrier go on.
void block_release(struct block *block, unsigned number);
// Raises the fault of a block that will never go on.
void block_report_deadlock(struct block *block);

// Raises a fault that no one thread has caused.
void worker_fault(struct worker *worker, uint64_t block, enum fault_kind kind, const char *what);
// Puts a fault into words, with its kernel, block, thread and source line.
void fault_describe(const struct grid *grid, const struct fault *fault, struct error *error);

// Prints what the workers' blocks have printed, in the order of the blocks up to `last_block`.
void print_output(struct worker *const *workers, unsigned count, uint64_t last_block);

#endif
