#include <stdio.h>
#include <string.h>

#include "collect/cpu/processes.h"
#include "unit.h"

enum { SPACE = 64, FILES = 5 };

static void map_file(struct processes *processes, uint32_t process, uint64_t start, uint64_t size,
                     uint32_t file) {
    char path[64];
    snprintf(path, sizeof path, "/no such folder/%u", file);
    struct mapped_code code = {.process = process, .start = start, .size = size, .path = path};
    assert_true(processes_map(processes, process, &code));
}

// The number of the file at an address, or 0.
static int file_at(struct processes *processes, uint32_t process, uint64_t address) {
    const struct mapping *mapping =
        process_find(processes_thread(processes, process, process)->process, address);
    return mapping ? strrchr(mapping->object->path, '/')[1] - '0' : 0;
}

static size_t retire(struct processes *processes) {
    object_list retired = {0};
    objects_retire(&processes->objects, 0, &retired);
    size_t count = retired.count;
    ARRAY_EACH (object, &retired) object_free(*object);
    ARRAY_FREE(&retired);
    return count;
}

static void finish(struct processes *processes) {
    processes_clear(processes);
    retire(processes);
    assert_int_equal(processes->objects.by_id.count, 0);
    map_free(&processes->objects.by_id);
}

TEST(the_latest_mapping_of_each_address_wins) {
    struct processes processes = {0};
    int files[SPACE] = {0};
    uint64_t seed = 7, starts[SPACE] = {0};
    for (int round = 0; round < 2000; round++) {
        uint32_t start = random_below(&seed, SPACE), file = 1 + random_below(&seed, FILES);
        uint32_t size = 1 + random_below(&seed, 1 + random_below(&seed, SPACE - start));
        map_file(&processes, 1, start, size, file);
        retire(&processes);
        for (uint32_t at = start; at < start + size; at++) {
            files[at] = (int)file;
            starts[at] = start;
        }
        const struct process *process = processes_thread(&processes, 1, 1)->process;
        for (int at = 0; at < SPACE; at++) {
            assert_int_equal(file_at(&processes, 1, at), files[at]);
            if (files[at]) assert_int_equal(process_find(process, at)->bias, starts[at]);
        }
    }
    finish(&processes);
}

TEST(a_fork_copies_an_exec_clears_and_the_last_thread_releases) {
    struct processes processes = {0};
    assert_true(processes_rename(&processes, 1, 1, "parent", true));
    map_file(&processes, 1, 10, 5, 1);
    assert_true(processes_fork(&processes, 1, 2, 2));
    assert_true(processes_fork(&processes, 1, 1, 3));
    map_file(&processes, 1, 10, 5, 2);
    assert_int_equal(file_at(&processes, 2, 12), 1);
    assert_string_equal(processes_thread(&processes, 2, 2)->name, "parent");
    assert_int_equal(retire(&processes), 0);

    assert_true(processes_rename(&processes, 2, 2, "other", true));
    assert_int_equal(file_at(&processes, 2, 12), 0);
    assert_int_equal(retire(&processes), 1);

    processes_exit(&processes, 1);
    assert_int_equal(retire(&processes), 0);
    processes_exit(&processes, 3);
    assert_int_equal(retire(&processes), 1);
    assert_int_equal(processes.by_id.count, 1);
    finish(&processes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_latest_mapping_of_each_address_wins),
        cmocka_unit_test(a_fork_copies_an_exec_clears_and_the_last_thread_releases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
