// An innermost loop as the decisions see it: operations in a straight line, with no LLVM in them.
// Branches have become guards and selects, and an address that moves by a fixed stride is no
// operation, but a place in a stream.
#ifndef KERNHONE_LEARN_LOOPS_BODY_H
#define KERNHONE_LEARN_LOOPS_BODY_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MOST_OPERATIONS = 128,
    LONGEST_STRIP = 64,
    SHORTEST_STRIP = 16,
    EMBEDDING_WIDTH = 32,
    ABSENT = -1,
};

// A set of operations, of streams or of nodes.
typedef unsigned __int128 bits;

#define BIT(number) ((bits)1 << (number))
// NOLINTBEGIN(bugprone-macro-parentheses): `number` is a name being declared
#define EACH_BIT(number, set)                                                                      \
    for (bits rest_##number = (set); rest_##number; rest_##number &= rest_##number - 1)            \
        for (int number = first_bit(rest_##number); number != ABSENT; number = ABSENT)
// NOLINTEND(bugprone-macro-parentheses)

static inline bool has_bit(bits set, int number) {
    return set >> number & 1;
}

// The set is not empty.
static inline int first_bit(bits set) {
    return (uint64_t)set ? __builtin_ctzll((uint64_t)set)
                         : 64 + __builtin_ctzll((uint64_t)(set >> 64));
}

static inline int count_bits(bits set) {
    return __builtin_popcountll((uint64_t)set) + __builtin_popcountll((uint64_t)(set >> 64));
}

static inline bits first_bits(int count) {
    return count == MOST_OPERATIONS ? ~(bits)0 : BIT(count) - 1;
}

enum operation_kind {
    OPERATION_INDUCTION,
    OPERATION_CARRY, // gives what `previous` gave one iteration before
    OPERATION_LOAD,
    OPERATION_STORE,
    OPERATION_INTEGER,
    OPERATION_MULTIPLY,
    OPERATION_COMPARE,
    OPERATION_SELECT,
    OPERATION_CONVERT,
    OPERATION_FLOAT_ADD,
    OPERATION_FLOAT_MULTIPLY,
    OPERATION_FLOAT_FUSED,
    OPERATION_FLOAT_DIVIDE, // or a square root
    OPERATION_DIVIDE,
    OPERATION_CALL, // without side effects, and without a vector form
    OPERATION_KIND_COUNT,
};

struct operation {
    bits inputs;    // of the same iteration, and so earlier in the body; with the guard
    bits may_alias; // the earlier accesses that it may overlap, in any two iterations
    int64_t offset; // in bytes, from the start of its stream
    enum operation_kind kind;
    int bytes;    // of the widest value that it takes or gives
    int guard;    // it runs only when this one gives true; or ABSENT
    int previous; // ABSENT if a carry takes a value from outside the loop
    int stream;   // ABSENT unless it is an access whose address has a fixed stride
    int fold;     // not 0 if it may be reassociated, with operations of the same number
    float share;  // of the iterations in which the loop as written runs it
    float embedding[EMBEDDING_WIDTH];
};

// Accesses whose addresses are a known distance apart.
struct stream {
    int64_t stride;
    int64_t low, high; // the bytes that one iteration may touch, without `high`
};

struct body {
    struct operation operations[MOST_OPERATIONS];
    struct stream streams[MOST_OPERATIONS];
    int operation_count, stream_count;
    // The new loops take turns, this many iterations at a time. So nothing moves farther than that.
    int strip;
    int trips;        // the most iterations; 0 if that is unknown or large
    int vector_bytes; // the target's
    // The widest vectors that LLVM finds the accesses of the loop as written to allow; 0 for none.
    int plain_vector_bytes;
    bool has_masks;    // the target has masked loads and stores
    bool has_live_out; // code after the loop uses a value from it
};

// A loop that is known to be short gets shorter strips, so that less of it is left over.
static inline int strip_for(int trips) {
    int strip = LONGEST_STRIP;
    while (strip > SHORTEST_STRIP && trips && trips < 4 * strip && trips % strip) strip /= 2;
    return strip;
}

static inline bool is_access(const struct operation *operation) {
    return operation->kind == OPERATION_LOAD || operation->kind == OPERATION_STORE;
}

#endif
