// A decoded kernel: what decode/ makes of the IR, and all that run/ needs to execute it.
//
// A register holds one number for each lane of a warp: 32 bits if it is narrow, 64 if it is wide.
// Shorter integers are kept zero-extended, and a condition is 0 or 1. An instruction writes only
// the active lanes, so each lane behaves as a thread of its own whatever the others do.
#ifndef KERNHONE_EMULATOR_ENGINE_PROGRAM_H
#define KERNHONE_EMULATOR_ENGINE_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "emulator/engine/lanewise.h"
#include "model/rules.h"

// Addresses ----------------------------------------------------------------------------------

// Shared and private pointers are 32-bit offsets. As generic pointers they lie in windows that no
// host address can be in, and so do functions.
#define WINDOW_BYTES ((uint64_t)1 << 32)
#define SHARED_WINDOW ((uint64_t)1 << 57)
#define LOCAL_WINDOW ((uint64_t)2 << 57)
#define FUNCTION_WINDOW ((uint64_t)3 << 57)

enum {
    // Each shared array lies in the middle of a region of its own, so that running off its end
    // does not reach the next one. Region 0 holds the null pointer.
    SHARED_REGION_BYTES = 1 << 20,
    DYNAMIC_SHARED_REGION = 1,
    RESERVED_SHARED_REGION = 2, // what NVIDIA's driver sets aside for cooperative groups
    RESERVED_SHARED_BYTES = 1024,
    FIRST_STATIC_REGION = 3,
    MOST_SHARED_ARRAYS = 4000,

    WIDEST_ACCESS = 16,
    LOCAL_START = 4096,
    MOST_LOCAL_BYTES = 512 * 1024,
    MOST_NESTED_CALLS = 4096,
};

static inline uint32_t shared_region_start(size_t region) {
    return (uint32_t)(region * SHARED_REGION_BYTES + SHARED_REGION_BYTES / 2);
}

// Operands -----------------------------------------------------------------------------------

// Where a register lives. Only the frame and the transfer area are ever written.
enum area {
    AREA_FRAME,    // of the running function
    AREA_CONSTANT, // the program's literals
    AREA_LAUNCH,   // enum launch_slot
    AREA_BLOCK,    // the block's x, y and z
    AREA_THREAD,   // enum thread_slot
    AREA_TRANSFER, // arguments and results of calls: a narrow and a wide slot for each position
    AREA_LIMIT = 8,
};

enum launch_slot {
    SLOT_BLOCK_SIZE,
    SLOT_GRID_SIZE = 3,
    SLOT_DYNAMIC_SHARED_BYTES = 6,
    SLOT_COOPERATIVE,
    SLOT_FIRST_ARGUMENT,
};
enum thread_slot { SLOT_THREAD_INDEX, SLOT_LANE = 3, SLOT_WARP, THREAD_SLOT_COUNT };

// An area, a width, and a byte offset in the area.
typedef uint32_t operand;
enum { OPERAND_WIDE = AREA_LIMIT, OPERAND_OFFSET_SHIFT = 4, MOST_AREA_BYTES = 1 << 27 };

static inline operand make_operand(enum area area, size_t offset, bool wide) {
    return (operand)offset << OPERAND_OFFSET_SHIFT | (wide ? OPERAND_WIDE : 0) | area;
}
static inline enum area operand_area(operand it) {
    return (enum area)(it % AREA_LIMIT);
}
static inline uint32_t operand_offset(operand it) {
    return it >> OPERAND_OFFSET_SHIFT;
}
static inline bool is_wide(operand it) {
    return it & OPERAND_WIDE;
}

// Outside the frame and the constants, a slot has room for a register of either width.
static inline size_t slot_offset(uint32_t lanes, size_t slot) {
    return slot * lanes * sizeof(uint64_t);
}

static inline operand transfer_operand(uint32_t lanes, size_t position, bool wide) {
    return make_operand(AREA_TRANSFER, slot_offset(lanes, 2 * position + wide), wide);
}

// Instructions -------------------------------------------------------------------------------

// The comments give the operands in order, then what else is used.
enum opcode {
#define ROW(name, ...) OP_##name,
    TWIN_OPERATIONS(ROW) TWIN_COUNT,
    LAST_TWIN = TWIN_COUNT - 1,
    SINGLE_OPERATIONS(ROW) LANEWISE_COUNT, // result, a, b, c
#undef ROW
    OP_SCALAR = LANEWISE_COUNT, // result, up to four sources; scalar, immediate
    OP_MATH,                    // result, up to four sources, all doubles; math
    OP_SET_ROUNDING,            // immediate: enum rounding, for the instructions that follow
    OP_LOCAL_ADDRESS,           // result; immediate: an offset in the function's local memory
    OP_CLOCK,                   // result
    OP_COUNT_BLOCK,             // immediate: the basic block that starts here

    // Address, then data. All use displacement, and immediate: the site.
    OP_LOAD_WORD,
    OP_LOAD,
    OP_STORE_WORD,
    OP_STORE,
    OP_ATOMIC, // address, result, operand, expected value

    OP_LABEL,         // only while decoding
    OP_JUMP,          // targets[0]
    OP_BRANCH,        // condition; targets[0] where it holds, else targets[1]
    OP_REPEAT,        // targets[0]: the one way to go backward
    OP_CALL,          // immediate: the function
    OP_CALL_INDIRECT, // pointer; signature
    OP_RETURN,
    OP_EXIT,

