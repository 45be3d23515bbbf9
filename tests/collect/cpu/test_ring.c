#include <string.h>

#include "collect/cpu/ring.h"
#include "unit.h"

enum { RINGS = 3, WORDS = 256, LONGEST = 24 };

static struct perf_event_mmap_page controls[RINGS];
static uint64_t memory[RINGS][WORDS];

// Every word after the header holds the time, wherever its kind of record keeps that.
static bool write_record(int ring, uint64_t time, size_t words, bool is_sample) {
    struct perf_event_mmap_page *control = &controls[ring];
    if (control->data_head - control->data_tail + 8 * words > sizeof *memory) return false;
    struct perf_event_header header = {is_sample ? PERF_RECORD_SAMPLE : PERF_RECORD_FORK, 0,
                                       (uint16_t)(8 * words)};
    size_t first = control->data_head / 8;
    memcpy(&memory[ring][first % WORDS], &header, sizeof header);
    for (size_t at = 1; at < words; at++) memory[ring][(first + at) % WORDS] = time;
    control->data_head += 8 * words;
    return true;
}

static void expect_next(void *last, const struct perf_event_header *record, uint64_t time) {
    assert_int_equal(time, ++*(uint64_t *)last);
    for (size_t at = 1; at < record->size / 8u; at++)
        assert_int_equal(((const uint64_t *)record)[at], time);
}

TEST(records_come_whole_and_in_order_up_to_the_horizon) {
    struct ring rings[RINGS];
    for (int at = 0; at < RINGS; at++)
        rings[at] = (struct ring){
            .control = &controls[at], .bytes = (const char *)memory[at], .size = sizeof *memory};
    uint64_t seed = 1, written = 0, read = 0;
    for (int round = 0; round < 2000; round++) {
        while (write_record((int)random_below(&seed, RINGS), written + 1,
                            6 + random_below(&seed, LONGEST), random_below(&seed, 2)))
            written++;
        uint64_t horizon = read + random_below(&seed, (uint32_t)(written - read + 1));
        rings_drain(rings, RINGS, horizon, expect_next, &read);
        assert_int_equal(read, horizon);
    }
    assert_true(read > 10 * WORDS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_whole_and_in_order_up_to_the_horizon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
