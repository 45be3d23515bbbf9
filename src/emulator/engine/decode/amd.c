// AMD's intrinsics, and its kernel library, OCKL.
#include <string.h>

#include "emulator/engine/decode/decoder.h"
#include "emulator/engine/decode/scalars.h"
#include "emulator/engine/run/services.h"

// A call, with the first part of each argument.
struct call {
    struct decoder *decoder;
    LLVMValueRef instruction;
    const char *rest; // of its name, after the stem
    operand sources[6];
};

// Gives 0 for what it cannot do. The result is then made as wide as the call's type.
#define EXPAND(name)                                                                               \
    static operand name(const struct call *call, __attribute__((unused)) int detail)

static operand number(const struct call *call, uint64_t value) {
    return literal(call->decoder, value, false);
}

static operand lane_of(const struct call *call) {
    return slot(call->decoder, AREA_THREAD, SLOT_LANE);
}

// Where a thread is ----------------------------------------------------------------------------

enum quantity { THREAD_INDEX, BLOCK_INDEX, BLOCK_SIZE, GRID_SIZE, GLOBAL_INDEX, GLOBAL_SIZE };

static operand quantity_along(struct decoder *decoder, enum quantity quantity, uint64_t axis) {
    if (axis > 2)
        return literal(decoder,
                       quantity == BLOCK_SIZE || quantity == GRID_SIZE || quantity == GLOBAL_SIZE,
                       false);
    const operand plain[] = {
        [THREAD_INDEX] = slot(decoder, AREA_THREAD, SLOT_THREAD_INDEX + axis),
        [BLOCK_INDEX] = slot(decoder, AREA_BLOCK, axis),
        [BLOCK_SIZE] = slot(decoder, AREA_LAUNCH, SLOT_BLOCK_SIZE + axis),
        [GRID_SIZE] = slot(decoder, AREA_LAUNCH, SLOT_GRID_SIZE + axis),
    };
    if (quantity < GLOBAL_INDEX) return plain[quantity];
    if (quantity == GLOBAL_SIZE)
        return EMIT(decoder, OP_MULTIPLY, plain[GRID_SIZE], plain[BLOCK_SIZE]);
    return EMIT(decoder, OP_ADD, EMIT(decoder, OP_MULTIPLY, plain[BLOCK_INDEX], plain[BLOCK_SIZE]),
                plain[THREAD_INDEX]);
}

EXPAND(position) {
    struct decoder *decoder = call->decoder;
    uint64_t axis;
    if (*call->rest) return quantity_along(decoder, detail, (uint64_t)(call->rest[1] - 'x'));
    if (is_literal(decoder, call->sources[0], &axis)) return quantity_along(decoder, detail, axis);
    operand result = quantity_along(decoder, detail, 3);
    for (axis = 0; axis < 3; axis++)
        result = EMIT(decoder, OP_SELECT, quantity_along(decoder, detail, axis), result,
                      emit_by(decoder, OP_EQUAL, call->sources[0], axis));
    return result;
}

EXPAND(launch_memory) {
    return literal(call->decoder,
                   (uintptr_t)call->decoder->kernel->module->engine->launch_memory + (size_t)detail,
                   true);
}

EXPAND(fixed) {
    return number(call, (uint64_t)detail);
}

EXPAND(wave_size) {
    return number(call, call->decoder->lanes);
}

EXPAND(static_shared_bytes) {
    return number(call, call->decoder->kernel->public.static_shared_bytes);
}

EXPAND(is_cooperative) {
    return slot(call->decoder, AREA_LAUNCH, SLOT_COOPERATIVE);
}

EXPAND(lane_index) {
    return lane_of(call);
}

EXPAND(read_clock) {
    return emit_clock(call->decoder, true);
}

EXPAND(test_space) {
    return is_in_space(call->decoder, call->sources[0], (unsigned)detail);
}

// Lanes together -----------------------------------------------------------------------------

