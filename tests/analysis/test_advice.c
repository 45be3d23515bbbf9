#include "unit.h"

#include <string.h>

#include "analysis/advice.h"
#include "base/array.h"

// Rows of `row_lanes` lanes, `step` bytes apart; the rows are `pitch` bytes apart.
static const struct {
    const char *arch;
    enum space space;
    enum operation operation;
    uint32_t bytes;
    uint64_t lanes, start, step, row_lanes, pitch;
    const char *seen, *cure;
} cases[] = {
    {"sm_90", SPACE_SHARED, 0, 4, 0xffffffff, 0, 128, 32, 0,
     "lanes are 128 bytes apart, so all 32 hit one bank", "pad each row by one element"},
    {"gfx942", SPACE_SHARED, 0, 4, UINT64_MAX, 0, 128, 32, 4,
     "lanes are 128 bytes apart, so 32 of them meet", "pad each row by one element"},
    {"sm_90", SPACE_SHARED, 0, 2, 0xffffffff, 0, 128, 32, 0, "lanes are 128 bytes apart",
     "pad each row by 2 elements"},
    {"sm_90", SPACE_SHARED, 0, 4, 0xffffffff, 0, 64, 16, 4,
     "lanes are 64 bytes apart, so 8 of them meet", "pad each row by 2 elements"},
    {"sm_90", SPACE_SHARED, 0, 4, 0xffffffff, 0, 4, 8, 128,
     "groups of lanes are 128 bytes apart, so 4 of them meet", "pad each row by 8 elements"},
    {"sm_90", SPACE_SHARED, OPERATION_MATRIX, 16, 0xffffffff, 0, 128, 16, 16,
     "the matrix's rows are 128 bytes apart, so 8", "pad each row by 16 bytes"},
    {"sm_90", SPACE_SHARED, 0, 4, 0xff, 0, 128, 32, 0, "lanes are 128 bytes apart, so all 8",
     "in a reduction"},
    {"sm_90", SPACE_GLOBAL, 0, 4, 0xffffffff, 4, 4, 32, 0,
     "lanes are contiguous but start 4 bytes into a 32-byte sector", "shift the index"},
    {"gfx942", SPACE_GLOBAL, 0, 4, UINT64_MAX, 0, 4096, 64, 0,
     "lanes are 4,096 bytes apart, so each takes a 128-byte cache line", "along the row"},
    {"sm_90", SPACE_GLOBAL, 0, 4, 0xffffffff, 0, 12, 32, 0,
     "lanes are 12 bytes apart and each uses 4", "an array of its own"},
    {"sm_90", SPACE_GLOBAL, 0, 4, 0xffffffff, 0, 4, 4, 1024, "lanes form rows of only 16 bytes",
     "at least 8 threads wide"},
    {"sm_90", SPACE_GLOBAL, 0, 4, 0xffffffff, 0, 4, 16, 1000, "rows start 1,000 bytes apart",
     "pad each row to 1,024 bytes"},
    {"sm_90", SPACE_GLOBAL, 0, 4, 0x55555555, 0, 4, 32, 0, "only 16 of 32 lanes are active",
     "neighbouring threads"},
    {"sm_90", SPACE_LOCAL, 0, 4, 0xffffffff, 0, 4, 32, 0, "lanes use different indices",
     "index it with constants"},
};

TEST(advice_follows_the_shape_of_the_request) {
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        uint64_t addresses[MAX_LANES], row_lanes = cases[at].row_lanes;
        for (uint64_t lane = 0; lane < MAX_LANES; lane++)
            addresses[lane] = cases[at].start + lane % row_lanes * cases[at].step +
                              lane / row_lanes * cases[at].pitch;
        struct text advice = {0};
        advise(&advice, arch_find(cases[at].arch),
               &(struct request){cases[at].space, ACCESS_LOAD, cases[at].operation, cases[at].bytes,
                                 cases[at].lanes, addresses},
               cases[at].lanes == 0xff);
        const char *given = text_string(&advice);
        if (!starts_with(given, cases[at].seen) || !strstr(given, cases[at].cure))
            fail_msg("case %zu: %s", at, given);
        text_free(&advice);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(advice_follows_the_shape_of_the_request)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
