#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "validate/compare.h"

static struct error error;

TEST(the_short_floats_are_decoded) {
    static const struct {
        enum scalar scalar;
        uint64_t bits;
        double value;
    } known[] = {
        {SCALAR_HALF, 0x3c00, 1},          {SCALAR_HALF, 0xc000, -2},
        {SCALAR_HALF, 0x7bff, 65504},      {SCALAR_HALF, 0x0001, 0x1p-24},
        {SCALAR_HALF, 0x83ff, -0x3ffp-24}, {SCALAR_HALF, 0x0400, 0x1p-14},
        {SCALAR_HALF, 0xfc00, -INFINITY},  {SCALAR_BFLOAT16, 0x4049, 3.140625},
        {SCALAR_INT16, 0x8000, -32768},    {SCALAR_UINT16, 0x8000, 32768},
    };
    for (size_t at = 0; at < COUNT_OF(known); at++)
        assert_true(scalar_value(known[at].scalar, known[at].bits) == known[at].value);
    assert_true(isnan(scalar_value(SCALAR_HALF, 0x7c01)));
}

static struct blob blob_of(struct chunk_file *file, struct arena *arena, const void *bytes,
                           size_t size) {
    struct blob blob;
    assert_true(blob_make(&blob, file, size, arena, &error) &&
                blob_write(&blob, 0, bytes, size, &error));
    return blob;
}

static struct layout random_layout(uint64_t *seed, struct field fields[3]) {
    struct layout layout = {"random", 0, fields, 1 + random_below(seed, 3)};
    for (size_t at = 0; at < layout.field_count; at++) {
        enum scalar scalar = SCALAR_INT8 + random_below(seed, SCALAR_UINT64);
        fields[at] =
            (struct field){"", layout.size + random_below(seed, 3),
                           1 + random_below(seed, 2) * random_below(seed, 40), scalar, NULL};
        layout.size = fields[at].offset + fields[at].count * scalars[scalar].bytes;
    }
    return layout;
}

// The model looks at one byte at a time. The arrays span windows, and start and end anywhere.
TEST(every_marked_scalar_that_differs_is_counted_once) {
    enum { SIZE = 2 * WINDOW_BYTES + 5000, SHIFT = 13 };
    static uint8_t expected[SIZE], actual[SIZE + SHIFT], marks[SIZE];
    uint64_t seed = 6;
    for (int round = 0; round < 30; round++) {
        struct arena arena = {0};
        struct chunk_file file;
        struct field fields[3];
        struct layout layout = random_layout(&seed, fields);
        int64_t origin = random_below(&seed, 3000),
                begin = (int64_t)random_below(&seed, 3000) - origin;
        int64_t end = SIZE - random_below(&seed, 3000) - origin, first = INT64_MAX,
                last = INT64_MIN;
        uint64_t count = 0;
        for (int64_t at = 0; at < SIZE; at++) {
            bool is_near_edge = (at + 3000) % WINDOW_BYTES < 8000;
            expected[at] = actual[at + SHIFT] = (uint8_t)(at * 31 >> 3);
            marks[at] = is_near_edge ? (uint8_t)random_below(&seed, 4)
                        : at > CHUNK_BYTES && at < 7 * (int64_t)CHUNK_BYTES ? 0
                                                                            : MARK_WRITTEN;
            if (random_below(&seed, is_near_edge ? 4 : 5000)) continue;
            actual[at + SHIFT] ^= 0x10;
            int64_t offset = at - origin;
            const struct field *field = layout_field_at(&layout, offset);
            if (!field || !(marks[at] & MARK_WRITTEN) || offset < begin || offset >= end) continue;
            int64_t within = offset - floor_divide(offset, layout.size) * (int64_t)layout.size -
                             (int64_t)field->offset;
            int64_t start = offset - within % scalars[field->scalar].bytes;
            count += start != last;
            first = LEAST(first, last = start);
        }
        assert_true(capture_start_scratch(&file, P_tmpdir, &error));
        struct blob blobs[] = {blob_of(&file, &arena, expected, sizeof expected),
                               blob_of(&file, &arena, actual, sizeof actual),
                               blob_of(&file, &arena, marks, sizeof marks)};
        struct comparison comparison = {
            .extent = {&layout, begin, end, {.blob = &blobs[2], .origin = origin}, MARK_WRITTEN},
            .expected = {.blob = &blobs[0], .origin = origin},
            .actual = {.blob = &blobs[1], .origin = origin + SHIFT}};
        struct difference difference;
        assert_true(compare_arrays(&comparison, &difference, &error));
        assert_int_equal(difference.count, count);
        assert_int_equal(difference.first.offset, first);
        chunk_file_close(&file);
        arena_release(&arena);
    }
}

