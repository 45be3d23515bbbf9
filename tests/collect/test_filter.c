#include "unit.h"

#include <stdio.h>

#include "base/array.h"
#include "collect/filter.h"

static unsigned wanted_of_eight(const char *launches) {
    struct filter filter;
    struct error error;
    assert_true(
        filter_parse(&filter, &(struct filter_words){.of[FILTER_LAUNCHES] = launches}, &error));
    unsigned wanted = 0;
    for (unsigned number = 0; number < 8; number++)
        wanted |= (unsigned)filter_wants_launch(&filter, "k", number) << number;
    return wanted;
}

TEST(launches_are_counted_from_zero_without_the_end) {
    assert_int_equal(wanted_of_eight("all"), 0xff);
    assert_int_equal(wanted_of_eight("first"), 0x01);
    assert_int_equal(wanted_of_eight("3"), 0x08);
    assert_int_equal(wanted_of_eight(" 2:5 "), 0x1c);
    assert_int_equal(wanted_of_eight("6:"), 0xc0);
    assert_int_equal(wanted_of_eight(":2"), 0x03);
}

TEST(a_fault_gets_a_caret) {
    struct filter filter;
    struct error error;
    assert_false(
        filter_parse(&filter, &(struct filter_words){.of[FILTER_LAUNCHES] = "5:3"}, &error));
    assert_int_equal(error.kind, ERROR_USAGE);
    assert_string_equal(error.message,
                        "--launches: N:M leaves out M, so M must be above N\n    5:3\n      ^");
}

TEST(a_random_launch_is_any_with_equal_chance) {
    struct filter filter = {.random_launch = true};
    int chosen[5] = {0};
    for (int kernel = 0; kernel < 5000; kernel++) {
        char name[20];
        snprintf(name, sizeof name, "kernel%d", kernel);
        uint64_t last = COUNT_OF(chosen) - 1;
        while (!filter_wants_launch(&filter, name, last)) last--;
        chosen[last]++;
    }
    for (size_t at = 0; at < COUNT_OF(chosen); at++) assert_in_range(chosen[at], 900, 1100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launches_are_counted_from_zero_without_the_end),
        cmocka_unit_test(a_fault_gets_a_caret),
        cmocka_unit_test(a_random_launch_is_any_with_equal_chance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
