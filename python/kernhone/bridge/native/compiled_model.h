// What a library made by `kernhone aot` exports, and the aot: runner reads. Libraries outlive
// releases, so any change here takes a new version, and the runner goes on reading the old ones.
#ifndef KERNHONE_COMPILED_MODEL_H
#define KERNHONE_COMPILED_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { COMPILED_MODEL_VERSION = 1 };

struct compiled_tensor {
    const char *name;
    int type; // an enum kernhone_type, but not text
    size_t rank;
    const int64_t *shape;
};

// One signature of the SavedModel.
struct compiled_agent {
    const char *name;
    size_t input_count, output_count;
    const struct compiled_tensor *inputs, *outputs;
    // An instance has buffers of its own. NULL when memory runs out.
    void *(*create)(void);
    void (*destroy)(void *instance);
    void *(*input)(void *instance, size_t index);
    bool (*run)(void *instance);
    const void *(*output)(void *instance, size_t index);
};

// The library's one symbol, kernhone_compiled_model, is one of these.
struct compiled_model {
    uint32_t version;
    size_t agent_count;
    const struct compiled_agent *agents;
};

#endif
