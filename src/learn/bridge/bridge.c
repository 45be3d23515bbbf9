// The public interface. It picks the runner, and holds every runner's answers to the same rules.
#include "kernhone/bridge.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "learn/bridge/features.h"
#include "learn/bridge/runner.h"

static const struct {
    const char *scheme;
    const struct runner *runner;
    const struct runner *(*load)(struct error *error); // for one that has a library of its own
} schemes[] = {
    {"pipe", &runner_pipe, NULL},
    {"grpc", NULL, runner_load_grpc},
    {"onnx", &runner_onnx, NULL},
    {"aot", &runner_aot, NULL},
};

struct kernhone_bridge {
    struct settings settings;
    const struct runner *runner;
    void *state; // NULL once the peer is lost
    struct error loss;
    struct features features;
    struct text scores;
};

static const struct runner *find_runner(const struct settings *settings, struct error *error) {
    for (size_t at = 0; at < COUNT_OF(schemes) && *settings->target; at++)
        if (strcmp(schemes[at].scheme, settings->scheme) == 0)
            return schemes[at].load ? schemes[at].load(error) : schemes[at].runner;
    error_set(error, "a runner is pipe:BASE, grpc:[HOST:]PORT, onnx:PATH or aot:LIBRARY");
    return NULL;
}

static bool start(struct kernhone_bridge *bridge, const char *runner, struct error *error) {
    if (!settings_parse(&bridge->settings, runner, error) ||
        !(bridge->runner = find_runner(&bridge->settings, error)) ||
        !settings_allow(&bridge->settings, bridge->runner->keys, error))
        return false;
    if (!(bridge->state = calloc(1, bridge->runner->state_size))) return FAIL_NO_MEMORY(error);
    return bridge->runner->open(bridge->state, &bridge->settings, error);
}

static void stop(struct kernhone_bridge *bridge) {
    if (bridge->state) bridge->runner->close(bridge->state);
    free(bridge->state);
    bridge->state = NULL;
}

struct kernhone_bridge *kernhone_bridge__open(const char *runner,
                                              struct kernhone_error *public_error) {
    struct error error;
    if (!runner) runner = "";
    struct kernhone_bridge *bridge = calloc(1, sizeof *bridge);
    if (bridge ? start(bridge, runner, &error) : FAIL_NO_MEMORY(&error)) return bridge;
    error_set(&error, "%s: %s", runner, error.message);
    error_publish(&error, public_error);
    kernhone_bridge__close(bridge);
    return NULL;
}

void kernhone_bridge__close(struct kernhone_bridge *bridge) {
    if (!bridge) return;
    stop(bridge);
    features_free(&bridge->features);
    text_free(&bridge->scores);
    settings_free(&bridge->settings);
    free(bridge);
}

void kernhone_bridge__put_tensor(struct kernhone_bridge *bridge, const char *name,
                                 enum kernhone_type type, const void *values, size_t rank,
                                 const size_t *shape) {
    features_put(&bridge->features, name, type, values, rank, shape, bridge->settings.limit);
}

void kernhone_bridge__put(struct kernhone_bridge *bridge, const char *name, enum kernhone_type type,
                          const void *values, size_t count) {
    kernhone_bridge__put_tensor(bridge, name, type, values, 1, &count);
}

static bool ask(struct kernhone_bridge *bridge, struct question *question, struct tensor *advice,
                struct error *error) {
    if (!bridge->state) return FAIL(error, "%s", bridge->loss.message);
    struct answer answer = {0};
    if (!features_take(&bridge->features, question, error)) return false;
    if (!bridge->runner->ask(bridge->state, question, &answer, error)) {
        if (answer.lost) {
            bridge->loss = *error;
            stop(bridge);
        }
        return false;
    }
    *advice = answer.advice;
    size_t nan_at = tensor_find_nan(advice);
    return nan_at == advice->count || FAIL(error, "the advice: value %zu is NaN", nan_at);
}

static bool finish(struct kernhone_bridge *bridge, const char *agent, bool succeeded,
                   struct error *error, struct kernhone_error *public_error) {
    features_clear(&bridge->features);
    if (succeeded) return true;
    error_set(error, "%s:%s%s%s: %s", bridge->settings.scheme, bridge->settings.target,
              agent ? ", agent " : "", agent ? agent : "", error->message);
    error_publish(error, public_error);
    return false;
}

