#include <fcntl.h>
#include <sys/stat.h>

#include "toolchain/cache.h"
#include "toolchain/scratch.h"

static struct cache_slot slot_for(uint64_t recipe, uint64_t size_limit) {
    struct cache_slot slot = {.arena = &arena,
                              .folder = "cache",
                              .recipe = recipe,
                              .name = "program",
                              .search_folders = {.arena = &arena},
                              .size_limit = size_limit};
    assert_true(folder_make(slot.folder, &error));
    WORDS_ADD(&slot.search_folders, "first", "second");
    return slot;
}

static void begin(struct cache_slot *slot) {
    const char *program = cache_begin(slot, &error);
    save(program, "built");
    assert_int_equal(chmod(program, 0700), 0);
}

static const char *commit(struct cache_slot *slot) {
    struct words files = {.arena = &arena};
    WORDS_ADD(&files, "a.cu", "second/b.h");
    const char *program = cache_commit(slot, &files, &error);
    assert_non_null(program);
    return program;
}

static const char *build(struct cache_slot *slot) {
    begin(slot);
    return commit(slot);
}

static void save_sources(void) {
    save("a.cu", "a");
    save("second/b.h", "b");
}

TEST(a_build_is_found_by_its_contents) {
    save_sources();
    struct cache_slot slot = slot_for(1, UINT64_MAX), other = slot_for(2, UINT64_MAX);
    assert_null(cache_find(&slot));
    const char *program = build(&slot);
    assert_string_equal(cache_find(&slot), program);
    assert_null(cache_find(&other));
    save("second/b.h", "c");
    assert_null(cache_find(&slot));
    assert_string_not_equal(build(&slot), program);
    save("second/b.h", "b");
    assert_string_equal(cache_find(&slot), program);
    save("first/b.h", "b"); // it now hides the other
    assert_null(cache_find(&slot));
}

TEST(two_builds_at_once_give_one_program) {
    save_sources();
    struct cache_slot first = slot_for(1, UINT64_MAX), second = first;
    begin(&first);
    begin(&second);
    assert_string_equal(commit(&first), commit(&second));
    assert_false(file_exists(second.workplace));
}

TEST(a_source_saved_during_the_build_is_not_trusted) {
    save_sources();
    struct cache_slot slot = slot_for(1, UINT64_MAX);
    begin(&slot);
    usleep(20000); // files' times advance by ticks
    save("a.cu", "edited");
    assert_true(file_exists(commit(&slot)));
    assert_null(cache_find(&slot));
}

TEST(only_old_entries_are_trimmed) {
    save_sources();
    struct cache_slot old = slot_for(1, 0), recent = slot_for(2, 0), last = slot_for(3, 0);
    const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    assert_int_equal(utimensat(AT_FDCWD, path_folder(&arena, build(&old)), long_ago, 0), 0);
    build(&recent);
    build(&last);
    assert_null(cache_find(&old));
    assert_non_null(cache_find(&recent));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_build_is_found_by_its_contents),
        IN_SCRATCH(two_builds_at_once_give_one_program),
        IN_SCRATCH(a_source_saved_during_the_build_is_not_trusted),
        IN_SCRATCH(only_old_entries_are_trimmed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