static struct tolerance tolerance_of(const float *values, size_t count, struct leniency leniency) {
    struct arena arena = {0};
    struct chunk_file file;
    struct survey survey;
    assert_true(capture_start_scratch(&file, P_tmpdir, &error));
    struct blob blob = blob_of(&file, &arena, values, count * sizeof *values);
    struct extent extent = {.layout = layout_of_scalar(SCALAR_FLOAT), .end = (int64_t)blob.size};
    assert_true(compare_survey(&extent, &(struct source){.blob = &blob}, &leniency, &arena, &survey,
                               &error));
    assert_int_equal(survey.elements, count);
    struct tolerance tolerance = *survey.tolerances;
    chunk_file_close(&file);
    arena_release(&arena);
    return tolerance;
}

TEST(the_default_tolerance_follows_the_median_and_no_outlier) {
    const float values[] = {0, 0, 0, 0, 0.3f, -0.4f, 0.45f, 1e30f, 1e-30f, INFINITY, NAN};
    struct tolerance plain = tolerance_of(
        values, COUNT_OF(values), (struct leniency){.given = {-1, -1}, .depth = 1, .factor = 1});
    assert_true(plain.rtol == 5e-5 && plain.atol == 5e-5 / 4);
    struct tolerance summed =
        tolerance_of(values, COUNT_OF(values),
                     (struct leniency){.given = {-1, -1}, .depth = 1 << 20, .factor = 1});
    assert_true(summed.rtol == 16 * 5e-5);
    struct tolerance given =
        tolerance_of(values, COUNT_OF(values),
                     (struct leniency){.given = {-1, 0.5}, .depth = 1 << 20, .factor = 1});
    assert_true(given.rtol == 0.5 && given.atol == 0.125);
}

// One value at a time, so that the quick test alone decides on the rest.
TEST(the_tolerance_is_the_same_for_every_type_and_place) {
    static const struct {
        enum scalar scalar;
        uint64_t one, near, far, infinity, nan; // near is 1 + 1/128, far is 1 + 1/64
    } types[] = {
        {SCALAR_HALF, 0x3c00, 0x3c08, 0x3c10, 0x7c00, 0x7c01},
        {SCALAR_BFLOAT16, 0x3f80, 0x3f81, 0x3f82, 0x7f80, 0x7f81},
        {SCALAR_FLOAT, 0x3f800000, 0x3f810000, 0x3f820000, 0x7f800000, 0x7f800001},
        {SCALAR_DOUBLE, 0x3ff0ull << 48, 0x3ff02ull << 44, 0x3ff04ull << 44, 0x7ffull << 52,
         0x7ff1ull << 48},
    };
    uint64_t seed = 6;
    for (int round = 0; round < 400; round++) {
        __typeof__(*types) type = types[round % 4];
        const uint64_t values[] = {type.one, type.near, type.far, type.infinity, type.nan};
        uint32_t left = random_below(&seed, 5), right = random_below(&seed, 5),
                 count = 1 + random_below(&seed, 99);
        size_t bytes = scalars[type.scalar].bytes, place = random_below(&seed, count) * bytes;
        char expected[800] = {0}, actual[800] = {0};
        memcpy(expected + place, &values[left], bytes);
        memcpy(actual + place, &values[right], bytes);
        struct arena arena = {0};
        struct chunk_file file;
        assert_true(capture_start_scratch(&file, P_tmpdir, &error));
        struct blob blobs[] = {blob_of(&file, &arena, expected, count * bytes),
                               blob_of(&file, &arena, actual, count * bytes)};
        struct comparison comparison = {
            .extent = {.layout = layout_of_scalar(type.scalar), .end = (int64_t)blobs->size},
            .expected.blob = &blobs[0],
            .actual.blob = &blobs[1],
            .equal_nan = random_below(&seed, 2),
            .survey = &(struct survey){.tolerances = &(struct tolerance){0.004, 0.004}}};
        struct difference difference;
        assert_true(compare_arrays(&comparison, &difference, &error));
        bool passes = left == right ? left < 4 || comparison.equal_nan
                                    : left + right == 1 || left * right == 2;
        assert_int_equal(difference.count, !passes);
        assert_int_equal(difference.is_inexact, left != right);
        chunk_file_close(&file);
        arena_release(&arena);
    }
}

TEST(whole_numbers_may_not_be_a_step_off) {
    static float values[1025];
    for (size_t at = 0; at < COUNT_OF(values); at++) values[at] = (float)(at * at);
    struct tolerance tolerance = tolerance_of(
        values, COUNT_OF(values), (struct leniency){.given = {-1, -1}, .depth = 1, .factor = 1});
    assert_true(tolerance.atol == 0.25 && tolerance.rtol == 0x1p-22);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_short_floats_are_decoded),
        cmocka_unit_test(every_marked_scalar_that_differs_is_counted_once),
        cmocka_unit_test(the_default_tolerance_follows_the_median_and_no_outlier),
        cmocka_unit_test(the_tolerance_is_the_same_for_every_type_and_place),
        cmocka_unit_test(whole_numbers_may_not_be_a_step_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
