// How requests are checked, counted and served.
//
// Most requests of a site repeat a shape: the same lanes, at the same distances from the first.
// One comparison of vectors proves that. Then one test covers the bounds of all lanes, and the cost
// is looked up, not computed. That path is in vector_memory.h; this file serves the rest.
#ifndef KERNHONE_EMULATOR_ENGINE_RUN_MEMORY_H
#define KERNHONE_EMULATOR_ENGINE_RUN_MEMORY_H

#include "emulator/engine/run/warp.h"
#include "run/records.h"

enum { SHAPE_BITS = 11, SHAPE_COUNT = 1 << SHAPE_BITS, COST_PERIOD = 256, COSTS_IN_A_GROUP = 16 };

// A chunk is as many lanes as the CPU's vectors have words.
enum shape_form {
    FORM_SCATTERED,
    FORM_UNIFORM,
    FORM_CONSECUTIVE,
    FORM_NEAR, // the words of each chunk lie within one vector's width
    FORM_ROWS, // and each where its lane is in the vector
};

enum { MOST_CHUNKS = 8 };

struct short_cost {
    uint16_t transactions, ideal;
};

struct shape {
    _Alignas(REGISTER_ALIGNMENT) int32_t distances[MAX_LANES]; // 0 for a lane outside the mask
    uint64_t mask;
    uint32_t kind; // see request_kind
    int32_t lowest, highest;
    uint32_t any_bits; // set in some distance
    enum shape_form form;
    uint16_t known_costs; // a bit for each group of costs that has some
    bool may_have_chunks; // which is looked into only for a shape that seems to last
    // Of the last two forms: the distance at which each vector starts, and the words it needs.
    int32_t chunk_starts[MOST_CHUNKS];
    uint16_t chunk_words[MOST_CHUNKS];
    struct short_cost costs[COST_PERIOD]; // by the first lane's address; zero until known
};

struct tally {
    uint64_t requests, transactions, ideal;
    uint64_t worst_block;
    uint32_t worst_waste;
    struct pattern *worst; // NULL while nothing is wasted
};

// What a worker remembers of a site's last request.
struct site_state {
    _Alignas(64) struct shape *shape;
    uint64_t start, room; // a lane may be at a generic address from start to below start + room
    struct tally *tally;  // NULL if the request is not counted
    uint64_t to_host;     // added to an address; in shared memory, the block's base is too
    uint32_t kind;
    uint32_t last_first; // the low half of the first address, to guess the next from
    bool observed;       // each request goes to recording_observe
    bool is_plain;       // neither that, nor in local memory
    bool is_open_to_host;
    uint8_t space, bytes, part_bytes, alignment;
    uint8_t window; // of a narrow address, in units of SHARED_WINDOW
    uint8_t misses; // how many shapes in a row were new
};

// All that a cost depends on, but for the lanes and their addresses. Never 0.
static inline uint32_t request_kind(const struct access_site *site, enum space space) {
    return (uint32_t)site->bytes << 24 | site->operation << 16 | site->access << 8 | space;
}

// Where a byte of a lane's private memory is.
static inline char *local_byte(const struct warp *warp, uint32_t lanes, uint64_t lane,
                               uint32_t offset) {
    return warp->local + ((size_t)(offset - LOCAL_START) / 4 * lanes + lane) * 4 + offset % 4;
}

// Points the site's state at the memory around a generic address. False if it must go lane by lane.
bool site_aim(struct warp *warp, uint32_t site, uint64_t address);
// Makes every site look its memory up again.
void sites_forget(struct worker *worker);

// Computes the cost of the state's shape with its first lane at this address, and remembers it.
struct short_cost shape_cost(const struct warp *warp, uint32_t site, uint64_t first);
// Keeps this request as the worst of its site.
void shape_keep_as_worst(struct warp *warp, const struct site_state *state, uint64_t first,
                         uint32_t waste);

// Passes this request to recording_observe.
void shape_observe(struct warp *warp, uint32_t site, uint64_t first);

// Serves any load, store or atomic operation, lane by lane, or raises the fault of its first lane.
const struct instruction *access_by_lane(struct warp *warp, const struct instruction *instruction);

// Does one lane's atomic operation on the host's memory.
void atomic_apply(struct warp *warp, const struct instruction *instruction, unsigned lane,
                  void *memory, bool contended);
// `old` and `value` made into one, as numbers of `bytes` bytes.
uint64_t combine(enum combination combination, unsigned bytes, uint64_t old, uint64_t value);

// Reads memory for a service, without counting. False after a fault.
bool memory_read(struct warp *warp, const struct instruction *instruction, unsigned lane,
                 uint64_t address, void *bytes, size_t size);

// Raises the fault of an access that is out of bounds. Always NULL.
const struct instruction *fault_at_address(struct warp *warp, const struct instruction *instruction,
                                           unsigned lane, enum access access, uint64_t address,
                                           size_t bytes);

#endif
