#include "learn/loops/cost.h"

#include <math.h>
#include <stdlib.h>

#include "learn/loops/lanes.h"

enum unit { ISSUE, LOADS, STORES, ARITHMETIC, DIVIDER, TRAFFIC, UNIT_COUNT };
enum { LINE_BYTES = 64, PORT_BYTES = 32, USUAL_TRIPS = 1024 };

// A recent out-of-order core.
static const struct {
    float latency, issue;
    enum unit unit;
    float uses; // of that unit
} KINDS[OPERATION_KIND_COUNT] = {
    [OPERATION_INDUCTION] = {0, 1, ARITHMETIC, 0},
    [OPERATION_CARRY] = {0, 0, ARITHMETIC, 0},
    [OPERATION_LOAD] = {0, 1, LOADS, 1},
    [OPERATION_STORE] = {0, 1, STORES, 1},
    [OPERATION_INTEGER] = {1, 1, ARITHMETIC, 0.5f},
    [OPERATION_MULTIPLY] = {3, 1, ARITHMETIC, 2},
    [OPERATION_COMPARE] = {1, 1, ARITHMETIC, 0.5f},
    [OPERATION_SELECT] = {1, 1, ARITHMETIC, 1},
    [OPERATION_CONVERT] = {1, 1, ARITHMETIC, 1},
    [OPERATION_FLOAT_ADD] = {3, 1, ARITHMETIC, 0.6f},
    [OPERATION_FLOAT_MULTIPLY] = {3, 1, ARITHMETIC, 1},
    [OPERATION_FLOAT_FUSED] = {4, 1, ARITHMETIC, 1},
    [OPERATION_FLOAT_DIVIDE] = {12, 1, DIVIDER, 1},
    [OPERATION_DIVIDE] = {12, 2, DIVIDER, 1.5f},
    [OPERATION_CALL] = {30, 40, DIVIDER, 3},
};

// In cycles. These were fitted to the run times of generated loops; see bench/loops_estimate.py.
static const struct {
    float scalar[UNIT_COUNT], vector[UNIT_COUNT]; // for one use of each unit
    float scalar_loop;                            // each iteration of a scalar loop
    float branch;                                 // each guard in one
    float lane;                                   // each lane of an access that is not contiguous
    float part, reduction, check;                 // each strip
    float reload;                                 // from a store to the load that reads it
    float stall;                                  // the same if the load must wait for the cache
    float vector_latency;                         // a factor
    float narrow; // a factor on the work of a part that gets only two lanes
    float hidden; // the share of a recurrence's idle cycles in which other parts get on
} PRICES = {
    .scalar = {0.2f, 0.5f, 1, 0.5f, 4, 0.04f},
    .vector = {0.2f, 0.6f, 1.3f, 0.5f, 4, 0.04f},
    .scalar_loop = 0.1f,
    .branch = 0.7f,
    .lane = 1.2f,
    .part = 8,
    .reduction = 10,
    .check = 1,
    .reload = 8,
    .stall = 6,
    .vector_latency = 1.1f,
    .narrow = 1.3f,
    .hidden = 0.05f,
};

// What one iteration of a loop asks of the core.
struct demand {
    float uses[UNIT_COUNT];
    float extra; // cycles
};

struct loop {
    const struct estimator *estimator;
    const struct body *body;
    const struct part *part;
    bits cached; // the streams that earlier parts have brought in
    bool is_as_written;
};

static bits streams_of(const struct body *body, bits operations) {
    bits streams = 0;
    EACH_BIT (at, operations)
        if (body->operations[at].stream != ABSENT) streams |= BIT(body->operations[at].stream);
    return streams;
}

