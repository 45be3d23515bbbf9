// A library as version 1 of `kernhone aot` lays it out, which every later runner must read. So it
// declares the layout itself. Its agents are those of models.py.
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { INPUTS = 8, HIDDEN = 6, MOST_SCORES = 5 };

struct instance {
    float state[INPUTS], scores[MOST_SCORES];
    int64_t hidden_count;
};

static float weight(int row, int column, int salt) {
    return (float)((row * 7 + column * 13 + salt * 5) % 17 - 8) / 16;
}

static bool run_network(struct instance *instance, int score_count) {
    for (int score = 0; score < score_count; score++) instance->scores[score] = 0;
    for (int unit = 0; unit < HIDDEN; unit++) {
        float sum = 0;
        for (int at = 0; at < INPUTS; at++)
            sum += instance->state[at] * weight(at, unit, score_count);
        for (int score = 0; sum > 0 && score < score_count; score++)
            instance->scores[score] += sum * weight(unit, score, score_count + 1);
    }
    instance->hidden_count = HIDDEN;
    return true;
}

static bool run_node(void *instance) {
    return run_network(instance, 5);
}

static bool run_task(void *instance) {
    return run_network(instance, 3);
}

static void *create(void) {
    return calloc(1, sizeof(struct instance));
}

static void *input(void *instance, size_t index) {
    (void)index;
    return ((struct instance *)instance)->state;
}

static const void *output(void *state, size_t index) {
    const struct instance *instance = state;
    return index ? (const void *)&instance->hidden_count : instance->scores;
}

static const int64_t state_shape[] = {1, INPUTS}, node_shape[] = {1, 5}, task_shape[] = {1, 3};

static const struct tensor {
    const char *name;
    int type;
    size_t rank;
    const int64_t *shape;
} inputs[] = {{"state", 0, 2, state_shape}},
  node_outputs[] = {{"scores", 0, 2, node_shape}, {"width", 3, 0, NULL}},
  task_outputs[] = {{"scores", 0, 2, task_shape}};

static const struct agent {
    const char *name;
    size_t input_count, output_count;
    const struct tensor *inputs, *outputs;
    void *(*create)(void);
    void (*destroy)(void *);
    void *(*input)(void *, size_t);
    bool (*run)(void *);
    const void *(*output)(void *, size_t);
} agents[] = {
    {"node", 1, 2, inputs, node_outputs, create, free, input, run_node, output},
    {"task", 1, 1, inputs, task_outputs, create, free, input, run_task, output},
};

#ifndef VERSION
#define VERSION 1
#endif

__attribute__((visibility("default"))) const struct {
    uint32_t version;
    size_t agent_count;
    const struct agent *agents;
} kernhone_compiled_model = {VERSION, 2, agents};