static bool convert_advice(const struct tensor *advice, enum kernhone_type type, void *values,
                           struct error *error) {
    return tensor_convert(advice, type, values, error) ||
           FAIL(error, "the advice: %s", error->message);
}

static bool advise(struct kernhone_bridge *bridge, struct question *question, void *values,
                   size_t *count, struct error *error) {
    struct tensor advice;
    if ((unsigned)question->type >= TYPE_COUNT) return FAIL(error, "the advice's type is unknown");
    if (!ask(bridge, question, &advice, error)) return false;
    if (count ? advice.count > question->count : advice.count != question->count)
        return FAIL(error, "the advice has %zu values, but the compiler takes %s%zu", advice.count,
                    count ? "at most " : "", question->count);
    if (!convert_advice(&advice, question->type, values, error)) return false;
    if (count) *count = advice.count;
    return true;
}

bool kernhone_bridge__advise(struct kernhone_bridge *bridge, const char *agent,
                             enum kernhone_type type, void *advice, size_t capacity, size_t *count,
                             struct kernhone_error *public_error) {
    struct error error;
    struct question question = {.agent = agent,
                                .want = count ? WANT_AT_MOST : WANT_EXACTLY,
                                .type = type,
                                .count = capacity};
    return finish(bridge, agent, advise(bridge, &question, advice, count, &error), &error,
                  public_error);
}

static bool score_one_action(int64_t number, size_t action_count, const bool *allowed,
                             float *scores, struct error *error) {
    if (number < 0 || (uint64_t)number >= action_count)
        return FAIL(error, "the advice is action %" PRId64 ", but the actions are 0 to %zu", number,
                    action_count - 1);
    if (allowed && !allowed[number])
        return FAIL(error, "the advice is action %" PRId64 ", which is not allowed now", number);
    for (size_t at = 0; at < action_count; at++) scores[at] = at == (size_t)number ? 0 : -INFINITY;
    return true;
}

static bool choose(struct kernhone_bridge *bridge, struct question *question, const bool *allowed,
                   size_t *action, float *scores, struct error *error) {
    size_t count = question->count, best = 0;
    if (count > bridge->settings.limit / sizeof *scores)
        return FAIL(error, "%zu scores are larger than the limit; raise it with limit=BYTES",
                    count);
    while (best < count && allowed && !allowed[best]) best++;
    if (best == count) return FAIL(error, "there is no action to choose from");
    if (!scores && !(scores = room_make(&bridge->scores, count * sizeof *scores, error)))
        return false;

    struct tensor advice;
    if (!ask(bridge, question, &advice, error)) return false;
    if (advice.count == 1 && !type_is_real(advice.type) && advice.type != KERNHONE_TEXT) {
        if (!score_one_action(tensor_integer(&advice, 0), count, allowed, scores, error))
            return false;
    } else if (advice.count != count) {
        return FAIL(error,
                    "the advice has %zu values, but the compiler takes %zu scores or one "
                    "integer",
                    advice.count, count);
    } else if (!convert_advice(&advice, KERNHONE_FLOAT32, scores, error)) {
        return false;
    }
    for (size_t at = best + 1; at < count; at++)
        if (scores[at] > scores[best] && (!allowed || allowed[at])) best = at;
    *action = best;
    return true;
}

bool kernhone_bridge__choose(struct kernhone_bridge *bridge, const char *agent, size_t action_count,
                             const bool *allowed, size_t *action, float *scores,
                             struct kernhone_error *public_error) {
    struct error error;
    struct question question = {
        .agent = agent, .want = WANT_CHOICE, .type = KERNHONE_FLOAT32, .count = action_count};
    return finish(bridge, agent, choose(bridge, &question, allowed, action, scores, &error), &error,
                  public_error);
}

bool kernhone_bridge__play(struct kernhone_bridge *bridge,
                           const struct kernhone_environment *environment,
                           struct kernhone_error *public_error) {
    struct error error;
    if (environment->size < sizeof *environment)
        return finish(bridge, NULL, FAIL(&error, "the environment's size is not set"), &error,
                      public_error);
    for (struct kernhone_turn turn = {0}; environment->observe(environment->context, bridge, &turn);
         turn = (struct kernhone_turn){0}) {
        size_t action = 0;
        if (!kernhone_bridge__choose(bridge, turn.agent, turn.action_count, turn.allowed, &action,
                                     NULL, public_error))
            return false;
        environment->step(environment->context, action);
    }
    features_clear(&bridge->features);
    return true;
}
