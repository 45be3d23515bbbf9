// The steps that most of a kernel's time goes to. This file is built once for each kind of vector
// instructions and each number of lanes: LANES is that number, and STEPS names the table.
#include "emulator/engine/run/steps.h"
#include "emulator/engine/run/vector_memory.h"

STEP(commit_narrow) {
    commit(warp, instruction->operands[0], false);
    CONTINUE_AT(instruction + 1);
}

STEP(commit_wide) {
    commit(warp, instruction->operands[0], true);
    CONTINUE_AT(instruction + 1);
}

// NOLINTBEGIN(bugprone-macro-parentheses, misc-redundant-expression): types; x != x finds a NaN
#define ROW(name, result_type, a_type, b_type, c_type, expression)                                 \
    STEP(step_##name) {                                                                            \
        enum { bits = 8 * sizeof(a_type) };                                                        \
        const a_type *as = register_at(warp, instruction->operands[1]);                            \
        const b_type *bs = register_at(warp, instruction->operands[2]);                            \
        const c_type *cs = register_at(warp, instruction->operands[3]);                            \
        __attribute__((unused)) u32 immediate = instruction->immediate;                            \
        bool whole = is_whole(warp);                                                               \
        result_type *results = result_at(warp, instruction->operands[0], whole);                   \
        ALL_LANES (lane) {                                                                         \
            a_type a = as[lane];                                                                   \
            __attribute__((unused)) b_type b = bs[lane];                                           \
            __attribute__((unused)) c_type c = cs[lane];                                           \
            results[lane] = (result_type)(expression);                                             \
        }                                                                                          \
        if (whole) CONTINUE_AT(instruction + 1);                                                   \
        return (sizeof(result_type) == 8 ? commit_wide : commit_narrow)(warp, instruction);        \
    }
LANEWISE_OPERATIONS(ROW)
#undef ROW
// NOLINTEND(bugprone-macro-parentheses, misc-redundant-expression)

// Control flow -------------------------------------------------------------------------------

OUT_OF_LINE const struct instruction *catch_up(struct warp *warp, const struct instruction *next) {
    warp_park(warp, next, warp->mask, PATH_READY);
    return warp_resume(warp);
}

LANE_FUNCTION const struct instruction *go_to(struct warp *warp, const struct instruction *next) {
    if (UNLIKELY(next >= warp->limit)) return catch_up(warp, next);
    CONTINUE_AT(next);
}

STEP(step_jump) {
    return go_to(warp, instruction + instruction->targets[0]);
}

OUT_OF_LINE const struct instruction *diverge(struct warp *warp,
                                              const struct instruction *instruction, u64 taken) {
    bool taken_first = instruction->targets[0] < instruction->targets[1];
    const struct instruction *later = instruction + instruction->targets[taken_first];
    u64 first_lanes = taken_first ? taken : warp->mask & ~taken;
    warp_park(warp, later, warp->mask & ~first_lanes, PATH_READY);
    if (later < warp->limit) warp->limit = later;
    warp->mask = first_lanes;
    return go_to(warp, instruction + instruction->targets[!taken_first]);
}

STEP(step_branch) {
    u64 taken = nonzero_lanes(register_at(warp, instruction->operands[0])) & warp->mask;
    if (!taken) return go_to(warp, instruction + instruction->targets[1]);
    if (taken == warp->mask) return go_to(warp, instruction + instruction->targets[0]);
    return diverge(warp, instruction, taken);
}

// This returns to the caller's loop, so the stack stays short even if no tail call is a jump.
STEP(step_repeat) {
    const struct instruction *next = instruction + instruction->targets[0];
    return UNLIKELY(--warp->stamina == 0) ? warp_pause(warp, next, PATH_READY, PAUSE_TIRED) : next;
}

// Shuffles and votes of the running lanes -------------------------------------------------------

// Whether each running lane names just those, or none.
LANE_FUNCTION bool needs_no_meeting(const struct warp *warp, const u32 *members) {
    static const _Alignas(REGISTER_ALIGNMENT) s32 no_distances[LANES];
    u32 named = members[first_lane(warp->mask)];
    return (!named || (named & warp->live) == warp->mask) &&
           !(narrow_strays(members, named, no_distances) & warp->mask);
}

STEP(step_simple_collective) {
    const operand *operands = instruction->operands;
    if (is_wide(operands[2]) || !needs_no_meeting(warp, register_at(warp, operands[1])))
        return step_collective(warp, instruction);
    const u32 *values = register_at(warp, operands[2]);
    bool whole = is_whole(warp);
    void *results = result_at(warp, operands[0], whole);
    if (instruction->immediate == COLLECTIVE_GATHER) {
        _Alignas(REGISTER_ALIGNMENT) u32 offered[LANES] = {0};
        blend_narrow(offered, values, warp->mask);
        permute(results, offered, register_at(warp, operands[3]));
    } else if (instruction->immediate == COLLECTIVE_BALLOT) {
        u64 ballot = nonzero_lanes(values) & warp->mask;
        ALL_LANES (lane) ((lane_set *)results)[lane] = (lane_set)ballot;
    } else {
        return step_collective(warp, instruction);
    }
    if (!whole) commit(warp, operands[0], is_wide(operands[0]));
    CONTINUE_AT(instruction + 1);
}

step_function *const STEPS[OPCODE_COUNT] = {[OP_LOAD_WORD] = step_load_word,
                                            [OP_LOAD] = step_access,
                                            [OP_STORE_WORD] = step_store_word,
                                            [OP_STORE] = step_access,
                                            [OP_ATOMIC] = step_atomic,
                                            [OP_JUMP] = step_jump,
                                            [OP_BRANCH] = step_branch,
                                            [OP_REPEAT] = step_repeat,
                                            [OP_COLLECTIVE] = step_simple_collective,
#define ROW(name, ...) [OP_##name] = step_##name,
                                            LANEWISE_OPERATIONS(ROW)
#undef ROW
};
