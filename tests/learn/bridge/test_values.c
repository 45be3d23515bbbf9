#include "unit.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "learn/bridge/decimal.h"
#include "learn/bridge/settings.h"
#include "learn/bridge/tensor.h"

static struct error error;
static char written[DECIMAL_ROOM + 1];

static const char *ended(char *end) {
    *end = '\0';
    return written;
}

static void assert_float_returns(float value) {
    double read;
    const char *end = decimal_read(ended(decimal_write_float(written, value)), &read);
    assert_true(end && !*end);
    float direct = strtof(written, NULL), narrowed = (float)read;
    assert_memory_equal(&direct, &value, sizeof value);
    assert_memory_equal(&narrowed, &value, sizeof value);
}

TEST(numbers_are_spelled_as_json) {
    assert_string_equal(ended(decimal_write_integer(written, INT64_MIN)), "-9223372036854775808");
    assert_string_equal(ended(decimal_write_integer(written, 0)), "0");
    assert_string_equal(ended(decimal_write_float(written, 0.1F)), "0.100000001");
    assert_string_equal(ended(decimal_write_float(written, -1000)), "-1000.00000");
    assert_string_equal(ended(decimal_write_float(written, FLT_MAX)), "3.40282347e38");
    assert_string_equal(ended(decimal_write_float(written, -INFINITY)), "-1e999");
    assert_string_equal(ended(decimal_write_double(written, 2)), "2.0");
    assert_string_equal(ended(decimal_write_double(written, -DBL_MIN)), "-2.2250738585072014e-308");
}

TEST(floats_read_back_exactly) {
    uint64_t seed = 1;
    for (int round = 0; round < 200000; round++) {
        uint32_t bits = random_below(&seed, UINT32_MAX);
        float value;
        memcpy(&value, &bits, sizeof value);
        if (!isnan(value)) assert_float_returns(value);
    }
    for (int exponent = -45; exponent <= 38; exponent++) {
        float power = (float)pow(10, exponent);
        assert_float_returns(nextafterf(power, 0));
        assert_float_returns(power);
        assert_float_returns(nextafterf(power, INFINITY));
    }
}

TEST(doubles_are_read_as_the_c_library_reads_them) {
    uint64_t seed = 2;
    for (int round = 0; round < 200000; round++) {
        char string[64], *end = string;
        uint32_t digits = 1 + random_below(&seed, 22), point = random_below(&seed, 24);
        for (uint32_t at = 0; at < digits; at++) {
            if (at && at == point) *end++ = '.';
            *end++ = (char)('0' + random_below(&seed, 10));
        }
        *end = '\0';
        if (round % 2) snprintf(end, 8, "e%d", (int)random_below(&seed, 80) - 40);
        double read, expected = strtod(string, NULL);
        assert_ptr_equal(decimal_read(string, &read), string + strlen(string));
        assert_memory_equal(&read, &expected, sizeof read);
    }
    static const char *const wrong[] = {"", "-", "+1", ".5", "1.", "1e", "1e+", "inf", "nan"};
    for (size_t at = 0; at < COUNT_OF(wrong); at++)
        assert_null(decimal_read(wrong[at], &(double){0}));
}

static bool converts(double value, enum kernhone_type type) {
    struct tensor tensor = {.type = KERNHONE_FLOAT64, .count = 1, .values = &value};
    return tensor_convert(&tensor, type, &(int64_t){0}, &error);
}

TEST(conversion_changes_no_integer) {
    assert_true(converts(-0x1p63, KERNHONE_INT64));
    assert_false(converts(0x1p63, KERNHONE_INT64));
    assert_true(converts(INT32_MAX, KERNHONE_INT32));
    assert_false(converts(0x1p31, KERNHONE_INT32));
    assert_false(converts(-1, KERNHONE_UINT8));
    assert_false(converts(INFINITY, KERNHONE_INT32));
    assert_true(converts(INFINITY, KERNHONE_FLOAT32));
    assert_false(converts(1e39, KERNHONE_FLOAT32));
    assert_false(converts(0.5, KERNHONE_BOOL));
    assert_string_equal(error.message, "value 0 is 0.5, which bool cannot hold");
    struct tensor flags = {.type = KERNHONE_BOOL, .count = 2, .values = (uint8_t[]){1, 2}};
    assert_false(tensor_convert(&flags, KERNHONE_BOOL, (uint8_t[2]){0}, &error));
}

TEST(shapes_fit_but_are_never_transposed) {
    int64_t fitted[3];
    struct tensor vector = {.rank = 1, .shape = {6}, .count = 6};
    assert_true(tensor_fit(&vector, 2, (int64_t[]){-1, 6}, fitted, &error));
    assert_memory_equal(fitted, ((int64_t[]){1, 6}), 2 * sizeof *fitted);
    assert_true(tensor_fit(&vector, 3, (int64_t[]){1, 2, 3}, fitted, &error));
    assert_memory_equal(fitted, ((int64_t[]){1, 2, 3}), sizeof fitted);
    assert_false(tensor_fit(&vector, 2, (int64_t[]){-1, 3}, fitted, &error));

    struct tensor table = {.rank = 3, .shape = {1, 2, 3}, .count = 6};
    assert_true(tensor_fit(&table, 2, (int64_t[]){-1, -1}, fitted, &error));
    assert_memory_equal(fitted, ((int64_t[]){2, 3}), 2 * sizeof *fitted);
    assert_false(tensor_fit(&table, 2, (int64_t[]){3, 2}, fitted, &error));
    assert_string_equal(error.message, "its shape is [1, 2, 3], but the model takes [3, 2]");
}

TEST(a_runner_s_string_is_taken_apart) {
    struct settings settings;
    assert_true(settings_parse(&settings, "pipe:a,,b:c,,,timeout=1.5,k=x=y,,,limit=9,", &error));
    assert_string_equal(settings.scheme, "pipe");
    assert_string_equal(settings.target, "a,b:c,");
    assert_string_equal(settings_value(&settings, "k"), "x=y,");
    assert_true(settings.timeout_seconds == 1.5);
    assert_int_equal(settings.limit, 9);
    settings_free(&settings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_spelled_as_json),
        cmocka_unit_test(floats_read_back_exactly),
        cmocka_unit_test(doubles_are_read_as_the_c_library_reads_them),
        cmocka_unit_test(conversion_changes_no_integer),
        cmocka_unit_test(shapes_fit_but_are_never_transposed),
        cmocka_unit_test(a_runner_s_string_is_taken_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
