#include "unit.h"

#include <signal.h>
#include <string.h>

#include "base/array.h"
#include "base/child.h"
#include "base/demangle.h"
#include "base/map.h"
#include "base/path.h"
#include "base/unicode.h"

TEST(a_map_agrees_with_an_array_under_random_changes) {
    enum { KEYS = 300 };
    static char values[KEYS];
    void *expected[KEYS] = {0};
    struct map map = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 50000; step++) {
        uint32_t index = random_below(&seed, KEYS);
        uint64_t key = (uint64_t)index << (index % 2 ? 40 : 4);
        assert_ptr_equal(map_get(&map, key), expected[index]);
        if (random_below(&seed, 2)) {
            expected[index] = &values[random_below(&seed, KEYS)];
            assert_true(map_put(&map, key, expected[index]));
        } else {
            assert_ptr_equal(map_remove(&map, key), expected[index]);
            expected[index] = NULL;
        }
    }
    size_t present = 0, visited = 0;
    for (int index = 0; index < KEYS; index++) present += expected[index] != NULL;
    MAP_EACH (entry, &map) visited++;
    assert_int_equal(visited, present);
    map_free(&map);
}

TEST(counts_are_grouped_by_thousands) {
    assert_string_equal(GROUPED(0), "0");
    assert_string_equal(GROUPED(999), "999");
    assert_string_equal(GROUPED(1000), "1,000");
    assert_string_equal(GROUPED(UINT64_MAX), "18,446,744,073,709,551,615");
}

TEST(commands_are_quoted_as_a_shell_needs) {
    struct text text = {0};
    text_add_command(&text, (const char *[]){"cc", "-DA=1", "my file.c", "it's", "", NULL});
    assert_string_equal(text_string(&text), "cc -DA=1 'my file.c' 'it'\\''s' ''");
    text_free(&text);
}

#define BAD "\xef\xbf\xbd"

TEST(text_is_made_valid_and_harmless) {
    static const struct {
        const char *given, *valid, *harmless;
    } cases[] = {
        {"caf\xc3\xa9 \xf0\x9f\x99\x82", "caf\xc3\xa9 \xf0\x9f\x99\x82",
         "caf\xc3\xa9 \xf0\x9f\x99\x82"},
        {"caf\xe9!", "caf" BAD "!", "caf" BAD "!"},
        {"\xc0\x80|\xed\xa0\x80|\xe2\x82", BAD BAD "|" BAD BAD BAD "|" BAD BAD, NULL},
        {"\033[2J\xc2\x9b\n\r", "\033[2J\xc2\x9b\n\r", BAD "[2J" BAD "\n" BAD},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct text valid = {0}, harmless = {0};
        unicode_add_valid(&valid, cases[at].given);
        unicode_add_harmless(&harmless, cases[at].given, "\n");
        assert_string_equal(text_string(&valid), cases[at].valid);
        assert_string_equal(text_string(&harmless),
                            cases[at].harmless ? cases[at].harmless : cases[at].valid);
        text_free(&valid);
        text_free(&harmless);
    }
    assert_int_equal(unicode_string_width("a\xe6\xbc\xa2\xcc\x81"), 3);
    assert_int_equal(unicode_prefix("a\xe6\xbc\xa2", 2), 1);
}

TEST(symbols_are_demangled) {
    struct arena arena = {0};
    assert_string_equal(demangle(&arena, "_Z6spreadPKfPfi"), "spread(float const*, float*, int)");
    assert_string_equal(demangle(&arena, "i"), "i");
    arena_release(&arena);
}

TEST(vendors_headers_are_told_from_users_files) {
    assert_true(path_is_vendor_header("/usr/local/cuda/include/device_atomic_functions.hpp"));
    assert_true(path_is_vendor_header("/env/site-packages/triton/language/standard.py"));
    assert_false(path_is_vendor_header("/home/user/cuda/include/tile.cuh"));
}

static struct child_result run_shell(const char *script, double timeout, struct text *output) {
    struct child_result result;
    struct error error;
    struct child_options options = {.arguments = (const char *[]){"sh", "-c", script, NULL},
                                    .environment = (const char *[]){"WORD=two words", NULL},
                                    .output = output,
                                    .timeout_seconds = timeout};
    assert_true(child_run(&options, &result, &error));
    return result;
}

TEST(a_child_ends_in_one_of_three_ways) {
    struct text output = {0};
    assert_int_equal(run_shell("echo $WORD; exit 3", 0, &output).status, 3);
    assert_string_equal(text_string(&output), "two words\n");
    assert_int_equal(run_shell("kill -TERM $$", 0, NULL).status, 128 + SIGTERM);
    assert_true(run_shell("sleep 100", 0.05, NULL).timed_out);
    text_free(&output);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array_under_random_changes),
        cmocka_unit_test(counts_are_grouped_by_thousands),
        cmocka_unit_test(commands_are_quoted_as_a_shell_needs),
        cmocka_unit_test(text_is_made_valid_and_harmless),
        cmocka_unit_test(symbols_are_demangled),
        cmocka_unit_test(vendors_headers_are_told_from_users_files),
        cmocka_unit_test(a_child_ends_in_one_of_three_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
