// aot:LIBRARY, a SavedModel that `kernhone aot` compiled. Its signatures are the agents.
#include <dlfcn.h>
#include <string.h>

#include "base/path.h"
#include "compiled_model.h"
#include "learn/bridge/runner.h"

struct instance {
    void *buffers; // made at the agent's first turn
    size_t output;
};

struct aot_runner {
    const struct settings *settings;
    struct arena arena;
    const struct compiled_model *model;
    struct instance *instances; // one for each agent
};

static bool open_aot(void *state, const struct settings *settings, struct error *error) {
    struct aot_runner *aot = state;
    aot->settings = settings;
    // A bare name would be searched for among the system's libraries.
    const char *path = path_absolute(&aot->arena, settings->target);
    if (!path) return FAIL_NO_MEMORY(error);
    // Never unloaded: XLA's code makes its tables once and has no way to free them.
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct compiled_model *model = library ? dlsym(library, "kernhone_compiled_model") : NULL;
    if (!model)
        return FAIL(error, "this is not a library from `kernhone aot SAVED_MODEL`: %s", dlerror());
    if (model->version != COMPILED_MODEL_VERSION)
        return FAIL(error,
                    "the library has version %u, and this Kernhone reads version %d: run "
                    "`kernhone aot` again",
                    model->version, COMPILED_MODEL_VERSION);
    if (!(aot->instances = ARENA_NEW(&aot->arena, struct instance, model->agent_count + 1)))
        return FAIL_NO_MEMORY(error);
    aot->model = model;
    return true;
}

static bool find_agent(const struct compiled_model *model, const char *agent, size_t *index,
                       struct error *error) {
    const char *name = agent ? agent : "serving_default";
    for (*index = 0; *index < model->agent_count; ++*index)
        if (model->agent_count == 1 || strcmp(model->agents[*index].name, name) == 0) return true;
    error_set(error, "the model has no signature '%s', only", name);
    for (size_t at = 0; at < model->agent_count; at++)
        error_set(error, "%s%s %s", error->message, at ? "," : "", model->agents[at].name);
    return false;
}

static bool make_instance(struct aot_runner *aot, const struct compiled_agent *agent,
                          struct instance *instance, struct error *error) {
    const char **names = calloc(agent->output_count + 1, sizeof *names);
    if (!names) return FAIL_NO_MEMORY(error);
    for (size_t at = 0; at < agent->output_count; at++) names[at] = agent->outputs[at].name;
    bool picked =
        runner_pick_output(aot->settings, names, agent->output_count, &instance->output, error);
    free((void *)names);
    return picked && ((instance->buffers = agent->create()) || FAIL_NO_MEMORY(error));
}

static bool ask_aot(void *state, const struct question *question, struct answer *answer,
                    struct error *error) {
    struct aot_runner *aot = state;
    size_t index;
    if (!find_agent(aot->model, question->agent, &index, error)) return false;
    const struct compiled_agent *agent = &aot->model->agents[index];
    struct instance *instance = &aot->instances[index];
    if (!instance->buffers && !make_instance(aot, agent, instance, error)) return false;

    for (size_t at = 0; at < agent->input_count; at++) {
        const struct compiled_tensor *input = &agent->inputs[at];
        const struct tensor *feature =
            question_feature(question, input->name, agent->input_count, error);
        if (!feature) return false;
        int64_t fitted[TENSOR_MOST_DIMENSIONS];
        if (!tensor_fit(feature, input->rank, input->shape, fitted, error) ||
            !tensor_convert(feature, input->type, agent->input(instance->buffers, at), error))
            return FAIL(error, "the feature '%s': %s", feature->name, error->message);
    }
    if (!agent->run(instance->buffers)) return FAIL(error, "the compiled model failed");

    const struct compiled_tensor *output = &agent->outputs[instance->output];
    answer->advice = (struct tensor){.type = output->type,
                                     .count = 1,
                                     .values = agent->output(instance->buffers, instance->output)};
    for (size_t at = 0; at < output->rank; at++) answer->advice.count *= (size_t)output->shape[at];
    return true;
}

static void close_aot(void *state) {
    struct aot_runner *aot = state;
    for (size_t at = 0; aot->model && at < aot->model->agent_count; at++)
        if (aot->instances[at].buffers) aot->model->agents[at].destroy(aot->instances[at].buffers);
    arena_release(&aot->arena);
}

const struct runner runner_aot = {(const char *const[]){"output", NULL}, sizeof(struct aot_runner),
                                  open_aot, ask_aot, close_aot};
