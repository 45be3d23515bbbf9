#include "analysis/advice.h"

#include <stdlib.h>
#include <string.h>

// A request as rows: each row is `row_lanes` lanes, `step` bytes apart, and rows start `pitch`
// bytes apart. A single row is a plain stride.
struct shape {
    uint32_t lanes;
    uint64_t addresses[MAX_LANES]; // of the active lanes
    uint64_t lowest;
    int64_t step, pitch;
    uint32_t row_lanes; // 0 if the request has no such shape
};

static struct shape find_shape(const struct request *request) {
    struct shape shape = {.lowest = UINT64_MAX};
    EACH_LANE (lane, request->lane_mask) {
        uint64_t address = shape.addresses[shape.lanes++] = request->addresses[lane];
        if (address < shape.lowest) shape.lowest = address;
    }
    const uint64_t *address = shape.addresses;
    shape.step = shape.lanes > 1 ? (int64_t)(address[1] - address[0]) : 0;
    uint32_t run = 1;
    while (run < shape.lanes && (int64_t)(address[run] - address[run - 1]) == shape.step) run++;
    shape.row_lanes = run;
    shape.pitch = run < shape.lanes ? (int64_t)(address[run] - address[0]) : 0;
    for (uint32_t at = run; at < shape.lanes; at++)
        if ((int64_t)(address[at] - address[at - run]) != shape.pitch) shape.row_lanes = 0;
    if (shape.row_lanes || run == 1) return shape;

    // An index that wraps round, or an edge, breaks a stride in a few places only.
    uint32_t alike = 0;
    for (uint32_t at = 1; at < shape.lanes; at++)
        alike += (int64_t)(address[at] - address[at - 1]) == shape.step;
    if (alike * 8 >= (shape.lanes - 1) * 7 && (uint64_t)llabs(shape.step) > request->bytes) {
        shape.row_lanes = shape.lanes;
        shape.pitch = 0;
    }
    return shape;
}

// The distance that does the harm: between lanes, or between rows that are themselves dense.
static uint64_t widest_gap(const struct shape *shape, uint32_t bytes) {
    uint64_t step = (uint64_t)llabs(shape->step);
    return !shape->row_lanes               ? 0
           : step > bytes || !shape->pitch ? step
                                           : (uint64_t)llabs(shape->pitch);
}

static bool skips_lanes(const struct request *request) {
    uint64_t lanes = request->lane_mask >> __builtin_ctzll(request->lane_mask);
    return lanes & (lanes + 1);
}

// Whether every lane, had it been active, would have the element after its neighbour's.
static bool follows_lanes(const struct request *request) {
    uint64_t first = (uint64_t)__builtin_ctzll(request->lane_mask);
    EACH_LANE (lane, request->lane_mask)
        if (request->addresses[lane] - request->addresses[first] != (lane - first) * request->bytes)
            return false;
    return true;
}

static void advise_on_lines(struct text *advice, const struct arch *arch,
                            const struct request *request, const struct shape *shape) {
    uint32_t bytes = request->bytes, line = 1u << arch->rules.line_shift;
    uint64_t step = (uint64_t)llabs(shape->step), pitch = (uint64_t)llabs(shape->pitch);
    uint64_t row_bytes = step ? shape->row_lanes * step : bytes;
    const char *unit = transaction_name(arch, SPACE_GLOBAL, 1);
    uint32_t touched = request_cost(arch, request).transactions;
    if (skips_lanes(request) && follows_lanes(request))
        text_format(advice,
                    "only %u of %u lanes are active, and the others' elements are moved all the "
                    "same: give the work to neighbouring threads, and keep their data together",
                    shape->lanes, arch->rules.wave_size);
    else if (!shape->row_lanes)
        text_format(advice,
                    "%u lanes touch %u %s in no fixed pattern, as in a gather or scatter: sort or "
                    "group the indices so that neighbouring lanes use neighbouring elements",
                    shape->lanes, touched, transaction_name(arch, SPACE_GLOBAL, touched));
    else if (step > bytes && step > 2 * line && step > 16 * bytes)
        text_format(advice,
                    "lanes are %s bytes apart, so each takes a %u-byte %s for %u byte%s: let "
                    "threadIdx.x run along the row, not down the column, or pass the tile through "
                    "shared memory",
                    GROUPED(step), line, unit, bytes, plural(bytes));
    else if (step > bytes)
        text_format(advice,
                    "lanes are %s bytes apart and each uses %u, as with one field of a struct or a "
                    "strided index: keep each field in an array of its own, or let neighbouring "
                    "lanes take neighbouring elements",
                    GROUPED(step), bytes);
    else if (pitch > row_bytes && row_bytes < line && !step)
        text_format(advice,
                    "groups of %u lanes share an address, and the groups are %s bytes apart: let "
                    "each thread take %u bytes at once, or pass the tile through shared memory",
                    shape->row_lanes, GROUPED(pitch), line < 16 ? line : 16);
    else if (pitch > row_bytes && row_bytes < line)
        text_format(advice,
                    "lanes form rows of only %s bytes, %s bytes apart: make the block at least %u "
                    "threads wide, so that a row fills a %u-byte %s",
                    GROUPED(row_bytes), GROUPED(pitch), line / bytes, line, unit);
    else if (pitch > row_bytes && pitch % line)
        text_format(advice,
                    "rows start %s bytes apart, so they straddle %u-byte boundaries: pad each row "
                    "to %s bytes",
                    GROUPED(pitch), line, GROUPED(pitch + line - pitch % line));
    else if (shape->lowest % line)
        text_format(
            advice,
            "lanes are contiguous but start %u byte%s into a %u-byte %s: shift the index, or "
            "pad the array or its rows, so that each %s starts on a boundary",
            (uint32_t)(shape->lowest % line), plural(shape->lowest % line), line, unit,
            arch->vendor == VENDOR_AMD ? "wave" : "warp");
    else
        text_format(advice,
                    "lanes form rows of %s bytes, which end inside a %u-byte %s: make the block's "
                    "width a multiple of %u threads",
                    GROUPED(row_bytes), line, unit, line / bytes ? line / bytes : 1);
}

