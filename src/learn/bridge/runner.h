// What a runner is. A new one is a file that defines a `struct runner`, and a row in bridge.c.
#ifndef KERNHONE_BRIDGE_RUNNER_H
#define KERNHONE_BRIDGE_RUNNER_H

#include "learn/bridge/settings.h"
#include "learn/bridge/tensor.h"

struct question {
    const char *agent;             // or NULL
    const struct tensor *features; // for a peer; an agent's name is the last, as the text "agent"
    size_t feature_count;
    // What the caller hopes for. Only a format with no types of its own needs to know.
    enum { WANT_EXACTLY, WANT_AT_MOST, WANT_CHOICE } want;
    enum kernhone_type type;
    size_t count;
};

struct answer {
    struct tensor advice; // its type, count and values, which last until the next question
    bool lost;            // set with a failure after which the runner must not be asked again
};

struct runner {
    const char *const *keys; // its own settings, ending with NULL
    size_t state_size;
    // The state starts as zeros, and is closed even if it failed to open. The settings outlive it.
    bool (*open)(void *state, const struct settings *settings, struct error *error);
    bool (*ask)(void *state, const struct question *question, struct answer *answer,
                struct error *error);
    void (*close)(void *state);
};

extern const struct runner runner_pipe, runner_onnx, runner_aot;

// Loads the library that holds the gRPC runner.
const struct runner *runner_load_grpc(struct error *error);

// The absolute path of a file beside the bridge's library, whether or not it exists.
char *runner_own_file(struct arena *arena, const char *name, struct error *error);

// Refuses a question whose encoding is over the limit.
bool question_fits(const struct settings *settings, size_t size, struct error *error);

// The number of features without the agent's name.
size_t question_own_features(const struct question *question);

// The feature for a model's input. A lone input takes a lone feature, whatever their names.
const struct tensor *question_feature(const struct question *question, const char *input,
                                      size_t input_count, struct error *error);

// Which of a model's outputs is the advice: the one that the settings name, else the one called
// "advice", else the first.
bool runner_pick_output(const struct settings *settings, const char *const *names, size_t count,
                        size_t *picked, struct error *error);

#endif
