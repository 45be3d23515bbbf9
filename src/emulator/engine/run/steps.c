// The choice of steps, and those that simply go through the lanes one by one.
#include "emulator/engine/run/steps.h"

#include <fenv.h>
#include <string.h>

#include "emulator/engine/run/worker.h"

// Each is vector_steps.c, built for one kind of CPU and one number of lanes.
#define DECLARE_STEPS(name)                                                                        \
    extern step_function *const steps_##name##_32[OPCODE_COUNT];                                   \
    extern step_function *const steps_##name##_64[OPCODE_COUNT];
#define STEPS(name, usable) {#name, steps_##name##_32, steps_##name##_64, usable}

DECLARE_STEPS(baseline)
#ifdef __x86_64__
DECLARE_STEPS(avx2)
DECLARE_STEPS(avx512)
#define HAS(feature) __builtin_cpu_supports(feature)
#endif

step_function *const *choose_vector_steps(unsigned lanes, struct error *error) {
#ifdef __x86_64__
    __builtin_cpu_init();
    bool has_avx2 = HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2");
    bool has_avx512 = HAS("avx512f") && HAS("avx512vl") && HAS("avx512dq") && HAS("avx512bw");
#endif
    const struct {
        const char *name;
        step_function *const *for_32, *const *for_64;
        bool usable;
    } kinds[] = {
#ifdef __x86_64__
        STEPS(avx512, has_avx2 && has_avx512),
        STEPS(avx2, has_avx2),
#endif
        STEPS(baseline, true),
    };
    const char *widest = getenv("KERNHONE_VECTORS");
    bool allowed = !widest || !*widest;
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        allowed = allowed || strcmp(widest, kinds[index].name) == 0;
        if (allowed && kinds[index].usable)
            return lanes == 64 ? kinds[index].for_64 : kinds[index].for_32;
    }
    error_set_kind(error, ERROR_USAGE, "KERNHONE_VECTORS is '%s'; give avx512, avx2 or baseline",
                   widest);
    return NULL;
}

static const struct instruction *step_scalar(struct warp *warp,
                                             const struct instruction *instruction) {
    EACH_LANE (lane, warp->mask) {
        uint64_t sources[4];
        for (size_t index = 0; index < COUNT_OF(sources); index++)
            sources[index] = read_lane(warp, instruction->operands[1 + index], lane);
        write_lane(warp, instruction->operands[0], lane,
                   instruction->scalar(sources, instruction->immediate));
    }
    return instruction + 1;
}

static const struct instruction *step_math(struct warp *warp,
                                           const struct instruction *instruction) {
    double *results = register_at(warp, instruction->operands[0]);
    const double *columns[4];
    for (size_t index = 0; index < COUNT_OF(columns); index++)
        columns[index] = register_at(warp, instruction->operands[1 + index]);
    EACH_LANE (lane, warp->mask)
        results[lane] = instruction->math(
            (double[]){columns[0][lane], columns[1][lane], columns[2][lane], columns[3][lane]});
    return instruction + 1;
}

static const struct instruction *step_set_rounding(struct warp *warp,
                                                   const struct instruction *instruction) {
    (void)warp;
    static const int modes[] = {[ROUND_NEAREST] = FE_TONEAREST,
                                [ROUND_TO_ZERO] = FE_TOWARDZERO,
                                [ROUND_DOWN] = FE_DOWNWARD,
                                [ROUND_UP] = FE_UPWARD,
                                [ROUND_AWAY] = FE_TONEAREST};
    fesetround(modes[instruction->immediate]);
    return instruction + 1;
}

static const struct instruction *step_local_address(struct warp *warp,
                                                    const struct instruction *instruction) {
    EACH_LANE (lane, warp->mask)
        write_lane(warp, instruction->operands[0], lane,
                   warp->frame->local_start + instruction->immediate);
    return instruction + 1;
}

// Time passes only when it is read, by enough that a loop which waits for it soon ends.
static const struct instruction *step_clock(struct warp *warp,
                                            const struct instruction *instruction) {
    warp->worker->clock += 1000;
    warp->worker->watches_writes = false;
    EACH_LANE (lane, warp->mask)
        write_lane(warp, instruction->operands[0], lane, warp->worker->clock);
    return instruction + 1;
}

static const struct instruction *step_count_block(struct warp *warp,
                                                  const struct instruction *instruction) {
    if (warp->block->is_counted) {
        struct block_count *count = &warp->worker->block_counts[instruction->immediate];
        count->executions++;
        count->lanes += (uint64_t)__builtin_popcountll(warp->mask);
    }
    return instruction + 1;
}

static const struct instruction *step_service(struct warp *warp,
                                              const struct instruction *instruction) {
    EACH_LANE (lane, warp->mask) {
        uint64_t arguments[MOST_SERVICE_ARGUMENTS] = {0}, result = 0;
        for (size_t index = 0; index < instruction->immediate; index++)
            arguments[index] = read_lane(warp, transfer_operand(warp->lanes, index, true), lane);
        if (!instruction->service(warp, instruction, (unsigned)lane, arguments, &result))
            return NULL;
        write_lane(warp, instruction->operands[0], lane, result);
    }
    return instruction + 1;
}

static const struct instruction *step_fault(struct warp *warp,
                                            const struct instruction *instruction) {
    return warp_fault(warp, instruction, first_lane(warp->mask),
                      (enum fault_kind)instruction->immediate, "%s", instruction->message);
}

step_function *step_for(step_function *const *vector_steps, enum opcode opcode) {
    static step_function *const steps[OPCODE_COUNT] = {
        [OP_SCALAR] = step_scalar,
        [OP_MATH] = step_math,
        [OP_SET_ROUNDING] = step_set_rounding,
        [OP_LOCAL_ADDRESS] = step_local_address,
        [OP_CLOCK] = step_clock,
        [OP_COUNT_BLOCK] = step_count_block,
        [OP_CALL] = step_call,
        [OP_CALL_INDIRECT] = step_call_indirect,
        [OP_RETURN] = step_return,
        [OP_EXIT] = step_exit,
        [OP_BARRIER] = step_barrier,
        [OP_BARRIER_VOTES] = step_barrier_votes,
        [OP_POLL] = step_poll,
        [OP_SIGNAL] = step_signal,
        [OP_SERVICE] = step_service,
        [OP_FAULT] = step_fault,
    };
    return vector_steps[opcode] ? vector_steps[opcode] : steps[opcode];
}
