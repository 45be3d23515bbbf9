#include <string.h>

#include "collect/cpu/profile.h"
#include "unit.h"

static struct object object = {.id = 1};
static struct process process = {.id = 1};
static struct call_stack stack;

struct sums {
    uint64_t of_stacks, of_threads, stack_entries;
};

static struct sums flush(struct profile *profile) {
    struct sums sums = {0};
    profile_flush(profile);
    struct text *entries = &profile->batch.entries;
    struct spool_record record = {RECORD_SAMPLES, text_string(entries),
                                  text_string(entries) + entries->length};
    for (struct sample_entry entry;
         record_take(&record, &entry, offsetof(struct sample_entry, strings));) {
        for (int at = 0; at < ENTRY_FIELDS; at++) assert_non_null(record_take_string(&record));
        if (entry.type == ENTRY_THREAD) sums.of_threads += entry.numbers[3];
        if (entry.type != ENTRY_STACK) continue;
        assert_true(entry.numbers[1] < entry.numbers[0]);
        sums.of_stacks += entry.numbers[3];
        sums.stack_entries++;
    }
    text_free(entries);
    return sums;
}

static bool has_label(const struct profile *profile, const char *label) {
    ARRAY_EACH (place, &profile->batch.places)
        if (place->label && strcmp(place->label, label) == 0) return true;
    return false;
}

// Random stacks of `depth` frames, from this many addresses.
static void add_samples(struct profile *profile, size_t count, size_t depth, uint32_t addresses) {
    static uint64_t seed = 3;
    struct thread thread = {.id = 1, .process = &process, .name = "main"};
    for (size_t sample = 0; sample < count; sample++) {
        for (stack.count = 0; stack.count < depth; stack.count++)
            stack.frames[stack.count] =
                (struct code_address){&object, random_below(&seed, addresses)};
        assert_true(profile_add_sample(profile, &thread, &stack));
    }
}

static void finish(struct profile *profile, uint64_t samples) {
    struct sums sums = flush(profile);
    assert_int_equal(sums.of_stacks, samples);
    assert_int_equal(sums.of_threads, samples);
    assert_int_equal(flush(profile).stack_entries, 0);
    ARRAY_FREE(&profile->batch.places);
    profile_free(profile);
}

TEST(like_stacks_are_kept_once) {
    struct profile profile = {0};
    add_samples(&profile, 1000, 3, 2);
    assert_int_equal(profile.stacks.count, 1 + 2 + 4 + 8);
    finish(&profile, 1000);
}

TEST(endless_recursion_is_folded_and_stops_growing) {
    struct profile profile = {0};
    add_samples(&profile, 30000, 60, 3);
    assert_in_range(profile.stacks.count, MOST_STACKS / 2, MOST_STACKS / 2 + 200);
    assert_true(has_label(&profile, GAP_FOLDED));
    assert_false(has_label(&profile, GAP_TOO_MANY));
    finish(&profile, 30000);
}

TEST(endless_variety_keeps_every_sample_in_bounded_room) {
    struct profile profile = {0};
    add_samples(&profile, 60000, 20, 1000);
    assert_in_range(profile.stacks.count, MOST_STACKS, MOST_STACKS + 1100);
    assert_true(has_label(&profile, GAP_TOO_MANY));
    finish(&profile, 60000);
}

TEST(addresses_and_threads_are_bounded_too) {
    struct profile profile = {0};
    for (int thread = 0; thread < 2 * MOST_THREADS; thread++)
        add_samples(&profile, 3, 20, 1u << 30);
    assert_in_range(profile.places.count, MOST_PLACES, MOST_PLACES + 10);
    assert_int_equal(profile.threads.count, MOST_THREADS + 1);
    finish(&profile, 6 * MOST_THREADS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(like_stacks_are_kept_once),
        cmocka_unit_test(endless_recursion_is_folded_and_stops_growing),
        cmocka_unit_test(endless_variety_keeps_every_sample_in_bounded_room),
        cmocka_unit_test(addresses_and_threads_are_bounded_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