static operand ballot_of(struct decoder *decoder, operand vote) {
    return emit_collective(decoder, COLLECTIVE_BALLOT, vote, 0);
}

static operand ones_below_lane(const struct call *call, operand bits) {
    struct decoder *decoder = call->decoder;
    operand own = EMIT(decoder, OP_SHIFT_LEFT, literal_like(decoder, 1, bits), lane_of(call));
    return EMIT(decoder, OP_COUNT_ONES,
                EMIT(decoder, OP_AND, bits, emit_by(decoder, OP_SUBTRACT, own, 1)));
}

// `detail` is where the 32 bits lie in the wave's mask.
EXPAND(count_lanes_below) {
    struct decoder *decoder = call->decoder;
    uint64_t mask;
    operand count;
    if (is_literal(decoder, call->sources[0], &mask) && mask == UINT32_MAX)
        count = detail ? emit_by(decoder, OP_SUBTRACT,
                                 emit_by(decoder, OP_MAXIMUM, lane_of(call), 32), 32)
                       : emit_by(decoder, OP_MINIMUM, lane_of(call), 32);
    else
        count = ones_below_lane(call, emit_by(decoder, OP_SHIFT_LEFT,
                                              EMIT(decoder, OP_WIDEN, call->sources[0]),
                                              (uint64_t)detail));
    return EMIT(decoder, OP_ADD, call->sources[1], count);
}

EXPAND(rank_among_active) {
    return ones_below_lane(call, ballot_of(call->decoder, number(call, 1)));
}

EXPAND(ballot) {
    return ballot_of(call->decoder, call->sources[0]);
}

EXPAND(own_bit) {
    return wrap(call->decoder, EMIT(call->decoder, OP_SHIFT_RIGHT, call->sources[0], lane_of(call)),
                1);
}

// Only the execution mask can be read.
EXPAND(read_register) {
    char *name = LLVMPrintValueToString(LLVMGetOperand(call->instruction, 0));
    bool is_mask = strstr(name, "\"exec"), is_high = strstr(name, "_hi");
    LLVMDisposeMessage(name);
    if (!is_mask) return 0;
    return emit_by(call->decoder, OP_SHIFT_RIGHT, ballot_of(call->decoder, number(call, 1)),
                   is_high ? 32 : 0);
}

EXPAND(ballot_of_comparison) {
    struct decoder *decoder = call->decoder;
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(call->instruction, 0));
    uint64_t predicate;
    enum float_format format;
    if (!is_literal(decoder, call->sources[2], &predicate)) return 0;
    if (format_of(type, &format))
        return predicate > LLVMRealPredicateTrue
                   ? 0
                   : ballot_of(decoder, compare_floats(decoder, predicate, format, call->sources[0],
                                                       call->sources[1]));
    if (predicate < LLVMIntEQ || predicate > LLVMIntSLE) return 0;
    return ballot_of(decoder, compare_integers(decoder, predicate, element_bits(decoder, type),
                                               call->sources[0], call->sources[1]));
}

EXPAND(any_or_all) {
    struct decoder *decoder = call->decoder;
    operand against =
        ballot_of(decoder, emit_by(decoder, detail ? OP_EQUAL : OP_UNEQUAL, call->sources[0], 0));
    return emit_by(decoder, detail ? OP_EQUAL : OP_UNEQUAL, against, 0);
}

static operand gather(const struct call *call, operand value, operand lane) {
    return emit_collective(call->decoder, COLLECTIVE_GATHER, value, lane);
}

EXPAND(permute) {
    return emit_collective(call->decoder, (uint32_t)detail, call->sources[1],
                           emit_by(call->decoder, OP_SHIFT_RIGHT, call->sources[0], 2));
}

EXPAND(read_lane) {
    operand lane = detail ? emit_collective(call->decoder, COLLECTIVE_REDUCE + COMBINE_MINIMUM,
                                            lane_of(call), 0)
                          : call->sources[1];
    return gather(call, call->sources[0], lane);
}