    OP_COLLECTIVE,    // result, members, value, source lane; immediate: enum collective
    OP_BARRIER,       // number, thread count or zero, vote; immediate: enum barrier_use
    OP_BARRIER_VOTES, // result: how many threads voted yes at the last barrier
    OP_POLL,          // address, value: follows a read that another thread may be meant to change
    OP_SIGNAL,        // address, value: follows a write that another thread may be waiting for
    OP_SERVICE,       // result; service, immediate: how many wide arguments are in transfer
    OP_FAULT,         // message, immediate: enum fault_kind
    OPCODE_COUNT
};

enum rounding { ROUND_NEAREST, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP, ROUND_AWAY };

// What the lanes of a warp do together. Each lane waits for those that its `members` names and
// works with them; a lane that names none works with whichever lanes are active. Lanes that come by
// different paths meet only if they name the same members and their instructions the same `name`.
enum collective {
    COLLECTIVE_GATHER,  // the value of the source lane, or 0 if that takes no part
    COLLECTIVE_SCATTER, // the value of the highest lane that names this one
    COLLECTIVE_BALLOT,
    COLLECTIVE_MATCH,
    COLLECTIVE_REDUCE, // plus an enum combination
};

// How an atomic operation or a reduction makes one number of two.
enum combination {
    COMBINE_EXCHANGE,
    COMBINE_COMPARE_EXCHANGE,
    COMBINE_ADD,
    COMBINE_SUBTRACT,
    COMBINE_AND,
    COMBINE_NAND,
    COMBINE_OR,
    COMBINE_XOR,
    COMBINE_MINIMUM,
    COMBINE_MAXIMUM,
    COMBINE_MINIMUM_SIGNED,
    COMBINE_MAXIMUM_SIGNED,
    COMBINE_INCREMENT,
    COMBINE_DECREMENT,
    COMBINE_SUBTRACT_IF_ABLE,
    COMBINE_SUBTRACT_SATURATED,
    COMBINE_ARRIVE, // at a barrier in memory
    COMBINE_FLOAT_ADD,
    COMBINE_FLOAT_SUBTRACT,
    COMBINE_FLOAT_MINIMUM,
    COMBINE_FLOAT_MAXIMUM,
};

// A barrier in memory has its phase in the top bit. Below that are how many arrivals each phase
// takes, in units of ARRIVAL_DROPS; how many bytes of bulk copies this one still expects, in units
// of ARRIVAL_BYTES; and how many arrivals it still needs. An arrival subtracts from any of them.
// Bytes may come before they are expected: that borrows from the field above, until they are.
#define ARRIVAL_DROPS ((uint64_t)1 << 42)
#define ARRIVAL_BYTES ((uint64_t)1 << 20)

enum float_format { FORMAT_F16, FORMAT_BF16, FORMAT_F32, FORMAT_F64 };

static inline unsigned format_bits(enum float_format format) {
    return format == FORMAT_F64 ? 64 : format == FORMAT_F32 ? 32 : 16;
}

enum barrier_use { BARRIER_WAIT, BARRIER_VOTE, BARRIER_ARRIVE, BARRIER_GRID };

struct warp;
struct instruction;

// Executes one instruction or more, and gives the next; NULL ends the warp's turn.
typedef const struct instruction *step_function(struct warp *, const struct instruction *);
// These three work on one lane. A service gives false after it has raised a fault.
typedef uint64_t scalar_function(const uint64_t sources[4], uint32_t immediate);
typedef double math_function(const double sources[4]);
typedef bool service_function(struct warp *, const struct instruction *, unsigned lane,
                              const uint64_t *arguments, uint64_t *result);

enum { MOST_OPERANDS = 6, MOST_SERVICE_ARGUMENTS = 10 };

struct instruction {
    step_function *step;
    operand operands[MOST_OPERANDS];
    uint32_t immediate;
    uint16_t opcode;
    uint8_t written; // a bit for each operand that is a result
    union {
        int64_t displacement;
        int32_t targets[2]; // relative to this instruction
        scalar_function *scalar;
        math_function *math;
        service_function *service;
        const char *message;
        const char *name;
        const void *signature;
    };
};

// Programs -----------------------------------------------------------------------------------

// One memory instruction. Each lane moves `bytes`, to or from registers of `part_bytes` each.
struct access_site {
    const void *origin; // the IR instruction
    uint64_t window;    // that a narrow address is an offset in; 0 for a wide one
    uint8_t access, operation;
    uint8_t bytes, part_bytes;
    uint8_t extent;    // how many of the bytes must be in bounds: a merged load may have a tail
    uint8_t alignment; // that the address must have
    uint8_t combination, format; // of an atomic operation
    bool is_request;
    bool synchronises; // a volatile or atomic load or store
};

// A frame holds the narrow registers, then the wide ones.
struct function {
    size_t entry; // among the program's instructions
    uint64_t address;
    const void *signature; // the same for functions of one type
    uint32_t narrow_count, wide_count;
    uint32_t local_bytes, local_alignment;
};

struct counted_block {
    const void *origin; // the IR's basic block
    uint32_t number;    // in its function
};

// What fills one launch slot: `bytes` of the arguments from `offset`, which hold `bits` bits.
struct argument_part {
    uint32_t offset;
    uint8_t bytes, bits;
};

struct program {
    struct arena arena;
    struct instruction *instructions;
    const void **origins;       // for each instruction, the IR instruction that it came from
    struct function *functions; // the kernel is first
    struct access_site *sites;
    struct argument_part *argument_parts;
    struct counted_block *blocks; // none unless they are to be counted
    size_t function_count, site_count, argument_part_count, block_count;
    char *constants;
    size_t transfer_slots;
    size_t reserved_shared_bytes; // 0 unless the kernel asks where they are
    // Whether a block can see what others have done, through atomic results, volatile reads or the
    // heap. Then the order of blocks may decide the counts.
    bool observes_other_blocks;
};

#endif
