#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/cost.h"

static const struct {
    const char *name;
    enum space space;
    enum access access;
    enum operation operation;
} instructions[] = {
    {"load,", SPACE_SHARED, ACCESS_LOAD, OPERATION_PLAIN},
    {"store,", SPACE_SHARED, ACCESS_STORE, OPERATION_PLAIN},
    {"add,", SPACE_SHARED, ACCESS_ATOMIC, OPERATION_PLAIN},
    {"swap,", SPACE_SHARED, ACCESS_ATOMIC, OPERATION_PLAIN},
    {"increment,", SPACE_SHARED, ACCESS_ATOMIC, OPERATION_INCREMENT},
    {"load-matrix,", SPACE_SHARED, ACCESS_LOAD, OPERATION_MATRIX},
    {"store-matrix,", SPACE_SHARED, ACCESS_STORE, OPERATION_MATRIX},
    {"load-local,", SPACE_LOCAL, ACCESS_LOAD, OPERATION_PLAIN},
};

// read_chip.py took these from an H200's hardware counters.
TEST(the_model_equals_the_chips_readings) {
    FILE *file = fopen("chip_readings.csv", "r");
    if (!file) abort();
    int checked = 0;
    for (char line[1000]; fgets(line, sizeof line, file);) {
        for (size_t at = 0; at < COUNT_OF(instructions); at++) {
            if (strncmp(line, instructions[at].name, strlen(instructions[at].name)) != 0) continue;
            uint64_t offsets[32];
            char *next = line + strlen(instructions[at].name);
            struct request request = {instructions[at].space, instructions[at].access,
                                      instructions[at].operation, .addresses = offsets};
            request.bytes = (uint32_t)strtoul(next, &next, 10);
            request.lane_mask = strtoul(next + 1, &next, 16);
            for (int lane = 0; lane < 32; lane++) offsets[lane] = strtoul(next + 1, &next, 10);
            uint32_t passes = request_cost(arch_find("sm_90"), &request).transactions;
            if (passes != strtoul(next + 1, NULL, 10)) fail_msg("%u for %s", passes, line);
            checked++;
        }
    }
    fclose(file);
    assert_int_equal(checked, 1160);
}

static struct cost strided(const char *arch_name, enum space space, enum access access,
                           uint32_t bytes, uint64_t start, uint64_t stride) {
    const struct arch *arch = arch_find(arch_name);
    uint64_t addresses[MAX_LANES];
    for (uint64_t lane = 0; lane < MAX_LANES; lane++) addresses[lane] = start + lane * stride;
    return request_cost(arch,
                        &(struct request){space, access, OPERATION_PLAIN, bytes,
                                          UINT64_MAX >> (64 - arch->rules.wave_size), addresses});
}

#define EXPECT(transactions_, ideal_, ...)                                                         \
    do {                                                                                           \
        assert_int_equal(strided(__VA_ARGS__).transactions, transactions_);                        \
        assert_int_equal(strided(__VA_ARGS__).ideal, ideal_);                                      \
    } while (0)

TEST(global_requests_cost_lines_of_the_chips_size) {
    EXPECT(4, 4, "sm_90", SPACE_GLOBAL, ACCESS_LOAD, 4, 0, 4);
    EXPECT(5, 4, "sm_90", SPACE_GLOBAL, ACCESS_LOAD, 4, 4, 4);
    EXPECT(1, 1, "sm_90", SPACE_GLOBAL, ACCESS_LOAD, 4, 4, 0);
    EXPECT(4, 4, "gfx906", SPACE_GLOBAL, ACCESS_LOAD, 4, 0, 4);
    EXPECT(64, 2, "gfx942", SPACE_GLOBAL, ACCESS_STORE, 4, 0, 128);
    EXPECT(2, 1, "gfx1100", SPACE_GLOBAL, ACCESS_LOAD, 4, 0, 8);
}