enum { NO_LANE = 255 };

static uint64_t quad_source(uint64_t lane, uint32_t choices) {
    return (lane & ~3u) | (choices >> 2 * (lane & 3) & 3);
}

static uint64_t swizzle_source(const uint64_t sources[4], uint32_t pattern) {
    uint64_t lane = sources[0];
    if (pattern & 0x8000) return quad_source(lane, pattern);
    return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
}

EXPAND(swizzle) {
    uint64_t pattern;
    if (!is_literal(call->decoder, call->sources[1], &pattern) || pattern >= 0xc000) return 0;
    return gather(call, call->sources[0],
                  emit_scalar(call->decoder, swizzle_source, false, (operand[4]){lane_of(call)},
                              (uint32_t)pattern));
}

// The lane that a data-parallel primitive reads. A row is 16 lanes.
static uint64_t primitive_source(const uint64_t sources[4], uint32_t control) {
    uint64_t lane = sources[0], row = lane & ~15u, column = lane & 15, amount = control & 15;
    if (control < 0x100) return quad_source(lane, control);
    switch (control & ~15u) {
    case 0x100: return column + amount < 16 ? lane + amount : NO_LANE;
    case 0x110: return column >= amount ? lane - amount : NO_LANE;
    case 0x120: return row | ((column - amount) & 15);
    case 0x150: return row | amount;
    case 0x160: return lane ^ amount;
    default: break;
    }
    switch (control) {
    case 0x130: return lane < 63 ? lane + 1 : NO_LANE;
    case 0x134: return (lane + 1) & 63;
    case 0x138: return lane ? lane - 1 : NO_LANE;
    case 0x13c: return (lane - 1) & 63;
    case 0x140: return lane ^ 15;
    case 0x141: return lane ^ 7;
    case 0x142: return row ? row - 1 : NO_LANE;
    case 0x143: return lane >= 32 ? 31 : NO_LANE;
    default: return NO_LANE;
    }
}

// `detail` is whether the first argument is the value for lanes that get none.
EXPAND(data_parallel_move) {
    struct decoder *decoder = call->decoder;
    const operand *sources = call->sources + detail;
    uint64_t control, rows, banks, zeroes, writing = 0;
    if (!is_literal(decoder, sources[1], &control) || !is_literal(decoder, sources[2], &rows) ||
        !is_literal(decoder, sources[3], &banks) || !is_literal(decoder, sources[4], &zeroes))
        return 0;
    for (unsigned lane = 0; lane < MAX_LANES; lane++)
        writing |= (rows >> lane / 16 & banks >> lane / 4 % 4 & 1) << lane;
    operand source = emit_scalar(decoder, primitive_source, false, (operand[4]){lane_of(call)},
                                 (uint32_t)control);
    operand valid = EMIT(decoder, OP_AND, emit_by(decoder, OP_UNEQUAL, source, NO_LANE),
                         gather(call, number(call, 1), source));
    operand zero = literal_like(decoder, 0, sources[0]), old = detail ? call->sources[0] : zero;
    operand moved =
        EMIT(decoder, OP_SELECT, gather(call, sources[0], source), zeroes ? zero : old, valid);
    operand writes = wrap(
        decoder, EMIT(decoder, OP_SHIFT_RIGHT, literal(decoder, writing, true), lane_of(call)), 1);
    return EMIT(decoder, OP_SELECT, moved, old, writes);
}

EXPAND(barrier) {
    return emit_barrier(call->decoder, detail, 0, 0, 0);
}

// HIP passes these only 0 or 1.
EXPAND(block_vote) {
    return emit_block_vote(call->decoder, detail, 0, 0,
                           emit_by(call->decoder, OP_UNEQUAL, call->sources[0], 0));
}

// Arithmetic ---------------------------------------------------------------------------------

