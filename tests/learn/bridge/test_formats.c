#include "unit.h"

#include <math.h>
#include <string.h>

#include "learn/bridge/format.h"

static struct error error;
static struct text room;
static struct tensor advice;

static const int32_t edges[] = {1, 2, 3, -4};
static const double weight = 2;
static const struct tensor features[] = {
    {"edges", KERNHONE_INT32, 2, {2, 2}, 4, edges},
    {"weight", KERNHONE_FLOAT64, 0, {0}, 1, &weight},
    {"name", KERNHONE_TEXT, 1, {2}, 2, "a\""},
};
static const struct question question = {NULL, features, 3, WANT_CHOICE, KERNHONE_FLOAT32, 3};

TEST(a_question_in_json) {
    struct text frame = {0};
    format_json.write(&question, &frame);
    assert_string_equal(frame.bytes,
                        "{\"edges\":[[1,2],[3,-4]],\"weight\":2.0,\"name\":\"a\\\"\"}");
    text_free(&frame);
}

TEST(a_question_in_bytes) {
    static const char expected[] =
        "{\"features\":[{\"name\":\"edges\",\"type\":\"int32_t\",\"port\":0,\"shape\":[2,2]},"
        "{\"name\":\"weight\",\"type\":\"double\",\"port\":0,\"shape\":[1],\"scalar\":true},"
        "{\"name\":\"name\",\"type\":\"uint8_t\",\"as\":\"text\",\"port\":0,\"shape\":[2]}],"
        "\"advice\":{\"name\":\"choice\",\"type\":\"float\",\"port\":0,\"shape\":[3]}}\n"
        "\1\0\0\0\2\0\0\0\3\0\0\0\xfc\xff\xff\xff"
        "\0\0\0\0\0\0\0\x40"
        "a\"\n";
    struct text frame = {0};
    format_bytes.write(&question, &frame);
    assert_int_equal(frame.length, sizeof expected - 1);
    assert_memory_equal(frame.bytes, expected, frame.length);
    text_free(&frame);
}

static bool reads(const char *json) {
    return format_json.read(&question, json, strlen(json), &room, &advice, &error);
}

static void assert_advice(enum kernhone_type type, size_t count, const void *values) {
    assert_int_equal(advice.type, type);
    assert_int_equal(advice.count, count);
    assert_memory_equal(advice.values, values, count * type_size(type));
}

TEST(answers_in_json) {
    assert_true(reads("{\"out\": [[9223372036854775807, -3], [true, false]]}"));
    assert_advice(KERNHONE_INT64, 4, (int64_t[]){INT64_MAX, -3, 1, 0});
    assert_true(reads("{\"out\":[1,0.5,2,-Infinity,1E2,9223372036854775808]}"));
    assert_advice(KERNHONE_FLOAT64, 6, (double[]){1, 0.5, 2, -INFINITY, 100, 0x1p63});
    assert_true(reads(" {\"a\": {\"out\": 1}, \"b\":2,\"\\u006fut\"\r\n:\t7 , \"c\": null}\n"));
    assert_advice(KERNHONE_INT64, 1, (int64_t[]){7});
    assert_true(reads("{\"out\": \"\\u00e9\\n\"}"));
    assert_advice(KERNHONE_TEXT, 3, "\xc3\xa9\n");

    static const char *const wrong[] = {"",
                                        "[]",
                                        "{}",
                                        "{\"out\"}",
                                        "{\"out\": }",
                                        "{\"out\": [1,]}",
                                        "{\"out\": [1 2]}",
                                        "{\"out\": 1,}",
                                        "{\"out\": 1} 2",
                                        "{\"out\": 1",
                                        "{\"out\": [\"a\"]}",
                                        "{\"out\": 0x10}",
                                        "{\"out\": \"\xff\"}",
                                        "{\"out\": [[[[[[[[[1]]]]]]]]]}",
                                        "{\"out\\u0000\": 1}"};
    for (size_t at = 0; at < COUNT_OF(wrong); at++) assert_false(reads(wrong[at]));
    text_free(&room);
}

static enum kernhone_type read_as(size_t action_count, int64_t bytes, size_t size) {
    struct question choice = {.want = WANT_CHOICE, .type = KERNHONE_FLOAT32, .count = action_count};
    const int64_t answer[2] = {bytes};
    assert_true(format_bytes.read(&choice, (const char *)answer, size, &room, &advice, &error));
    return advice.type;
}

TEST(bare_bytes_are_scores_or_an_action) {
    assert_int_equal(read_as(3, 1, 12), KERNHONE_FLOAT32);
    assert_int_equal(read_as(3, 1, 4), KERNHONE_INT32);
    assert_int_equal(read_as(3, 1, 8), KERNHONE_INT64);
    assert_int_equal(read_as(2, 1, 8), KERNHONE_INT64);
    assert_int_equal(read_as(2, 0x3f800000, 8), KERNHONE_FLOAT32);
    assert_false(format_bytes.read(&question, (const char *)edges, 5, &room, &advice, &error));
    assert_string_equal(error.message,
                        "the advice has 5 bytes, which is no whole number of float32 values");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_question_in_json),
        cmocka_unit_test(a_question_in_bytes),
        cmocka_unit_test(answers_in_json),
        cmocka_unit_test(bare_bytes_are_scores_or_an_action),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
