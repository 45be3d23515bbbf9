#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/exit_handlers.h"
#include "unit.h"

static int ends[2];

static void leave_too(void) {
    if (write(ends[1], "p", 1) != 1) _exit(1);
}

// A program with a handler of its own loads the library and forks. Both call exit().
static void run_program(const char *path, bool is_guarded) {
    void *library = dlopen(path, RTLD_LAZY);
    int (*write_at_exit)(int) = library ? dlsym(library, "write_at_exit") : NULL;
    if (!write_at_exit || atexit(leave_too)) _exit(1);
    if (is_guarded) exit_handlers_keep_from_children((void *)write_at_exit);
    if (write_at_exit(ends[1])) _exit(1);
    if (fork() && (wait(NULL) < 0 || write(ends[1], " ", 1) != 1)) _exit(1);
    exit(0);
}

static void expect(const char *path, bool is_guarded, const char *expected) {
    assert_int_equal(pipe(ends), 0);
    fflush(NULL);
    if (!fork()) run_program(path, is_guarded);
    int status = -1;
    wait(&status);
    assert_int_equal(status, 0);
    char written[16] = {0};
    assert_true(read(ends[0], written, sizeof written - 1) > 0);
    assert_string_equal(written, expected);
    close(ends[0]);
    close(ends[1]);
}

TEST(a_child_skips_the_librarys_handler_and_no_other) {
#ifdef __SANITIZE_THREAD__ // it replaces atexit, so the library never calls __cxa_atexit itself
    skip();
#endif
    const char *const libraries[] = {BOUND_LAZILY, BOUND_AT_ONCE};
    for (int at = 0; at < 2; at++) {
        expect(libraries[at], false, "Lp Lp");
        expect(libraries[at], true, "p Lp");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_skips_the_librarys_handler_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