// Whether a register can take what one iteration stores to the next one's load.
static bool is_forwardable(const struct graph *graph, int store, int load) {
    const struct dependences *dependences = &graph->dependences;
    const struct operation *operations = graph->body->operations;
    return operations[store].kind == OPERATION_STORE && operations[load].kind == OPERATION_LOAD &&
           has_bit(dependences->conflicts[store], load) &&
           dependences->distance[store][load] == 1 && operations[store].guard == ABSENT &&
           operations[load].guard == ABSENT &&
           count_bits(dependences->conflicts[store] & graph->cycles[store]) == 1;
}

// The stores that LLVM forwards in the loop as written: those that move one element at a time. It
// checks their streams against the others that are stored to, and gives up if that takes more
// run-time checks than it saves loads.
static bits forwarded_as_written(const struct graph *graph) {
    const struct body *body = graph->body;
    bits stored = 0, stores = 0;
    int loads = 0, checks = 0;
    for (int at = 0; at < body->operation_count; at++) {
        const struct operation *store = &body->operations[at];
        if (store->stream == ABSENT || store->kind != OPERATION_STORE) continue;
        stored |= BIT(store->stream);
        if (llabs(body->streams[store->stream].stride) != store->bytes) continue;
        EACH_BIT (load, graph->dependences.conflicts[at])
            if (is_forwardable(graph, at, load)) {
                stores |= BIT(at);
                loads++;
            }
    }
    EACH_BIT (stream, streams_of(body, stores)) {
        checks += count_bits(graph->dependences.checked[stream] & stored);
        stored &= ~BIT(stream);
    }
    return checks <= loads ? stores : 0;
}

// Runs the cycle's data flow on a machine with no other limits, and takes its pace.
static float latency_of(const struct graph *graph, bits cycle, bits forwarded) {
    enum { ROUNDS = 48, MEASURED = 24 };
    float done[ROUNDS][MOST_OPERATIONS], latest[ROUNDS] = {0};
    for (int round = 0; round < ROUNDS; round++)
        EACH_BIT (at, cycle) {
            const struct operation *operation = &graph->body->operations[at];
            float start = 0;
            EACH_BIT (input, operation->inputs & cycle) start = fmaxf(start, done[round][input]);
            if (operation->previous != ABSENT && round)
                start = done[round - 1][operation->previous];
            EACH_BIT (store, operation->kind == OPERATION_LOAD ? cycle : 0) {
                int distance = (int)graph->dependences.distance[store][at];
                if (!has_bit(graph->dependences.conflicts[store], at) || distance < 0 ||
                    distance > round)
                    continue;
                bool is_forwarded = has_bit(forwarded, store) && is_forwardable(graph, store, at);
                start = fmaxf(start,
                              done[round - distance][store] + (is_forwarded ? 0 : PRICES.reload));
            }
            done[round][at] = start + KINDS[operation->kind].latency;
            latest[round] = fmaxf(latest[round], done[round][at]);
        }
    return (latest[ROUNDS - 1] - latest[ROUNDS - 1 - MEASURED]) / MEASURED;
}

static void add_traffic(struct demand *demand, const struct loop *loop) {
    bits fresh = streams_of(loop->body, loop->part->computed) & ~loop->cached;
    EACH_BIT (stream, fresh)
        demand->uses[TRAFFIC] +=
            fminf((float)llabs(loop->body->streams[stream].stride), LINE_BYTES);
    // A strip of lines that are far apart falls into few sets of the cache, and does not stay.
    EACH_BIT (stream, streams_of(loop->body, loop->part->computed) & loop->cached)
        if (llabs(loop->body->streams[stream].stride) > LINE_BYTES)
            demand->uses[TRAFFIC] += LINE_BYTES;
}

static void add_uses(struct demand *demand, enum operation_kind kind, float times) {
    demand->uses[ISSUE] += KINDS[kind].issue * times;
    demand->uses[KINDS[kind].unit] += KINDS[kind].uses * times;
}

// How many instructions an operation on that many lanes takes, for each of them.
static float share_of_lane(const struct loop *loop, int bytes, int lanes) {
    return fmaxf(1 / (float)lanes,
                 (float)bytes / fminf((float)loop->body->vector_bytes, PORT_BYTES));
}

