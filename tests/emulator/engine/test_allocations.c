#include <string.h>

#include "emulator/engine/allocations.h"
#include "unit.h"

static struct allocations open_allocations(void) {
    struct allocations allocations;
    struct error error;
    assert_true(allocations_open(&allocations, &error));
    return allocations;
}

TEST(an_allocation_is_found_up_to_its_last_byte_and_after_it_is_freed) {
    struct allocations allocations = open_allocations();
    char *first = allocations_add(&allocations, 1000, ALLOCATION_DEVICE);
    char *second = allocations_add(&allocations, 10, ALLOCATION_MANAGED);
    assert_int_equal((uintptr_t)second % 512, 0);
    assert_ptr_equal(allocations_find(&allocations, (uintptr_t)first + 999)->base, first);
    assert_null(allocations_find(&allocations, (uintptr_t)first + 1000));
    assert_ptr_equal(allocations_nearest(&allocations, (uintptr_t)first + 1400)->base, first);
    assert_ptr_equal(allocations_nearest(&allocations, (uintptr_t)second - 4)->base, second);

    assert_false(allocations_remove(&allocations, first + 1));
    assert_true(allocations_remove(&allocations, first));
    assert_false(allocations_remove(&allocations, first));
    assert_true(allocations_find(&allocations, (uintptr_t)first)->freed);
    assert_null(allocations_add(&allocations, SIZE_MAX - 100, ALLOCATION_DEVICE));
    allocations_close(&allocations);
}

TEST(registered_memory_may_not_overlap) {
    struct allocations allocations = open_allocations();
    static char memory[100];
    assert_true(allocations_register(&allocations, memory + 40, 20, ALLOCATION_REGISTERED));
    assert_false(allocations_register(&allocations, memory, 41, ALLOCATION_REGISTERED));
    assert_false(allocations_register(&allocations, memory + 59, 5, ALLOCATION_REGISTERED));
    assert_true(allocations_register(&allocations, memory, 40, ALLOCATION_REGISTERED));
    assert_true(allocations_remove(&allocations, memory + 40));
    assert_null(allocations_find(&allocations, (uintptr_t)memory + 40));
    assert_int_equal(allocations_find(&allocations, (uintptr_t)memory + 39)->size, 40);
    allocations_close(&allocations);
}

// The range is made so small that the search for room comes round many times.
TEST(reused_addresses_are_zeroed_and_harm_no_neighbour) {
    enum { LIVE = 16, LARGEST = 20000 };
    struct allocations allocations = open_allocations();
    char *end = allocations.end;
    allocations.end = allocations.start + (4 << 20);
    struct {
        char *base;
        size_t size;
    } live[LIVE] = {{0}};
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        uint32_t slot = random_below(&seed, LIVE);
        for (size_t at = 0; at < live[slot].size; at++)
            assert_true(live[slot].base[at] == (char)(slot + 1));
        assert_int_equal(allocations_remove(&allocations, live[slot].base), live[slot].size != 0);
        live[slot].size = 1 + random_below(&seed, 1 + random_below(&seed, LARGEST));
        live[slot].base = allocations_add(&allocations, live[slot].size, ALLOCATION_DEVICE);
        static const char zeros[LARGEST];
        assert_non_null(live[slot].base);
        assert_memory_equal(live[slot].base, zeros, live[slot].size);
        memset(live[slot].base, (int)slot + 1, live[slot].size);
    }
    allocations.end = end;
    allocations_close(&allocations);
}

TEST(the_table_does_not_grow_with_the_number_of_frees) {
    struct allocations allocations = open_allocations();
    for (int round = 0; round < 50000; round++)
        assert_true(
            allocations_remove(&allocations, allocations_add(&allocations, 8, ALLOCATION_HEAP)));
    assert_in_range(allocations.own.count, 4096, 16384);
    allocations_close(&allocations);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_allocation_is_found_up_to_its_last_byte_and_after_it_is_freed),
        cmocka_unit_test(registered_memory_may_not_overlap),
        cmocka_unit_test(reused_addresses_are_zeroed_and_harm_no_neighbour),
        cmocka_unit_test(the_table_does_not_grow_with_the_number_of_frees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
