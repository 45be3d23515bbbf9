#include "model/cost.h"

#include <string.h>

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

// For one group of lanes: the deepest queue at a bank, and at a word.
static struct cost group_cost(const struct request *request, uint64_t lanes, uint32_t bank_count) {
    uint64_t sorted[MAX_LANES], next_word = 0;
    uint8_t depths[64] = {0};
    bool shares = rules_shares_words(request->access, request->operation);
    uint32_t count = sorted_addresses(request->addresses, lanes, sorted), turns = 0;
    struct cost cost = {0, 1};
    for (uint32_t at = 0; at < count; at++) {
        uint64_t first = sorted[at] / BANK_BYTES;
        uint64_t end = (sorted[at] + request->bytes - 1) / BANK_BYTES + 1;
        turns = !shares && first < next_word ? turns + 1 : 1;
        if (turns > cost.ideal) cost.ideal = turns;
        for (uint64_t word = shares && first < next_word ? next_word : first; word < end; word++) {
            uint32_t depth = ++depths[word & (bank_count - 1)];
            if (depth > cost.transactions) cost.transactions = depth;
        }
        next_word = end;
    }
    return cost;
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
    if (rules_may_pair(rules, request->access, request->operation, bytes) &&
        (partners_agree(request, 1) || partners_agree(request, 2)))
        bytes /= 2;
    struct cost cost = {0, 0};
    for (uint64_t rest = request->lane_mask; rest;) {
        uint64_t group =
            rules_bank_group(rules, request->access, bytes, (uint32_t)__builtin_ctzll(rest));
        struct cost part =
            group_cost(request, rest & group, rules_bank_count(rules, request->access));
        cost.transactions += part.transactions;
        cost.ideal += part.ideal;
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

static const char *const space_names[SPACE_COUNT] = {"global", "shared", "local"};
static const char *const access_names[ACCESS_COUNT] = {"load", "store", "atomic"};
static const char *const operation_names[OPERATION_COUNT] = {"plain", "async-copy", "matrix",
                                                             "bulk-copy", "increment"};

const char *space_name(enum space space) {
    return space_names[space];
}

const char *access_name(enum access access) {
    return access_names[access];
}

const char *operation_name(enum operation operation) {
    return operation_names[operation];
}

static int find_name(const char *const *names, int count, const char *name) {
    for (int index = 0; name && index < count; index++)
        if (strcmp(names[index], name) == 0) return index;
    return -1;
}

int space_named(const char *name) {
    return find_name(space_names, SPACE_COUNT, name);
}

int access_named(const char *name) {
    return find_name(access_names, ACCESS_COUNT, name);
}

int operation_named(const char *name) {
    return find_name(operation_names, OPERATION_COUNT, name);
}

const char *transaction_name(const struct arch *arch, enum space space, uint64_t count) {
    if (space == SPACE_SHARED) return count == 1 ? "bank pass" : "bank passes";
    if (arch->vendor == VENDOR_AMD) return count == 1 ? "cache line" : "cache lines";
    return count == 1 ? "sector" : "sectors";
}