// A load waits for a recent store that it cannot take whole: one with a mask, or out of step.
static void add_stalls(struct demand *demand, const struct loop *loop, int store, int lanes) {
    const struct dependences *dependences = &loop->estimator->graph->dependences;
    const struct operation *operations = loop->body->operations;
    EACH_BIT (at, dependences->conflicts[store] & loop->part->computed)
        if (operations[at].kind == OPERATION_LOAD &&
            (operations[store].guard != ABSENT || dependences->distance[store][at] % lanes))
            demand->extra += PRICES.stall / (float)lanes;
}

static void add_vector_access(struct demand *demand, const struct loop *loop, int at, int lanes) {
    const struct operation *access = &loop->body->operations[at];
    float share = share_of_lane(loop, access->bytes, lanes);
    bool has_stride = access->stream != ABSENT, is_guarded = access->guard != ABSENT;
    int64_t stride = has_stride ? loop->body->streams[access->stream].stride : 0;
    bool is_contiguous = has_stride && (!stride || llabs(stride) == access->bytes);
    if (is_contiguous && (!is_guarded || loop->body->has_masks || loop->is_as_written)) {
        bool is_masked_store = is_guarded && access->kind == OPERATION_STORE;
        // Some cores take many cycles over a masked store that has no mask register.
        add_uses(demand, access->kind,
                 is_masked_store && loop->body->vector_bytes < 64 ? 8 * share : share);
        if (access->kind == OPERATION_STORE) add_stalls(demand, loop, at, lanes);
        if (stride < 0) add_uses(demand, OPERATION_SELECT, share);
    } else if (loop->is_as_written && has_stride && llabs(stride) <= 8 * access->bytes) {
        add_uses(demand, access->kind, share); // it may be one of an interleaved group
        add_uses(demand, OPERATION_SELECT, share);
    } else {
        add_uses(demand, access->kind, 1);
        demand->extra += loop->is_as_written ? 0 : PRICES.lane + (is_guarded ? PRICES.branch : 0);
    }
}

static void add_operation(struct demand *demand, const struct loop *loop, int at, int lanes) {
    const struct operation *operation = &loop->body->operations[at];
    float share = share_of_lane(loop, operation->bytes, lanes);
    if (has_bit(loop->part->saved, at)) add_uses(demand, OPERATION_STORE, share);
    if (has_bit(loop->part->fetched, at)) {
        add_uses(demand, OPERATION_LOAD, share);
    } else if (lanes == 1) {
        bool is_skipped = loop->is_as_written || operation->guard != ABSENT;
        add_uses(demand, operation->kind, is_skipped ? operation->share : 1);
    } else if (is_access(operation)) {
        add_vector_access(demand, loop, at, lanes);
    } else if (operation->kind == OPERATION_CARRY) {
        if (!loop->estimator->graph->value_cycles[at])
            add_uses(demand, OPERATION_SELECT, share);
        else if (!loop->is_as_written)
            demand->extra += PRICES.reduction / (float)loop->body->strip;
    } else {
        bool has_no_vector_form = operation->kind >= OPERATION_DIVIDE;
        add_uses(demand, operation->kind, has_no_vector_form ? 1 : share);
    }
}

// The busiest unit sets the pace, and those that are nearly as busy get in its way.
static float throughput_of(const struct loop *loop, int lanes) {
    struct demand demand = {0};
    bits guards = 0;
    EACH_BIT (at, loop->part->computed | loop->part->fetched) {
        add_operation(&demand, loop, at, lanes);
        int guard = loop->body->operations[at].guard;
        if (guard != ABSENT && has_bit(loop->part->computed, at)) guards |= BIT(guard);
    }
    add_traffic(&demand, loop);
    if (lanes == 1) demand.extra += PRICES.scalar_loop + PRICES.branch * (float)count_bits(guards);
    float sum = 0;
    for (int unit = 0; unit < UNIT_COUNT; unit++) {
        float cycles = demand.uses[unit] * (lanes == 1 ? PRICES.scalar : PRICES.vector)[unit];
        sum += cycles * cycles * cycles * cycles;
    }
    return sqrtf(sqrtf(sum)) + demand.extra;
}

