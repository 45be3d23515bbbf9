#include "unit.h"

#include <math.h>

#include "validate/speedup.h"

// The sign test's tables give these ranks for 95%.
TEST(the_interval_has_the_ranks_of_the_sign_test) {
    static const struct {
        size_t rounds;
        double low, high;
    } known[] = {{6, 1, 6}, {10, 2, 9}, {20, 6, 15}, {50, 18, 33}, {100, 40, 61}};
    for (size_t row = 0; row < sizeof known / sizeof *known; row++) {
        struct rounds rounds = {.count = known[row].rounds};
        for (size_t at = 0; at < rounds.count; at++) {
            rounds.candidate[at] = 2;
            rounds.reference[at] = 2 * (double)(at * 7 % rounds.count + 1);
        }
        struct speedup found = speedup_estimate(&rounds, 0), widened = speedup_estimate(&rounds, 1);
        assert_true(found.low == known[row].low && found.high == known[row].high);
        assert_true(widened.low == known[row].low / 2 && widened.high == known[row].high * 2);
        assert_true(fabs(found.estimate -
                         sqrt((double)rounds.count * (double)(rounds.count + 2)) / 2) < 1e-12);
    }
    assert_int_equal(speedup_estimate(&(struct rounds){.count = 5}, 0).rounds, 0);
}

// Times vary by 4%, and one in ten is hit by something that triples it.
static double noisy(uint64_t *seed, double time) {
    return time * (1 + random_below(seed, 400000) / 1e7) * (random_below(seed, 10) ? 1 : 3);
}

TEST(noise_is_rarely_called_a_difference_and_a_gain_is_found) {
    uint64_t seed = 6;
    int false_calls = 0, found = 0;
    for (int trial = 0; trial < 1000; trial++) {
        struct rounds same = {.count = MOST_ROUNDS}, faster = same;
        for (size_t at = 0; at < same.count; at++) {
            same.reference[at] = faster.reference[at] = noisy(&seed, 105);
            same.candidate[at] = noisy(&seed, 105);
            faster.candidate[at] = noisy(&seed, 100);
        }
        struct speedup speedup = speedup_estimate(&same, 0);
        false_calls += speedup.low > 1 || speedup.high < 1;
        found += speedup_estimate(&faster, 0.01).low > 1;
    }
    // These ranks leave 3.5% outside.
    assert_in_range(false_calls, 20, 50);
    assert_int_equal(found, 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_has_the_ranks_of_the_sign_test),
        cmocka_unit_test(noise_is_rarely_called_a_difference_and_a_gain_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
