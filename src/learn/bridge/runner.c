#include "learn/bridge/runner.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"

char *runner_own_file(struct arena *arena, const char *name, struct error *error) {
    Dl_info library;
    char real[PATH_MAX];
    if (!dladdr((const void *)runner_own_file, &library) || !realpath(library.dli_fname, real)) {
        error_set(error, "cannot tell where Kernhone's libraries are");
        return NULL;
    }
    const char *folder = path_folder(arena, real);
    char *path = folder ? path_join(arena, folder, name) : NULL;
    if (!path) error_set(error, "out of memory");
    return path;
}

const struct runner *runner_load_grpc(struct error *error) {
    struct arena arena = {0};
    const struct runner *runner = NULL;
    const char *path = runner_own_file(&arena, "libkernhone-bridge-grpc.so", error);
    if (path && !file_exists(path)) {
        error_set(error, "the gRPC runner was not built: install nghttp2 and protobuf (Debian: "
                         "libnghttp2-dev libprotoc-dev) and build Kernhone again");
    } else if (path) {
        // Never unloaded: protobuf keeps tables for the life of the process.
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (!library || !(runner = dlsym(library, "kernhone_runner_grpc")))
            error_set(error,
                      "the gRPC runner needs the libraries of nghttp2 and protobuf (Debian: "
                      "libnghttp2-dev libprotobuf-dev): %s",
                      dlerror());
    }
    arena_release(&arena);
    return runner;
}

bool question_fits(const struct settings *settings, size_t size, struct error *error) {
    return size <= settings->limit ||
           FAIL(error, "the question takes %zu bytes, over the limit of %zu", size,
                settings->limit);
}

size_t question_own_features(const struct question *question) {
    return question->feature_count - (question->agent != NULL);
}

const struct tensor *question_feature(const struct question *question, const char *input,
                                      size_t input_count, struct error *error) {
    size_t count = question_own_features(question);
    if (input_count == 1 && count == 1) return question->features;
    for (size_t at = 0; at < count; at++)
        if (strcmp(question->features[at].name, input) == 0) return &question->features[at];
    error_set(error, "the model's input '%s' is not among the features:", input);
    for (size_t at = 0; at < count && at < 64; at++)
        error_set(error, "%s%s %s", error->message, at ? "," : "", question->features[at].name);
    return NULL;
}

bool runner_pick_output(const struct settings *settings, const char *const *names, size_t count,
                        size_t *picked, struct error *error) {
    if (!count) return FAIL(error, "the model has no output");
    const char *wanted = settings_value(settings, "output");
    for (*picked = 0; *picked < count; ++*picked)
        if (strcmp(names[*picked], wanted ? wanted : "advice") == 0) return true;
    *picked = 0;
    if (!wanted) return true;
    error_set(error, "the model has no output '%s', only", wanted);
    for (size_t at = 0; at < count && at < 64; at++)
        error_set(error, "%s%s %s", error->message, at ? "," : "", names[at]);
    return false;
}