// `idle` gets the cycles in which the core only waits for a recurrence.
static struct part_cost cost_of(const struct loop *loop, float *idle) {
    const struct graph *graph = loop->estimator->graph;
    struct part_cost cost = {.lanes = lanes_of_part(graph, loop->part, loop->is_as_written)};
    float busy = throughput_of(loop, 1);
    float in_vectors = cost.lanes > 1 ? throughput_of(loop, cost.lanes) : busy;
    if (cost.lanes == 2 && !loop->is_as_written) in_vectors *= PRICES.narrow;
    // LLVM weighs this too, but by its own costs. So a part gets the worse of a close call.
    if (in_vectors >= busy) cost.lanes = 1;
    busy = loop->is_as_written ? fminf(busy, in_vectors) : fminf(in_vectors, 2 * busy);
    EACH_BIT (at, loop->part->computed)
        if (cost.lanes == 1 || !graph->value_cycles[at])
            cost.latency = fmaxf(cost.latency, loop->estimator->latencies[loop->is_as_written][at]);
    if (cost.lanes > 1) cost.latency *= PRICES.vector_latency;
    cost.cycles = fmaxf(busy, cost.latency);
    *idle += cost.cycles - busy;
    return cost;
}

void estimator_prepare(struct estimator *estimator, const struct graph *graph) {
    const struct body *body = graph->body;
    *estimator = (struct estimator){.graph = graph};
    struct part whole;
    part_as_written(body, &whole);
    // With nothing to check, earlier passes have forwarded whatever can be.
    bits forwarded = graph->dependences.check_count ? forwarded_as_written(graph) : whole.computed;
    EACH_BIT (at, whole.computed) {
        bits cycle = graph->cycles[at];
        if (cycle == BIT(at) || first_bit(cycle) != at) continue;
        float in_part = latency_of(graph, cycle, cycle);
        float as_written = latency_of(graph, cycle, forwarded);
        EACH_BIT (member, cycle) {
            estimator->latencies[false][member] = in_part;
            estimator->latencies[true][member] = as_written;
        }
    }
    float idle = 0;
    estimator->plain = cost_of(&(struct loop){estimator, body, &whole, 0, true}, &idle);
}

// The loop as written runs the iterations that fill no strip, and the last if its values are used.
static float share_in_strips(const struct body *body) {
    int trips = body->trips ? body->trips : USUAL_TRIPS;
    int in_strips = (trips - body->has_live_out) / body->strip * body->strip;
    return (float)in_strips / (float)trips;
}

void estimate_plan(const struct estimator *estimator, const struct plan *plan,
                   struct estimate *estimate) {
    const struct graph *graph = estimator->graph;
    const struct body *body = graph->body;
    struct part part;
    struct loop loop = {estimator, body, &part, 0, false};
    float cycles = 0, idle = 0, longest = 0;
    for (int number = 0; number < plan->part_count; number++) {
        plan_schedule(plan, graph, number, &part);
        estimate->parts[number] = cost_of(&loop, &idle);
        cycles += estimate->parts[number].cycles;
        longest = fmaxf(longest, estimate->parts[number].cycles);
        loop.cached |= streams_of(body, part.computed);
    }
    float each_strip = PRICES.part * (float)plan->part_count +
                       PRICES.check * (float)graph->dependences.check_count;
    cycles = fmaxf(cycles + each_strip / (float)body->strip - PRICES.hidden * idle, longest);
    float share = share_in_strips(body);
    estimate->cycles = share * cycles + (1 - share) * estimator->plain.cycles;
}
