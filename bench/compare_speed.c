// How fast `validate` compares two stored arrays of 1 GiB, beside reading them alone.
// Usage: compare_speed FOLDER
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "validate/compare.h"

enum { ARRAY_BYTES = 1 << 30 };

static struct error error;
static uint64_t window[WINDOW_BYTES / 8];

// Each 16 bits are a number near 1 in all four floating-point types. `change` is put in every
// value.
static bool make(struct blob *blob, struct chunk_file *file, struct arena *arena, uint64_t change) {
    uint64_t state = 1;
    bool made = blob_make(blob, file, ARRAY_BYTES, arena, &error);
    for (uint64_t at = 0; made && at < ARRAY_BYTES; at += WINDOW_BYTES) {
        for (size_t word = 0; word < COUNT_OF(window); word++) {
            state = state * 6364136223846793005u + 1442695040888963407u;
            window[word] =
                ((state ^ state >> 32) & 0x007f007f007f007fu) ^ 0x3f003f003f003f00u ^ change;
        }
        made = blob_write(blob, at, window, sizeof window, &error);
    }
    return made;
}

static double speed_since(double started) {
    return ARRAY_BYTES / (now_seconds() - started) / 1e9;
}

static bool measure(const char *folder, enum scalar scalar, uint64_t change) {
    struct arena arena = {0};
    struct chunk_file file;
    struct blob expected, actual, marks;
    bool done = capture_start_scratch(&file, folder, &error) && make(&expected, &file, &arena, 0) &&
                make(&actual, &file, &arena, change) &&
                blob_make(&marks, &file, ARRAY_BYTES, &arena, &error);
    memset(window, MARK_WRITTEN, sizeof window);
    for (uint64_t at = 0; done && at < ARRAY_BYTES; at += WINDOW_BYTES)
        done = blob_write(&marks, at, window, sizeof window, &error);
    double started = now_seconds();
    for (int64_t at = 0; done && at < ARRAY_BYTES; at += WINDOW_BYTES)
        done = blob_read(&expected, at, window, sizeof window, &error) &&
               blob_read(&actual, at, window, sizeof window, &error);
    double reading = speed_since(started);
    struct survey survey;
    struct difference difference;
    struct comparison comparison = {
        .extent = {layout_of_scalar(scalar), 0, ARRAY_BYTES, {.blob = &marks}, MARK_WRITTEN},
        .expected.blob = &expected,
        .actual.blob = &actual,
        .survey = &survey};
    started = now_seconds();
    done = done && compare_survey(&comparison.extent, &comparison.expected,
                                  &(struct leniency){.given = {-1, 0.05}, .factor = 1}, &arena,
                                  &survey, &error);
    double surveying = speed_since(started);
    started = now_seconds();
    done = done && compare_arrays(&comparison, &difference, &error) &&
           ((!difference.count && difference.is_inexact == (change != 0)) ||
            FAIL(&error, "the comparison is wrong"));
    if (done)
        printf("%-9s %-8s compared at %5.2f GB/s; tolerances found at %5.2f; both read at %5.2f\n",
               scalars[scalar].name, change ? "rounded" : "equal", speed_since(started), surveying,
               reading);
    chunk_file_close(&file);
    arena_release(&arena);
    return done;
}

int main(int count, char **words) {
    if (count != 2) return fputs("usage: compare_speed FOLDER\n", stderr), 2;
    bool done = measure(words[1], SCALAR_INT8, 0) && measure(words[1], SCALAR_FLOAT, 0) &&
                measure(words[1], SCALAR_HALF, 0x0001000100010001) &&
                measure(words[1], SCALAR_BFLOAT16, 0x0001000100010001) &&
                measure(words[1], SCALAR_FLOAT, 0x0000000100000001) &&
                measure(words[1], SCALAR_DOUBLE, 1);
    if (!done) fprintf(stderr, "%s\n", error.message);
    return !done;
}
