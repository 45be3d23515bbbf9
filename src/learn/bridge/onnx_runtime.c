#include "learn/bridge/onnx_runtime.h"

#include <dlfcn.h>
#include <glob.h>
#include <string.h>

#include "learn/bridge/runner.h"

enum { API_VERSION = 8 }; // an old one that has all of ONNX_FUNCTIONS

// Beside Kernhone's libraries; then in the wheel of the Python environment that holds them.
static const char *const places[] = {
    "libonnxruntime.so",
    "../python3*/*-packages/onnxruntime/capi/libonnxruntime.so*",
    "../../../../site-packages/onnxruntime/capi/libonnxruntime.so*",
};

static const char *find_library(struct arena *arena, struct error *error) {
    const char *chosen = getenv("KERNHONE_ONNXRUNTIME");
    if (chosen && *chosen) return chosen;
    chosen = NULL;
    const char *folder = runner_own_file(arena, ".", error);
    struct text pattern = {0};
    for (size_t at = 0; folder && !chosen && at < COUNT_OF(places); at++) {
        text_clear(&pattern);
        for (const char *letter = folder; *letter; letter++)
            text_format(&pattern, "%s%c", strchr("*?[\\", *letter) ? "\\" : "", *letter);
        text_format(&pattern, "/%s", places[at]);
        glob_t found = {0};
        if (glob(text_string(&pattern), 0, NULL, &found) == 0)
            chosen = arena_string(arena, found.gl_pathv[0]);
        globfree(&found);
    }
    text_free(&pattern);
    return chosen ? chosen : "libonnxruntime.so.1";
}

bool onnx_runtime_load(struct onnx_runtime *runtime, struct error *error) {
    // Official builds otherwise start a thread that uploads usage reports. Only this variable, set
    // before the library starts, stops all of them.
    if (!getenv("ORT_DISABLE_TELEMETRY")) setenv("ORT_DISABLE_TELEMETRY", "1", 0);

    struct arena arena = {0};
    void *library = dlopen(find_library(&arena, error), RTLD_NOW | RTLD_LOCAL);
    arena_release(&arena);
    const struct {
        void *const *(*GetApi)(uint32_t version);
    } *(*get_base)(void) = library ? dlsym(library, "OrtGetApiBase") : NULL;
    if (!get_base)
        return FAIL(error,
                    "ONNX Runtime is missing: `pip install onnxruntime`, and set "
                    "KERNHONE_ONNXRUNTIME to its capi/libonnxruntime.so.* (%s)",
                    dlerror());
    void *const *table = get_base()->GetApi(API_VERSION);
    if (!table) return FAIL(error, "this ONNX Runtime is too old: `pip install -U onnxruntime`");
#define ONNX_TAKE(place, result, name, parameters) runtime->name = table[place];
    ONNX_FUNCTIONS(ONNX_TAKE)
#undef ONNX_TAKE
    return true;
}

bool onnx_check(const struct onnx_runtime *runtime, void *status, struct error *error) {
    if (!status) return true;
    error_set(error, "ONNX Runtime: %s", runtime->GetErrorMessage(status));
    runtime->ReleaseStatus(status);
    for (char *newline; (newline = strchr(error->message, '\n'));) *newline = newline[1] ? ' ' : 0;
    return false;
}