EXPAND(lanewise) {
    return EMIT(call->decoder, detail, call->sources[0], call->sources[1]);
}

EXPAND(leading_zeros) {
    operand count = EMIT(call->decoder, OP_LEADING_ZEROS, call->sources[0]);
    return emit_by(call->decoder, OP_SUBTRACT, count, (uint64_t)detail);
}

EXPAND(multiply_24) {
    struct decoder *decoder = call->decoder;
    operand left = resize(decoder, wrap(decoder, call->sources[0], 24), 24, 32, detail);
    return EMIT(decoder, OP_MULTIPLY, left,
                resize(decoder, wrap(decoder, call->sources[1], 24), 24, 32, detail));
}

EXPAND(add_distance) {
    struct decoder *decoder = call->decoder;
    operand high = EMIT(decoder, OP_MAXIMUM, call->sources[0], call->sources[1]);
    operand low = EMIT(decoder, OP_MINIMUM, call->sources[0], call->sources[1]);
    return EMIT(decoder, OP_ADD, EMIT(decoder, OP_SUBTRACT, high, low), call->sources[2]);
}

EXPAND(extract_field) {
    struct decoder *decoder = call->decoder;
    operand start = wrap(decoder, call->sources[1], 5), length = wrap(decoder, call->sources[2], 5);
    if (detail)
        return emit_scalar(decoder, extract_signed_field, false,
                           (operand[4]){call->sources[0], start, length}, 32);
    operand mask =
        emit_by(decoder, OP_SUBTRACT, EMIT(decoder, OP_SHIFT_LEFT, number(call, 1), length), 1);
    return EMIT(decoder, OP_AND, EMIT(decoder, OP_SHIFT_RIGHT, call->sources[0], start), mask);
}

static operand packed_argument(const struct call *call, unsigned index) {
    LLVMValueRef argument = LLVMGetOperand(call->instruction, index);
    return extract_bits(call->decoder, value_of(call->decoder, argument),
                        element_bits(call->decoder, LLVMTypeOf(argument)), 0, 32);
}

// `detail` is the number of products, negative if they are signed.
EXPAND(dot) {
    struct decoder *decoder = call->decoder;
    operand sources[4] = {packed_argument(call, 0), packed_argument(call, 1), call->sources[2]},
            sums[2];
    unsigned count = (unsigned)abs(detail);
    for (unsigned clamps = 0; clamps < 2; clamps++)
        sums[clamps] = emit_scalar(decoder, dot_product, false, sources,
                                   JOB_BITS(struct dot_job, count, 32 / count, 32 / count,
                                            detail < 0, detail < 0, clamps));
    uint64_t known;
    return is_literal(decoder, call->sources[3], &known)
               ? sums[known != 0]
               : EMIT(decoder, OP_SELECT, sums[1], sums[0], call->sources[3]);
}

EXPAND(dot_of_halves) {
    struct decoder *decoder = call->decoder;
    operand sum = call->sources[2];
    for (unsigned element = 0; element < 2; element++) {
        operand left =
            EMIT(decoder, OP_F16_TO_F32, operand_element(decoder, call->instruction, 0, element));
        operand right =
            EMIT(decoder, OP_F16_TO_F32, operand_element(decoder, call->instruction, 1, element));
        sum = EMIT(decoder, OP_FUSED_MULTIPLY_ADD, left, right, sum);
    }
    return EMIT(decoder, OP_SELECT, EMIT(decoder, OP_FLOAT_SATURATE, sum), sum, call->sources[3]);
}

EXPAND(add_atomically) {
    struct access_site site = {.bytes = 4, .combination = COMBINE_FLOAT_ADD, .format = FORMAT_F32};
    return emit_atomic(call->decoder,
                       address_of(call->decoder, LLVMGetOperand(call->instruction, 0)), site,
                       call->sources[1], 0, false);
}

// The table ----------------------------------------------------------------------------------

#define AMDGCN "llvm.amdgcn."

