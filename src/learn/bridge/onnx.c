// onnx:FILE, one model that answers for every agent, or onnx:FOLDER, which holds AGENT.onnx for
// each. Models run on the caller's thread: they are small, and the answer never depends on how many
// cores there are.
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "learn/bridge/onnx_runtime.h"
#include "learn/bridge/runner.h"

// ONNX's numbers for the element types.
static const int elements[] = {
    [KERNHONE_FLOAT32] = 1, [KERNHONE_FLOAT64] = 11, [KERNHONE_INT32] = 6,
    [KERNHONE_INT64] = 7,   [KERNHONE_UINT8] = 2,    [KERNHONE_BOOL] = 9,
};

struct input {
    enum kernhone_type type;
    size_t rank;
    int64_t shape[TENSOR_MOST_DIMENSIONS];
    struct text room; // for a feature of another type
};

struct model {
    const char *agent;
    void *session;
    size_t input_count;
    struct input *inputs;
    const char **input_names;
    void **input_values;
    const char *output_name;
};

struct onnx_runner {
    const struct settings *settings;
    struct onnx_runtime api;
    void *environment, *options, *memory, *allocator;
    bool is_folder;
    struct arena arena;
    ARRAY(struct model) models;
    void *output; // holds the last advice
};

#define CALL(function, ...) onnx_check(&onnx->api, onnx->api.function(__VA_ARGS__), error)

static bool read_type(struct onnx_runner *onnx, void *layout, enum kernhone_type *type,
                      struct error *error) {
    int element = 0;
    if (layout && !CALL(GetTensorElementType, layout, &element)) return false;
    for (*type = 0; *type < COUNT_OF(elements); ++*type)
        if (elements[*type] == element) return true;
    return FAIL(error, "it is not a tensor of float32, float64, int32, int64, uint8 or bool");
}

static bool read_input(struct onnx_runner *onnx, void *session, size_t index, struct input *input,
                       struct error *error) {
    void *type, *layout = NULL;
    if (!CALL(SessionGetInputTypeInfo, session, index, &type)) return false;
    bool read = CALL(CastTypeInfoToTensorInfo, type, &layout) &&
                read_type(onnx, layout, &input->type, error) &&
                CALL(GetDimensionsCount, layout, &input->rank) &&
                (input->rank <= TENSOR_MOST_DIMENSIONS ||
                 FAIL(error, "it has more than %d dimensions", TENSOR_MOST_DIMENSIONS)) &&
                CALL(GetDimensions, layout, input->shape, input->rank);
    onnx->api.ReleaseTypeInfo(type);
    return read;
}

static const char **read_names(struct onnx_runner *onnx, void *session, bool of_outputs,
                               size_t *count, struct error *error) {
    if (!(of_outputs ? CALL(SessionGetOutputCount, session, count)
                     : CALL(SessionGetInputCount, session, count)))
        return NULL;
    const char **names = ARENA_NEW(&onnx->arena, const char *, *count + 1);
    for (size_t at = 0; names && at < *count; at++) {
        char *name;
        if (!(of_outputs ? CALL(SessionGetOutputName, session, at, onnx->allocator, &name)
                         : CALL(SessionGetInputName, session, at, onnx->allocator, &name)))
            return NULL;
        if (!(names[at] = arena_string(&onnx->arena, name))) names = NULL;
        if (!CALL(AllocatorFree, onnx->allocator, name)) return NULL;
    }
    if (!names) error_set(error, "out of memory");
    return names;
}

static bool describe(struct onnx_runner *onnx, struct model *model, struct error *error) {
    size_t output_count, picked;
    const char **output_names = read_names(onnx, model->session, true, &output_count, error);
    if (!output_names ||
        !runner_pick_output(onnx->settings, output_names, output_count, &picked, error) ||
        !(model->input_names = read_names(onnx, model->session, false, &model->input_count, error)))
        return false;
    model->output_name = output_names[picked];
    model->inputs = ARENA_NEW(&onnx->arena, struct input, model->input_count + 1);
    model->input_values = ARENA_NEW(&onnx->arena, void *, model->input_count + 1);
    if (!model->inputs || !model->input_values) return FAIL_NO_MEMORY(error);
    for (size_t at = 0; at < model->input_count; at++)
        if (!read_input(onnx, model->session, at, &model->inputs[at], error))
            return FAIL(error, "the model's input '%s': %s", model->input_names[at],
                        error->message);
    return true;
}

static bool load_model(struct onnx_runner *onnx, const char *path, const char *agent,
                       struct error *error) {
    struct model model = {.agent = arena_string(&onnx->arena, agent)};
    if (!model.agent || !ARRAY_RESERVE(&onnx->models, 1)) return FAIL_NO_MEMORY(error);
    if (!CALL(CreateSession, onnx->environment, path, onnx->options, &model.session)) return false;
    if (!describe(onnx, &model, error)) {
        onnx->api.ReleaseSession(model.session);
        return false;
    }
    onnx->models.items[onnx->models.count++] = model;
    return true;
}

