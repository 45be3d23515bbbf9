#include "analysis/stall_reasons.h"

#include <string.h>

#include "base/array.h"

#define FOR_MEMORY                                                                                 \
    "this line uses what an earlier load fetches: check that load with `kernhone memory`, reuse "  \
    "data through shared memory, or start more loads before the first use"
#define FOR_SHARED                                                                                 \
    "look for bank conflicts with `kernhone memory`, and use fewer, wider shared accesses"
#define FOR_BARRIER                                                                                \
    "some waves come late: even out the work before the barrier, or use smaller blocks"
#define FOR_FETCH                                                                                  \
    "the code outgrows the instruction cache, or jumps too far: unroll and inline less"
#define FOR_PIPE                                                                                   \
    "one kind of arithmetic is the limit: use a narrower type, tensor cores, or fewer operations"
#define FOR_LATENCY                                                                                \
    "each instruction needs the one before: interleave independent work, by unrolling, or run "    \
    "more waves"

static const struct stall_reason reasons[] = {
    // NVIDIA's
    {"barrier", "a barrier", FOR_BARRIER},
    {"branch_resolving", "a branch's target", "take branches out of the inner loop, or unroll it"},
    {"dispatch_stall", "the dispatcher", FOR_LATENCY},
    {"drain", "stores to drain at the exit",
     "write less just before the end, and coalesce those stores"},
    {"imc_miss", "the constant cache",
     "read one constant address in each warp, or give each thread more work"},
    {"lg_throttle", "room in the queue of global and local accesses",
     "make fewer, wider and better coalesced accesses; `kernhone memory` names the worst"},
    {"long_scoreboard", "global or local memory", FOR_MEMORY},
    {"math_pipe_throttle", "a busy arithmetic unit", FOR_PIPE},
    {"membar", "a memory fence", "fence less often, or with a narrower scope"},
    {"mio_throttle", "room in the queue of shared accesses", FOR_SHARED},
    {"no_instructions", "instructions to be fetched", FOR_FETCH},
    {"not_selected", "its turn", NULL},
    {"short_scoreboard", "shared memory or a special function", FOR_SHARED},
    {"sleeping", "a sleep to end",
     "a warp spins or sleeps until another is ready: speed up the one that it waits for"},
    {"tex_throttle", "room in the texture queue", "make fewer texture and surface accesses"},
    {"wait", "an instruction's fixed latency", FOR_LATENCY},
    {"warpgroup_arrive", "the other warps of a tensor-core group", FOR_BARRIER},
    // AMD's
    {"waitcnt", "memory", FOR_MEMORY},
    {"barrier_wait", "a barrier", FOR_BARRIER},
    {"no_instruction_available", "instructions to be fetched", FOR_FETCH},
    {"alu_dependency", "an earlier result", FOR_LATENCY},
    {"arbiter_not_win", "its turn", NULL},
    {"arbiter_win_ex_stall", "a busy unit", FOR_PIPE},
    {"sleep_wait", "a sleep to end", "speed up the wave that this one waits for"},
    // Of AMD's thread traces, and of samples that give no reason.
    {"stalled", "a busy unit, or for memory at an s_waitcnt", FOR_MEMORY},
    {"idle", "its turn, an earlier result or its code", FOR_LATENCY},
    {"unknown", "no stated reason", NULL},
};

const struct stall_reason *stall_reason_find(const char *name) {
    static const struct stall_reason other = {"", "no stated reason",
                                              "see with `kernhone source` what the line became, "
                                              "and with `kernhone metrics` what bounds the kernel"};
    for (size_t at = 0; at < COUNT_OF(reasons); at++)
        if (strcmp(reasons[at].name, name) == 0) return &reasons[at];
    return &other;
}