static const struct {
    const char *stem;
    operand (*expand)(const struct call *, int detail);
    int detail;
} functions[] = {
    {AMDGCN "workitem.id", position, THREAD_INDEX},
    {AMDGCN "workgroup.id", position, BLOCK_INDEX},
    {"__ockl_get_local_id", position, THREAD_INDEX},
    {"__ockl_get_group_id", position, BLOCK_INDEX},
    {"__ockl_get_local_size", position, BLOCK_SIZE},
    {"__ockl_get_num_groups", position, GRID_SIZE},
    {"__ockl_get_global_id", position, GLOBAL_INDEX},
    {"__ockl_get_global_size", position, GLOBAL_SIZE},
    {AMDGCN "kernarg.segment.ptr", launch_memory, offsetof(struct launch_memory, arguments)},
    {AMDGCN "implicitarg.ptr", launch_memory, offsetof(struct launch_memory, hidden)},
    {AMDGCN "dispatch.ptr", launch_memory, offsetof(struct launch_memory, dispatch)},
    {AMDGCN "wavefrontsize", wave_size, 0},
    {AMDGCN "groupstaticsize", static_shared_bytes, 0},
    {AMDGCN "s.getreg", fixed, 0},
    {AMDGCN "s.memtime", read_clock, 0},
    {AMDGCN "s.memrealtime", read_clock, 0},
    {"__ockl_cyclectr_u64", read_clock, 0},
    {"__ockl_steadyctr_u64", read_clock, 0},
    {AMDGCN "is.shared", test_space, ADDRESS_SHARED},
    {AMDGCN "is.private", test_space, ADDRESS_PRIVATE},
    {"__ockl_lane_u32", lane_index, 0},
    {"__ockl_activelane_u32", rank_among_active, 0},
    {AMDGCN "mbcnt.lo", count_lanes_below, 0},
    {AMDGCN "mbcnt.hi", count_lanes_below, 32},
    {AMDGCN "ballot", ballot, 0},
    {AMDGCN "inverse.ballot", own_bit, 0},
    {"llvm.read_register", read_register, 0},
    {AMDGCN "icmp", ballot_of_comparison, 0},
    {AMDGCN "fcmp", ballot_of_comparison, 0},
    {"__ockl_wfany_i32", any_or_all, false},
    {"__ockl_wfall_i32", any_or_all, true},
    {AMDGCN "ds.bpermute", permute, COLLECTIVE_GATHER},
    {AMDGCN "ds.permute", permute, COLLECTIVE_SCATTER},
    {AMDGCN "ds.swizzle", swizzle, 0},
    {AMDGCN "readlane", read_lane, false},
    {AMDGCN "readfirstlane", read_lane, true},
    {AMDGCN "mov.dpp", data_parallel_move, false},
    {AMDGCN "update.dpp", data_parallel_move, true},
    {AMDGCN "s.barrier.signal", fixed, 0},
    {AMDGCN "s.barrier", barrier, BARRIER_WAIT},
    {"__ockl_grid_sync", barrier, BARRIER_GRID},
    {"__ockl_grid_is_valid", is_cooperative, 0},
    {"__ockl_multi_grid_is_valid", fixed, 0},
    {"__ockl_wgred_add_i32", block_vote, TALLY_COUNT},
    {"__ockl_wgred_and_i32", block_vote, TALLY_ALL},
    {"__ockl_wgred_or_i32", block_vote, TALLY_ANY},
    {"__atomic_work_item_fence", fixed, 0},
    {AMDGCN "wave.barrier", fixed, 0},
    {AMDGCN "s.sleep", fixed, 0},
    {AMDGCN "s.nop", fixed, 0},
    {AMDGCN "s.waitcnt", fixed, 0},
    {AMDGCN "s.setprio", fixed, 0},
    {AMDGCN "sched", fixed, 0},
    {AMDGCN "iglp.opt", fixed, 0},
    {AMDGCN "buffer.wbinvl1", fixed, 0},
    {"__ockl_mul_hi_u32", lanewise, OP_MULTIPLY_HIGH},
    {"__ockl_mul_hi_i32", lanewise, OP_MULTIPLY_HIGH_SIGNED},
    {"__ockl_mul24_u32", multiply_24, false},
    {"__ockl_mul24_i32", multiply_24, true},
    {AMDGCN "mul.u24", multiply_24, false},
    {AMDGCN "mul.i24", multiply_24, true},
    {"__ockl_sadd_u32", add_distance, 0},
    {"__ockl_clz_u8", leading_zeros, 24},
    {"__ockl_clz_u16", leading_zeros, 16},
    {"__ockl_clz_u32", leading_zeros, 0},
    {"__ockl_clz_u64", leading_zeros, 0},
    {AMDGCN "ubfe.i32", extract_field, false},
    {AMDGCN "sbfe.i32", extract_field, true},
    {"__ockl_udot2", dot, 2},
    {"__ockl_udot4", dot, 4},
    {"__ockl_udot8", dot, 8},
    {"__ockl_sdot2", dot, -2},
    {"__ockl_sdot4", dot, -4},
    {"__ockl_sdot8", dot, -8},
    {AMDGCN "udot4", dot, 4},
    {AMDGCN "sdot4", dot, -4},
    {"__ockl_fdot2", dot_of_halves, 0},
    {"__ockl_atomic_add_noret_f32", add_atomically, 0},
};