// An agent's model is loaded at its first turn.
static struct model *find_model(struct onnx_runner *onnx, const char *agent, struct error *error) {
    if (!onnx->is_folder) return onnx->models.items;
    if (!agent) {
        error_set(error, "the question names no agent, so the runner must name a model's file");
        return NULL;
    }
    ARRAY_EACH (model, &onnx->models)
        if (strcmp(model->agent, agent) == 0) return model;
    struct text path = {0};
    text_format(&path, "%s/%s.onnx", onnx->settings->target, agent);
    bool loaded = file_exists(text_string(&path)) ? load_model(onnx, path.bytes, agent, error)
                                                  : FAIL(error, "the folder has no %s.onnx", agent);
    text_free(&path);
    return loaded ? &onnx->models.items[onnx->models.count - 1] : NULL;
}

static bool open_onnx(void *state, const struct settings *settings, struct error *error) {
    struct onnx_runner *onnx = state;
    onnx->settings = settings;
    struct stat status;
    if (stat(settings->target, &status) != 0) return FAIL_ERRNO(error, "cannot read the model");
    onnx->is_folder = S_ISDIR(status.st_mode);
    if (!onnx->is_folder && !S_ISREG(status.st_mode)) return FAIL(error, "the model is not a file");
    // Memory patterns are kept for every input shape ever seen, and graphs come in all sizes.
    return onnx_runtime_load(&onnx->api, error) &&
           CALL(CreateEnv, ONNX_LOG_ONLY_FATAL, "kernhone", &onnx->environment) &&
           CALL(DisableTelemetryEvents, onnx->environment) &&
           CALL(CreateSessionOptions, &onnx->options) &&
           CALL(SetIntraOpNumThreads, onnx->options, 1) && CALL(DisableMemPattern, onnx->options) &&
           CALL(SetSessionLogSeverityLevel, onnx->options, ONNX_LOG_ONLY_FATAL) &&
           CALL(CreateCpuMemoryInfo, 0, 0, &onnx->memory) &&
           CALL(GetAllocatorWithDefaultOptions, &onnx->allocator) &&
           (onnx->is_folder || load_model(onnx, settings->target, "", error));
}

static bool bind_input(struct onnx_runner *onnx, struct model *model, size_t index,
                       const struct question *question, struct error *error) {
    struct input *input = &model->inputs[index];
    const struct tensor *feature =
        question_feature(question, model->input_names[index], model->input_count, error);
    if (!feature) return false;
    // The runtime shows an input of unknown rank as a scalar.
    size_t rank = input->rank || feature->count == 1 ? input->rank : feature->rank;
    static const int64_t free_shape[TENSOR_MOST_DIMENSIONS] = {-1, -1, -1, -1, -1, -1, -1, -1};
    int64_t shape[TENSOR_MOST_DIMENSIONS];
    const void *values = tensor_as(feature, input->type, &input->room, error);
    if (!values ||
        !tensor_fit(feature, rank, input->rank ? input->shape : free_shape, shape, error))
        return FAIL(error, "the feature '%s': %s", feature->name, error->message);
    return CALL(CreateTensorWithDataAsOrtValue, onnx->memory, values,
                feature->count * type_size(input->type), shape, rank, elements[input->type],
                &model->input_values[index]);
}

static bool read_output(struct onnx_runner *onnx, struct tensor *advice, struct error *error) {
    void *layout = NULL, *values = NULL;
    bool read = CALL(GetTensorTypeAndShape, onnx->output, &layout) &&
                read_type(onnx, layout, &advice->type, error) &&
                CALL(GetTensorShapeElementCount, layout, &advice->count) &&
                CALL(GetTensorMutableData, onnx->output, &values);
    onnx->api.ReleaseTensorTypeAndShapeInfo(layout);
    advice->values = values;
    return read || FAIL(error, "the advice: %s", error->message);
}

static bool ask_onnx(void *state, const struct question *question, struct answer *answer,
                     struct error *error) {
    struct onnx_runner *onnx = state;
    onnx->api.ReleaseValue(onnx->output);
    onnx->output = NULL;
    struct model *model = find_model(onnx, question->agent, error);
    if (!model) return false;
    size_t bound = 0;
    while (bound < model->input_count && bind_input(onnx, model, bound, question, error)) bound++;
    bool ran = bound == model->input_count &&
               CALL(Run, model->session, NULL, model->input_names, model->input_values, bound,
                    &model->output_name, 1, &onnx->output);
    while (bound) onnx->api.ReleaseValue(model->input_values[--bound]);
    return ran && read_output(onnx, &answer->advice, error);
}

static void close_onnx(void *state) {
    struct onnx_runner *onnx = state;
    if (onnx->output) onnx->api.ReleaseValue(onnx->output);
    ARRAY_EACH (model, &onnx->models) {
        for (size_t at = 0; at < model->input_count; at++) text_free(&model->inputs[at].room);
        onnx->api.ReleaseSession(model->session);
    }
    if (onnx->memory) onnx->api.ReleaseMemoryInfo(onnx->memory);
    if (onnx->options) onnx->api.ReleaseSessionOptions(onnx->options);
    if (onnx->environment) onnx->api.ReleaseEnv(onnx->environment);
    ARRAY_FREE(&onnx->models);
    arena_release(&onnx->arena);
}

const struct runner runner_onnx = {(const char *const[]){"output", NULL},
                                   sizeof(struct onnx_runner), open_onnx, ask_onnx, close_onnx};
