#include "toolchain/depfile.h"
#include "toolchain/scratch.h"

static const char *joined(const struct words *words) {
    const char *all = "";
    ARRAY_EACH (word, words) all = arena_format(&arena, "%s[%s]", all, *word);
    return all;
}

static const char *split(const char *line, const char *separators) {
    struct words words = {.arena = &arena};
    return words_split(&words, line, separators, &error) ? joined(&words) : error.message;
}

TEST(lines_split_as_in_a_shell) {
    assert_string_equal(split(" -DA=1\t-I'my dir' \r\n", ""), "[-DA=1][-Imy dir]");
    assert_string_equal(split("\"a\\\"b\\n\" 'c\\' d\\ e '' $HOME *", ""),
                        "[a\"b\\n][c\\][d e][][$HOME][*]");
    assert_string_equal(split("-Wall,-O2 'a,b'", ","), "[-Wall][-O2][a,b]");
    assert_string_equal(split("-DA='b", ""), "a ' is never closed in: -DA='b");
}

TEST(splitting_undoes_quoting) {
    static const char alphabet[] = "a1 '\"\\$\t\n,*=-";
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct words words = {.arena = &arena};
        for (uint32_t count = 1 + random_below(&seed, 4); count > 0; count--) {
            char word[8] = {0};
            for (uint32_t at = random_below(&seed, sizeof word); at > 0; at--)
                word[at - 1] = alphabet[random_below(&seed, sizeof alphabet - 1)];
            words_add(&words, arena_string(&arena, word));
        }
        struct text line = {0};
        text_add_command(&line, words.items);
        assert_string_equal(split(text_string(&line), ""), joined(&words));
        text_free(&line);
    }
}

TEST(dependency_files_give_the_first_rule) {
    struct words files = {.arena = &arena};
    depfile_parse("my\\ a.o: my\\ a.cu \\\n  c:d.h \\#e$$.h my\\ a.cu\nc:d.h:\nother: f.h\n",
                  &files);
    assert_string_equal(joined(&files), "[my a.cu][c:d.h][#e$.h]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(lines_split_as_in_a_shell),
        IN_SCRATCH(splitting_undoes_quoting),
        IN_SCRATCH(dependency_files_give_the_first_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