static const struct {
    const char *name;
    service_function *service;
} services[] = {
    {"__ockl_printf_begin", service_begin_output},
    {"__ockl_fprintf_stdout_begin", service_begin_output},
    {"__ockl_fprintf_stderr_begin", service_begin_complaint},
    {"__ockl_printf_append_string_n", service_append_string},
    {"__ockl_fprintf_append_string_n", service_append_string},
    {"__ockl_printf_append_args", service_append_numbers},
    {"__ockl_fprintf_append_args", service_append_numbers},
    {"__ockl_dm_alloc", service_malloc},
    {"__ockl_dm_dealloc", service_free},
};

static struct value as_result(struct decoder *decoder, LLVMValueRef call, operand result) {
    unsigned bits = element_bits(decoder, LLVMTypeOf(call));
    if (result && bits && bits <= 64)
        result = resize(decoder, result, is_wide(result) ? 64 : 32, bits, false);
    return single_value(decoder, result);
}

bool decode_amd_call(struct decoder *decoder, LLVMValueRef instruction, struct value *result) {
    const char *name = ir_callee_name(instruction);
    for (size_t row = 0; row < COUNT_OF(services); row++) {
        if (strcmp(name, services[row].name) != 0) continue;
        *result = call_service(decoder, instruction, services[row].service);
        return true;
    }
    for (size_t row = 0; row < COUNT_OF(functions); row++) {
        if (!has_stem(name, functions[row].stem)) continue;
        struct call call = {decoder, instruction, name + strlen(functions[row].stem), {0}};
        for (unsigned index = 0; index < COUNT_OF(call.sources); index++)
            call.sources[index] = index < LLVMGetNumArgOperands(instruction)
                                      ? operand_element(decoder, instruction, index, 0)
                                      : number(&call, 0);
        *result =
            as_result(decoder, instruction, functions[row].expand(&call, functions[row].detail));
        return true;
    }
    return false;
}

bool amd_assembly_is_idle(const char *assembly) {
    static const char *const idle[] = {";", "//", "s_nop", "s_waitcnt", "s_sleep", "s_setprio"};
    for (; *(assembly += strspn(assembly, " \t\r\n")); assembly += strcspn(assembly, "\n")) {
        size_t index = 0;
        while (index < COUNT_OF(idle) && !starts_with(assembly, idle[index])) index++;
        if (index == COUNT_OF(idle)) return false;
    }
    return true;
}
