// A folder of its own for each test, which is the current one while it runs.
#ifndef KERNHONE_TESTS_TOOLCHAIN_SCRATCH_H
#define KERNHONE_TESTS_TOOLCHAIN_SCRATCH_H

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "unit.h"

static struct arena arena;
static struct error error;
static char *scratch;

static int enter_scratch(void **state) {
    (void)state;
    scratch = path_join(&arena, folder_for_temporaries(), "kernhone test XXXXXX");
    return !scratch || !mkdtemp(scratch) || chdir(scratch);
}

static int leave_scratch(void **state) {
    (void)state;
    folder_remove(scratch);
    arena_release(&arena);
    return 0;
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline void save(const char *path, const char *contents) {
    assert_true(folder_make(path_folder(&arena, path_absolute(&arena, path)), &error));
    assert_true(file_replace(path, contents, strlen(contents), &error));
}

#endif
