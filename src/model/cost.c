#include "model/cost.h"

#include <stddef.h>

// Lanes mostly rise, so an insertion sort is linear.
static uint32_t sorted_addresses(const uint64_t *addresses, uint64_t lane_mask, uint64_t *sorted) {
    uint32_t count = 0;
    EACH_LANE (lane, lane_mask) {
        uint32_t at = count++;
        for (; at && sorted[at - 1] > addresses[lane]; at--) sorted[at] = sorted[at - 1];
        sorted[at] = addresses[lane];
    }
    return count;
}

static struct cost line_cost(struct cost_rules rules, const uint64_t *addresses, uint64_t lane_mask,
                             uint32_t bytes) {
    uint64_t sorted[MAX_LANES], next_byte = 0, next_line = 0, distinct_bytes = 0, lines = 0;
    uint32_t count = sorted_addresses(addresses, lane_mask, sorted);
    for (uint32_t at = 0; at < count; at++) {
        uint64_t start = sorted[at], end = start + bytes;
        uint64_t first_line = start >> rules.line_shift;
        uint64_t end_line = ((end - 1) >> rules.line_shift) + 1;
        distinct_bytes += end - (start > next_byte ? start : next_byte);
        lines += end_line - (first_line > next_line ? first_line : next_line);
        next_byte = end;
        next_line = end_line;
    }
    uint64_t ideal = (distinct_bytes + (1u << rules.line_shift) - 1) >> rules.line_shift;
    return (struct cost){(uint32_t)lines, (uint32_t)ideal};
}

// Each word of a wide access lies in a row of its own, and all rows look alike.
static struct cost local_cost(struct cost_rules rules, const struct request *request) {
    uint64_t addresses[MAX_LANES];
    EACH_LANE (lane, request->lane_mask)
        addresses[lane] = rules_local_address(rules, request->addresses[lane], (uint32_t)lane);
    uint32_t words = (request->bytes + 3) / 4;
    struct cost word =
        line_cost(rules, addresses, request->lane_mask, request->bytes < 4 ? request->bytes : 4);
    uint32_t bytes = (uint32_t)__builtin_popcountll(request->lane_mask) * request->bytes;
    return (struct cost){word.transactions * words,
                         (bytes + (1u << rules.line_shift) - 1) >> rules.line_shift};
}

// The largest number of distinct words that these lanes want from one bank.
static uint32_t deepest_bank(const struct request *request, uint64_t lanes, uint32_t bank_count) {
    uint64_t sorted[MAX_LANES], next_word = 0;
    uint8_t depths[64] = {0};
    uint32_t count = sorted_addresses(request->addresses, lanes, sorted), deepest = 0;
    for (uint32_t at = 0; at < count; at++) {
        uint64_t first = sorted[at] / BANK_BYTES;
        uint64_t end = (sorted[at] + request->bytes - 1) / BANK_BYTES + 1;
        for (uint64_t word = first > next_word ? first : next_word; word < end; word++) {
            uint32_t depth = ++depths[word & (bank_count - 1)];
            if (depth > deepest) deepest = depth;
        }
        next_word = end;
    }
    return deepest;
}

static bool partners_agree(const struct request *request, uint32_t distance) {
    EACH_LANE (lane, request->lane_mask) {
        uint64_t partner = lane ^ distance;
        if (request->lane_mask >> partner & 1 &&
            request->addresses[partner] != request->addresses[lane])
            return false;
    }
    return true;
}

static struct cost bank_cost(struct cost_rules rules, const struct request *request) {
    uint32_t bytes = request->bytes;
    if (rules.bank_layout == BANKS_NVIDIA && bytes > 4 && request->access == ACCESS_LOAD &&
        request->operation == OPERATION_PLAIN &&
        (partners_agree(request, 1) || partners_agree(request, 2)))
        bytes /= 2;
    struct cost cost = {0, 0};
    for (uint64_t rest = request->lane_mask; rest;) {
        uint64_t group =
            rules_bank_group(rules, request->access, bytes, (uint32_t)__builtin_ctzll(rest));
        cost.transactions +=
            deepest_bank(request, rest & group, rules_bank_count(rules, request->access, bytes));
        cost.ideal++;
        rest &= ~group;
    }
    return cost;
}

struct cost request_cost(const struct arch *arch, const struct request *request) {
    switch (request->space) {
    case SPACE_SHARED: return bank_cost(arch->rules, request);
    case SPACE_LOCAL: return local_cost(arch->rules, request);
    default: return line_cost(arch->rules, request->addresses, request->lane_mask, request->bytes);
    }
}

const char *space_name(enum space space) {
    static const char *const names[SPACE_COUNT] = {"global", "shared", "local"};
    return names[space];
}

const char *access_name(enum access access) {
    static const char *const names[ACCESS_COUNT] = {"load", "store", "atomic"};
    return names[access];
}

const char *operation_name(enum operation operation) {
    static const char *const names[OPERATION_COUNT] = {"plain", "async-copy", "matrix",
                                                       "bulk-copy"};
    return names[operation];
}
