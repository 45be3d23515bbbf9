#include "analysis/metrics_verdict.h"

#include <math.h>

#include "analysis/findings.h"
#include "base/text.h"

enum {
    // Real kernels seldom pass 80 to 90% of a unit's nominal peak, so at half it is the main cost.
    LIMITING_PERCENT = 50,
    // Issuing a launch and draining the GPU after it take some microseconds.
    SHORT_NANOSECONDS = 10000,
    LOW_OCCUPANCY_PERCENT = 50,

};

const char *const clue_names[CLUE_COUNT] = {
    [CLUE_NANOSECONDS] = "nanoseconds",
    [CLUE_DEVICE_MEMORY] = "memory.hbm_bandwidth_utilization",
    [CLUE_L2] = "memory.l2_utilization",
    [CLUE_L1] = "memory.l1_utilization",
    [CLUE_ISSUE] = "compute.issue_rate",
    [CLUE_TENSOR] = "compute.tensor_utilization",
    [CLUE_FP64] = "compute.fp64_utilization",
    [CLUE_OCCUPANCY] = "compute.occupancy",
    [CLUE_OCCUPANCY_LIMIT] = "compute.occupancy_limit",
    [CLUE_ACTIVE] = "compute.gpu_utilization",
    [CLUE_BLOCKS] = "grid_blocks",
    [CLUE_MULTIPROCESSORS] = "multiprocessors",

    [CLUE_CONFLICTS] = "memory.lds_bank_conflicts",
    [CLUE_FLOPS] = "compute.total_flops",
    [CLUE_BYTES] = "memory.bytes_transferred_hbm",
    [CLUE_PEAK_GFLOPS] = "peak_gflops",
    [CLUE_PEAK_BANDWIDTH] = "peak_bandwidth",
};

static const struct unit {
    enum clue clue;
    const char *bound, *name, *advice;
} units[] = {
    {CLUE_DEVICE_MEMORY, "memory", "device memory",
     "move fewer bytes: fuse it with its neighbours, use narrower types, or reuse data from shared "
     "memory. `kernhone memory` shows whether any of the traffic is waste"},
    {CLUE_L2, "memory", "the L2 cache",
     "reuse data nearer the threads, in shared memory or registers. `kernhone memory` names the "
     "lines that fetch more than they use"},
    {CLUE_L1, "memory", "L1 and shared memory",
     "keep reused values in registers, and use wider loads. `kernhone memory` names the lines with "
     "bank conflicts or scattered accesses"},
    {CLUE_ISSUE, "compute", "instruction issue",
     "run fewer instructions: give each thread more elements, hoist index arithmetic, or use the "
     "tensor cores. `kernhone lines` shows where they are"},
    {CLUE_TENSOR, "compute", "the tensor cores",
     "only less work will help much: a narrower type, sparsity, or less padding"},
    {CLUE_FP64, "compute", "FP64 arithmetic",
     "use float where it is enough, and look for literals such as 0.5 that make an expression "
     "double"},
};

struct verdict {
    const char *bound;
    struct text message, advice;
};

static const struct unit *busiest_unit(const struct clues *clues) {
    const struct unit *busiest = NULL;
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++)
        if (clues->of[unit->clue] > (busiest ? clues->of[busiest->clue] : -1)) busiest = unit;
    return busiest;
}

static void blame_unit(struct verdict *verdict, const struct unit *unit, const double *of) {
    verdict->bound = unit->bound;
    text_format(&verdict->message, "bound by %s: %.0f%% of the peak of %s", unit->bound,
                of[unit->clue], unit->name);
    if (unit->clue == CLUE_L1 && of[CLUE_CONFLICTS] >= 1)
        text_format(&verdict->advice,
                    "each shared memory request takes %.1f extra passes: `kernhone memory` names "
                    "the lines, and a padding that cures them",
                    of[CLUE_CONFLICTS]);
    else
        text_add(&verdict->advice, unit->advice);
}

static void blame_launches(struct verdict *verdict, const struct clues *clues) {
    verdict->bound = "launches";
    text_format(&verdict->message,
                "bound by launches: it runs for %.1f us, and a launch itself costs several",
                clues->of[CLUE_NANOSECONDS] / 1000);
    text_add(&verdict->advice, "give each launch more work, fuse it with its neighbours, or "
                               "replay the launches as a graph");
}