TEST(a_broadcast_or_a_queue_for_one_word_is_no_conflict) {
    EXPECT(1, 1, "sm_90", SPACE_SHARED, ACCESS_LOAD, 4, 0, 0);
    EXPECT(2, 2, "sm_90", SPACE_SHARED, ACCESS_LOAD, 16, 0, 0);
    EXPECT(32, 32, "sm_90", SPACE_SHARED, ACCESS_ATOMIC, 4, 0, 0);
    EXPECT(32, 1, "sm_90", SPACE_SHARED, ACCESS_ATOMIC, 4, 0, 128);
    EXPECT(64, 2, "gfx942", SPACE_SHARED, ACCESS_LOAD, 4, 0, 128);
    EXPECT(32, 1, "gfx950", SPACE_SHARED, ACCESS_LOAD, 4, 0, 128);
}

// The published groups, as docs/cost-model.md lists them.
TEST(wide_loads_are_served_in_each_chips_groups) {
    static const struct {
        const char *arch;
        uint64_t groups[9];
    } chips[] = {
        {"gfx942",
         {0x00f0000f, 0x000f00f0, 0xf0000f00, 0x0f00f000, 0x00f0000full << 32, 0x000f00f0ull << 32,
          0xf0000f00ull << 32, 0x0f00f000ull << 32}},
        {"gfx950", {0x0ff0f00f, 0xf00f0ff0, 0x0ff0f00full << 32, 0xf00f0ff0ull << 32}},
        {"gfx1100", {0x00f0000f, 0x000f00f0, 0xf0000f00, 0x0f00f000}},
        {"gfx1201", {0xff, 0xff00, 0xff0000, 0xff000000}},
    };
    for (size_t at = 0; at < COUNT_OF(chips); at++)
        for (const uint64_t *group = chips[at].groups; *group; group++)
            EACH_LANE (lane, *group)
                assert_int_equal(rules_bank_group(arch_find(chips[at].arch)->rules, ACCESS_LOAD, 16,
                                                  (uint32_t)lane),
                                 *group);
}

TEST(global_costs_equal_a_count_byte_by_byte) {
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        const struct arch *arch = &arch_table[random_below(&seed, (uint32_t)arch_count)];
        uint32_t bytes = 1 + random_below(&seed, 16), span = 1 + random_below(&seed, 4000);
        uint64_t addresses[MAX_LANES], lanes = 0;
        bool byte_used[4096] = {0}, line_used[4096] = {0};
        uint32_t distinct = 0, lines = 0, line_bytes = 1u << arch->rules.line_shift;
        for (uint32_t lane = 0; lane < arch->rules.wave_size; lane++) {
            uint32_t start = random_below(&seed, span);
            addresses[lane] = start + 0x7fffffff00ull;
            if (lane && random_below(&seed, 3) == 0) continue;
            lanes |= 1ull << lane;
            for (uint32_t byte = start; byte < start + bytes; byte++) {
                distinct += !byte_used[byte];
                lines += !line_used[byte / line_bytes];
                byte_used[byte] = line_used[byte / line_bytes] = true;
            }
        }
        struct cost cost =
            request_cost(arch, &(struct request){SPACE_GLOBAL, ACCESS_LOAD, OPERATION_PLAIN, bytes,
                                                 lanes, addresses});
        assert_int_equal(cost.transactions, lines);
        assert_int_equal(cost.ideal, (distinct + line_bytes - 1) / line_bytes);
    }
}

TEST(chips_are_found_with_their_feature_suffixes) {
    assert_string_equal(arch_find("sm_90a")->name, "sm_90");
    assert_string_equal(arch_find("gfx90a:xnack-")->name, "gfx90a");
    assert_null(arch_find("sm_900"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_model_equals_the_chips_readings),
        cmocka_unit_test(global_requests_cost_lines_of_the_chips_size),
        cmocka_unit_test(a_broadcast_or_a_queue_for_one_word_is_no_conflict),
        cmocka_unit_test(wide_loads_are_served_in_each_chips_groups),
        cmocka_unit_test(global_costs_equal_a_count_byte_by_byte),
        cmocka_unit_test(chips_are_found_with_their_feature_suffixes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