// The fewest bytes to add to each row of `pitch` bytes that leave no conflict; 0 if none do.
static uint32_t find_padding(const struct arch *arch, const struct request *request,
                             uint64_t lowest, uint64_t pitch) {
    uint64_t moved[MAX_LANES];
    struct request trial = *request;
    trial.addresses = moved;
    for (uint32_t padding = request->bytes; padding <= 128; padding += request->bytes) {
        EACH_LANE (lane, request->lane_mask)
            moved[lane] =
                request->addresses[lane] + (request->addresses[lane] - lowest) / pitch * padding;
        struct cost cost = request_cost(arch, &trial);
        if (cost.transactions == cost.ideal) return padding;
    }
    return 0;
}

static void describe_conflict(struct text *advice, const struct arch *arch,
                              const struct request *request, const struct shape *shape) {
    struct cost cost = request_cost(arch, request);
    uint32_t ways = (cost.transactions + cost.ideal - 1) / cost.ideal;
    uint64_t gap = widest_gap(shape, request->bytes);
    bool by_lane = gap == (uint64_t)llabs(shape->step);
    text_format(advice, "%s are %s bytes apart, so ",
                request->operation == OPERATION_MATRIX ? "the matrix's rows"
                : by_lane                              ? "lanes"
                                                       : "groups of lanes",
                GROUPED(gap));
    if (cost.transactions == shape->lanes && request->bytes <= BANK_BYTES && cost.ideal == 1)
        text_format(advice, "%s %u hit one bank", shape->lanes == 2 ? "the" : "all", shape->lanes);
    else
        text_format(advice, "%u of them meet in each bank that they use", ways);
}

static void advise_on_banks(struct text *advice, const struct arch *arch,
                            const struct request *request, const struct shape *shape, bool varies) {
    uint32_t bytes = request->bytes;
    uint64_t gap = widest_gap(shape, bytes);
    if (!gap) {
        struct cost cost = request_cost(arch, request);
        text_format(advice,
                    "%u lanes fall on the banks in no fixed pattern, and need %u passes: group the "
                    "indices, keep a copy of the table for each bank, or swizzle them with XOR",
                    shape->lanes, cost.transactions);
        return;
    }
    describe_conflict(advice, arch, request, shape);
    bool is_tile = !varies && gap >= 8 * bytes;
    uint32_t padding = find_padding(arch, request, shape->lowest, gap);
    if (padding &&
        (request->operation == OPERATION_MATRIX || request->operation == OPERATION_ASYNC_COPY))
        text_format(advice, ": pad each row by %u bytes, or swizzle the column with XOR", padding);
    else if (padding == bytes && is_tile)
        text_add(advice, ": pad each row by one element");
    else if (padding && is_tile)
        text_format(advice, ": pad each row by %u elements", padding / bytes);
    else
        text_add(advice, ": let neighbouring lanes take neighbouring elements (in a reduction, add "
                         "one half to the other), or keep each field in an array of its own");
}

void advise(struct text *advice, const struct arch *arch, const struct request *request,
            bool varies) {
    struct shape shape = find_shape(request);
    if (request->space == SPACE_SHARED)
        advise_on_banks(advice, arch, request, &shape, varies);
    else if (request->space == SPACE_GLOBAL)
        advise_on_lines(advice, arch, request, &shape);
    else if (shape.row_lanes == shape.lanes && !shape.step)
        text_format(
            advice,
            "%u lanes use %u byte%s each of an array or a spill in local memory, which is "
            "laid out in words for all %u: keep it in registers, by unrolling the loop that "
            "indexes it or by allowing more registers",
            shape.lanes, request->bytes, plural(request->bytes), arch->rules.wave_size);
    else
        text_add(advice, "lanes use different indices of a per-thread array, so it lives in local "
                         "memory and each index is a transaction: index it with constants, by "
                         "unrolling, or move it to shared memory");
}