static void blame_latency(struct verdict *verdict, const struct unit *busiest, const double *of) {
    verdict->bound = "latency";
    bool is_whole = !isnan(of[CLUE_L1]);
    text_format(&verdict->message,
                "bound by latency%s: the busiest unit is %s, at %.0f%% of its peak",
                is_whole ? "" : ", unless by L1 or FP64, which were not read", busiest->name,
                of[busiest->clue]);
    if (!is_whole) text_add(&verdict->advice, "try --profile limits. If that agrees, ");
    if (of[CLUE_BLOCKS] < of[CLUE_MULTIPROCESSORS])
        text_format(&verdict->advice,
                    "split the work into more blocks: the grid has %.0f for %.0f multiprocessors",
                    of[CLUE_BLOCKS], of[CLUE_MULTIPROCESSORS]);
    else if (of[CLUE_ACTIVE] < LIMITING_PERCENT)
        text_format(&verdict->advice,
                    "split the work into more and even blocks: the multiprocessors have work only "
                    "%.0f%% of the time",
                    of[CLUE_ACTIVE]);
    else if (of[CLUE_OCCUPANCY_LIMIT] <= LOW_OCCUPANCY_PERCENT)
        text_format(&verdict->advice,
                    "change the block's size, or use fewer registers or less shared memory: they "
                    "allow an occupancy of %.0f%%, so few warps hide each other's waits",
                    of[CLUE_OCCUPANCY_LIMIT]);
    else if (of[CLUE_OCCUPANCY] < LOW_OCCUPANCY_PERCENT)
        text_format(&verdict->advice,
                    "keep more warps in flight, with more blocks or with more and even work in "
                    "each: occupancy is %.0f%%",
                    of[CLUE_OCCUPANCY]);
    else
        text_add(&verdict->advice,
                 "let each thread start several independent loads before it uses one, and look for "
                 "barriers and contended atomics. `kernhone lines` shows what the warps wait for");
}

// Latency is what remains when no unit is busy, so it takes knowing the two main ones.
static const char *judge(struct verdict *verdict, const struct clues *clues) {
    const double *of = clues->of;
    const struct unit *busiest = busiest_unit(clues);
    if (busiest && of[busiest->clue] >= LIMITING_PERCENT)
        blame_unit(verdict, busiest, of);
    else if (of[CLUE_NANOSECONDS] < SHORT_NANOSECONDS)
        blame_launches(verdict, clues);
    else if (!busiest || isnan(of[CLUE_DEVICE_MEMORY]) || isnan(of[CLUE_ISSUE]))
        return clues->reasons[isnan(of[CLUE_DEVICE_MEMORY]) ? CLUE_DEVICE_MEMORY : CLUE_ISSUE];
    else
        blame_latency(verdict, busiest, of);
    return NULL;
}

void verdict_put(json_t *item, json_t *findings, const struct clues *clues) {
    struct verdict verdict = {0};
    const char *reason = judge(&verdict, clues);
    json_t *member = document_put(item, "verdict", json_object());
    document_put_text(member, "bound", verdict.bound);
    if (!verdict.bound) {
        document_put_text(member, "reason", reason);
        return;
    }
    document_put_text(member, "message", text_string(&verdict.message));
    document_put_text(member, "advice", text_string(&verdict.advice));
    char kind[32];
    snprintf(kind, sizeof kind, "%s-bound",
             starts_with(verdict.bound, "launch") ? "launch" : verdict.bound);
    double microseconds = clues->of[CLUE_NANOSECONDS] / 1000 * (double)clues->launches;
    bool is_timed = isfinite(microseconds);
    document_append(findings, finding_describe(&(struct finding){
                                  .kind = kind,
                                  .cost = is_timed ? json_real(microseconds)
                                                   : json_integer((json_int_t)clues->launches),
                                  .unit = is_timed ? "microseconds" : "launches",
                                  .message = text_string(&verdict.message),
                                  .advice = text_string(&verdict.advice),
                              }));
    text_free(&verdict.message);
    text_free(&verdict.advice);
}

static const char *why_off_roofline(const struct clues *clues) {
    static const enum clue needed[] = {CLUE_FLOPS, CLUE_NANOSECONDS, CLUE_BYTES,
                                       CLUE_PEAK_BANDWIDTH, CLUE_PEAK_GFLOPS};
    if (clues->of[CLUE_FLOPS] == 0) return "it made no floating-point operation";
    for (size_t at = 0; at < COUNT_OF(needed); at++)
        if (isnan(clues->of[needed[at]])) return clues->reasons[needed[at]];
    return NULL;
}

void roofline_put(json_t *item, const struct clues *clues) {
    json_t *roofline = document_put(item, "roofline", json_object());
    const char *reason = why_off_roofline(clues);
    if (reason) {
        document_put_text(roofline, "gflops", NULL);
        document_put_text(roofline, "reason", reason);
        return;
    }
    const double *of = clues->of;
    double gflops = of[CLUE_FLOPS] / of[CLUE_NANOSECONDS];
    // Infinite, and so null, for a kernel whose data all stayed in the caches.
    double intensity = of[CLUE_FLOPS] / of[CLUE_BYTES];
    double roof = fmin(of[CLUE_PEAK_GFLOPS], intensity * of[CLUE_PEAK_BANDWIDTH]);
    document_put_real(roofline, "gflops", gflops);
    document_put_real(roofline, "intensity", intensity);
    document_put_real(roofline, "peak_gflops", of[CLUE_PEAK_GFLOPS]);
    document_put_real(roofline, "peak_bandwidth", of[CLUE_PEAK_BANDWIDTH]);
    document_put_text(roofline, "roof", roof < of[CLUE_PEAK_GFLOPS] ? "memory" : "compute");
    document_put_real(roofline, "roof_gflops", roof);
    document_put_real(roofline, "percent_of_roof", 100 * gflops / roof);
}
