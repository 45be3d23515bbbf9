// Builds for a real GPU, which need none.
#include <sys/stat.h>

#include "toolchain/scratch.h"
#include "toolchain/toolchain.h"

static struct build_result build(const char *source, const char *compiler, const char *arch_name) {
    struct build_request request = {.sources = LIST(source),
                                    .flags = LIST("-DN=(1,2)"),
                                    .cflags = "-lm",
                                    .compiler = compiler,
                                    .arch_name = arch_name};
    struct build_result result;
    struct text diagnostics = {0};
    setenv("XDG_CACHE_HOME", scratch, 1);
    if (!toolchain_build(&request, &arena, &result, &diagnostics, &error))
        fail_msg("%s\n%s", error.message, text_string(&diagnostics));
    text_free(&diagnostics);
    return result;
}

static const char *contents(const char *path, const char *wanted) {
    struct text text = {0};
    assert_true(file_read(path, INT32_MAX, &text, &error));
    const char *found = memmem(text.bytes, text.length, wanted, strlen(wanted));
    found = found ? arena_string(&arena, found) : NULL;
    text_free(&text);
    return found;
}

TEST(nvcc_builds_with_line_tables_until_a_header_changes) {
    save("my value.h", "#define VALUE N\n");
    save("my kernel.cu", "#include \"my value.h\"\n__global__ void k(int *p) { *p = VALUE; }\n"
                         "int main() { k<<<1, 1>>>(nullptr); }\n");
    struct build_result first = build("my kernel.cu", NULL, "sm_90");
    assert_non_null(strstr(first.build_line,
                           "nvcc -O3 -lineinfo -arch=sm_90 '-DN=(1\\,2)' 'my kernel.cu' -lm"));
    assert_non_null(contents(first.program, ".nv_debug_line_sass"));
    assert_string_equal(build("my kernel.cu", NULL, "sm_90").program, first.program);
    save("my value.h", "#define VALUE 3\n");
    assert_string_not_equal(build("my kernel.cu", NULL, "sm_90").program, first.program);
}

TEST(a_path_that_nvcc_would_expand_is_refused) {
    struct build_request request = {.sources = LIST("a$b.cu"), .arch_name = "sm_90"};
    assert_false(toolchain_build(&request, &arena, &(struct build_result){0}, NULL, &error));
    assert_non_null(strstr(error.message, "a$b.cu, because of the $ in that path"));
}

// This hipcc logs its arguments, and has the host's compiler do the rest.
TEST(hipcc_is_given_the_sources_as_they_are) {
    save("hipcc", "#!/bin/sh\necho \"$*\" >> log\nshift 3\nexec cc -x c \"$@\"\n");
    assert_int_equal(chmod("hipcc", 0700), 0);
    save("a.hip", "int main(void) { return N; }\n");
    struct build_result first = build("a.hip", "./hipcc", "gfx90a");
    assert_non_null(
        contents("log", "-O3 -gline-tables-only --offload-arch=gfx90a -DN=(1,2) a.hip -lm -o"));
    assert_int_equal(unlink("log"), 0);
    assert_string_equal(build("a.hip", "./hipcc", "gfx90a").program, first.program);
    assert_false(file_exists("log"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(nvcc_builds_with_line_tables_until_a_header_changes),
        IN_SCRATCH(a_path_that_nvcc_would_expand_is_refused),
        IN_SCRATCH(hipcc_is_given_the_sources_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
