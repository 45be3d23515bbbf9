// The public functions' own checks, with a compiled model as the runner.
#include "unit.h"

#include <math.h>
#include <string.h>

#include "kernhone/bridge.h"

static struct kernhone_error error;
static struct kernhone_bridge *bridge;
static const float zeros[8];
static size_t action;

static int open_model(void **state) {
    (void)state;
    return !(bridge = kernhone_bridge__open("aot:" SAMPLE_MODEL, &error));
}

static int close_model(void **state) {
    (void)state;
    kernhone_bridge__close(bridge);
    return 0;
}

static void assert_said(const char *end) {
    size_t length = strlen(error.message);
    assert_string_equal(error.message + (length > strlen(end) ? length - strlen(end) : 0), end);
}

static void put_state(void) {
    kernhone_bridge__put(bridge, "state", KERNHONE_FLOAT32, zeros, 8);
}

// The fault is reported once, and the next question starts afresh.
static void assert_refused(const char *agent, const char *end) {
    assert_false(kernhone_bridge__choose(bridge, agent, 5, NULL, &action, NULL, &error));
    assert_said(end);
    put_state();
    assert_true(kernhone_bridge__choose(bridge, "node", 5, NULL, &action, NULL, NULL));
}

TEST(wrong_strings_are_refused) {
    static const char *const cases[][2] = {
        {"model.onnx", "a runner is pipe:BASE, grpc:[HOST:]PORT, onnx:PATH or aot:LIBRARY"},
        {"pipe:", "onnx:PATH or aot:LIBRARY"},
        {"pipe:a,b", "'b' is not KEY=VALUE; a comma in a name is written twice"},
        {"pipe:a,fromat=json", "no setting 'fromat'; this runner takes timeout, limit, format"},
        {"pipe:a,format=xml", "pipe:a,format=xml: format is bytes or json, not 'xml'"},
        {"pipe:a,timeout=0", "above 0 and at most 1000000, not '0'"},
        {"pipe:a,timeout=NaN", "not 'NaN'"},
        {"pipe:a,timeout=5s", "not '5s'"},
        {"pipe:a,limit=1.5", "limit is in bytes, from 1 to 1073741824, not '1.5'"},
    };
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        assert_null(kernhone_bridge__open(cases[at][0], &error));
        assert_said(cases[at][1]);
    }
    assert_null(kernhone_bridge__open(NULL, NULL));
    kernhone_bridge__close(NULL);
}

TEST(wrong_features_are_reported_by_the_question) {
    assert_refused("node", "a question needs at least one feature");
    put_state();
    put_state();
    assert_refused("node", "the feature 'state': it was put twice");
    kernhone_bridge__put(bridge, "x", KERNHONE_FLOAT32, (float[]){0, NAN}, 2);
    put_state();
    assert_refused("node", "the feature 'x': value 1 is NaN");
    kernhone_bridge__put(bridge, "a\"b", KERNHONE_FLOAT32, zeros, 8);
    assert_refused("node", "printable ASCII, without \" and \\");
    kernhone_bridge__put(bridge, "agent", KERNHONE_TEXT, "a", 1);
    assert_refused("node", "that name is kept for the agent's");
    kernhone_bridge__put(bridge, "x", KERNHONE_TEXT, "\xff", 1);
    assert_refused("node", "it is not UTF-8; put it as KERNHONE_UINT8");
    kernhone_bridge__put_tensor(bridge, "x", KERNHONE_INT64, zeros, 2, (size_t[]){1UL << 62, 4});
    assert_refused("node", "raise it with limit=BYTES");
    kernhone_bridge__put_tensor(bridge, "x", KERNHONE_INT64, zeros, 9, (size_t[9]){0});
    assert_refused("node", "it has more than 8 dimensions");
    kernhone_bridge__put(bridge, "state", KERNHONE_FLOAT32, zeros, 7);
    assert_refused("node", "its shape is [7], but the model takes [1, 8]");
    put_state();
    assert_refused("../node", "an agent's name is printable ASCII, without \", \\ and /");
    put_state();
    assert_refused(NULL, "the model has no signature 'serving_default', only node, task");
    put_state();
    assert_refused("task",
                   "the advice has 3 values, but the compiler takes 5 scores or one integer");
}

TEST(a_tie_goes_to_the_first_allowed_action) {
    float scores[5] = {1, 1, 1, 1, 1};
    put_state();
    assert_true(
        kernhone_bridge__choose(bridge, "node", 5, (bool[]){0, 0, 1, 1, 0}, &action, scores, NULL));
    assert_int_equal(action, 2);
    assert_memory_equal(scores, zeros, sizeof scores);
    put_state();
    assert_false(kernhone_bridge__choose(bridge, "node", 5, (bool[5]){0}, &action, NULL, &error));
    assert_said("there is no action to choose from");
}

TEST(an_action_s_number_gives_scores_too) {
    struct kernhone_bridge *widths =
        kernhone_bridge__open("aot:" SAMPLE_MODEL ",output=width", NULL);
    float scores[7];
    kernhone_bridge__put(widths, "state", KERNHONE_FLOAT32, zeros, 8);
    assert_true(kernhone_bridge__choose(widths, "node", 7, NULL, &action, scores, NULL));
    assert_int_equal(action, 6);
    assert_true(scores[6] == 0 && scores[0] == -INFINITY && scores[5] == -INFINITY);
    kernhone_bridge__close(widths);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_strings_are_refused),
        cmocka_unit_test(wrong_features_are_reported_by_the_question),
        cmocka_unit_test(a_tie_goes_to_the_first_allowed_action),
        cmocka_unit_test(an_action_s_number_gives_scores_too),
    };
    return cmocka_run_group_tests(tests, open_model, close_model);
}
