// A warp (a wave, on AMD) while it runs.
//
// Lanes that branch apart become paths, and the warp always runs the path that is furthest behind:
// deepest in calls, then lowest in the code. The decoder orders the code so that this joins paths
// again at their post-dominator, or sooner. See decode/order.h.
#ifndef KERNHONE_EMULATOR_ENGINE_RUN_WARP_H
#define KERNHONE_EMULATOR_ENGINE_RUN_WARP_H

#include "base/text.h"
#include "emulator/engine/engine.h"
#include "emulator/engine/program.h"
#include "model/cost.h"

enum { REGISTER_ALIGNMENT = 64, RECENT_POLLS = 16 };

// One call of a function, by some lanes.
struct frame {
    struct frame *caller; // or the next free frame of this function
    const struct instruction *call;
    const struct function *function;
    uint64_t lanes; // that have not returned
    uint32_t depth, local_start, local_end;
    _Alignas(REGISTER_ALIGNMENT) char registers[];
};

enum path_state { PATH_READY, PATH_AT_BARRIER, PATH_AT_COLLECTIVE, PATH_SPINNING };

struct path {
    const struct instruction *next;
    struct frame *frame;
    uint64_t lanes;
    enum path_state state;
};

// Why a warp's turn ended.
enum pause {
    PAUSE_BLOCKED, // no path can run, or no lane is left
    PAUSE_TIRED,   // its turn was long enough
    PAUSE_POLLING, // it keeps reading the same thing, and may be waiting for a change
    PAUSE_STUCK,   // and its registers repeat too, so only another thread can free it
    PAUSE_FAULT,
};

// The last distinct hashes of something.
struct recent {
    uint64_t hashes[RECENT_POLLS];
    uint32_t count;
};

struct warp {
    char *areas[AREA_LIMIT];
    uint64_t mask, live;             // the lanes of the running path; those that have not exited
    const struct instruction *limit; // where the next ready path of this frame waits
    struct site_state *sites;
    char *shared;
    struct frame *frame;
    uint32_t stamina; // loop iterations left in this turn
    uint32_t lanes;   // the architecture's number

    struct worker *worker;
    struct block *block;
    unsigned index; // in the block
    enum pause pause;

    // The threads' private memory from LOCAL_START, interleaved by words as on a GPU.
    char *local;
    uint32_t local_capacity; // for each lane

    uint64_t lanes_at_barrier;
    const struct instruction *barrier; // the last that a lane came to
    uint32_t barrier_number, barrier_threads;
    uint32_t votes, block_votes; // at this barrier so far; of the whole block at the last one

    struct recent polls, states;
    uint32_t poll_count, repeated_polls;
    bool polled_news; // in this turn
    bool was_stuck;   // at the last look

    struct text *messages; // for each lane, the arguments of AMD's printf so far; may be NULL
    struct warp *next_free;
    unsigned path_count;
    struct path paths[MAX_LANES];
    _Alignas(REGISTER_ALIGNMENT) char transfer[];
};

static inline void *register_at(const struct warp *warp, operand it) {
    return __builtin_assume_aligned(warp->areas[operand_area(it)] + operand_offset(it),
                                    REGISTER_ALIGNMENT);
}

static inline uint64_t read_lane(const struct warp *warp, operand it, uint64_t lane) {
    const void *values = register_at(warp, it);
    return is_wide(it) ? ((const uint64_t *)values)[lane] : ((const uint32_t *)values)[lane];
}

static inline void write_lane(const struct warp *warp, operand it, uint64_t lane, uint64_t value) {
    if (is_wide(it))
        ((uint64_t *)register_at(warp, it))[lane] = value;
    else
        ((uint32_t *)register_at(warp, it))[lane] = (uint32_t)value;
}

static inline unsigned first_lane(uint64_t lanes) {
    return (unsigned)__builtin_ctzll(lanes);
}

// Sets the running path aside, to go on at `next`.
void warp_park(struct warp *warp, const struct instruction *next, uint64_t lanes,
               enum path_state state);
// Takes up the ready path that is furthest behind; NULL if there is none. No path may be running.
const struct instruction *warp_resume(struct warp *warp);
// Makes the paths in this state ready. False if there were none.
bool warp_wake(struct warp *warp, enum path_state state);
// Sets the running path aside and ends the turn. Always NULL.
const struct instruction *warp_pause(struct warp *warp, const struct instruction *next,
                                     enum path_state state, enum pause pause);
// Completes the collectives for which all members have come.
void warp_meet(struct warp *warp);

// Gives the running lanes a new frame, and the function's first instruction. `call` is NULL for
// the kernel itself.
const struct instruction *warp_enter(struct warp *warp, const struct function *function,
                                     const struct instruction *call);

// Stops the launch with a fault of this lane. Always NULL.
const struct instruction *warp_fault(struct warp *warp, const struct instruction *instruction,
                                     unsigned lane, enum fault_kind kind, const char *format, ...)
    PRINTF_LIKE(5);

#endif
