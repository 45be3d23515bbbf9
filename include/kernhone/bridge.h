// The bridge between a compiler and a model: put named features in, get advice out. One string
// chooses where the model runs (docs/bridge.md has the settings that may follow it):
//
//     pipe:BASE          another process, over the FIFOs BASE.in and BASE.out
//     grpc:[HOST:]PORT   another process or machine, with the compiler as client or as server
//     onnx:PATH          in this process, through ONNX Runtime
//     aot:LIBRARY        in this process, from a library that `kernhone aot` made
//
// Nothing here prints, exits, starts a thread or handles a signal. A bridge belongs to one thread
// at a time, and after its first question to one process. Link with -lkernhone-bridge.
#ifndef KERNHONE_BRIDGE_H
#define KERNHONE_BRIDGE_H

#include <stdbool.h>
#include <stddef.h>

#include "kernhone/common.h"

struct kernhone_bridge;

enum kernhone_type {
    KERNHONE_FLOAT32,
    KERNHONE_FLOAT64,
    KERNHONE_INT32,
    KERNHONE_INT64,
    KERNHONE_UINT8,
    KERNHONE_BOOL,
    KERNHONE_TEXT, // bytes of UTF-8, with no terminator
};

// Checks the string, loads a model file and starts a server, but waits for nobody: a peer is first
// needed at the first question.
KERNHONE_API struct kernhone_bridge *kernhone_bridge__open(const char *runner,
                                                           struct kernhone_error *error);

// Tells a peer that no more questions will come. NULL is ignored.
KERNHONE_API void kernhone_bridge__close(struct kernhone_bridge *bridge);

// Copies a feature into the next question: a tensor in row-major order, of at most 8 dimensions,
// or with rank 0 one value. The name is printable ASCII without " and \, and is not "agent".
// A fault (NaN, a name used twice, no memory) is reported by that question.
KERNHONE_API void kernhone_bridge__put_tensor(struct kernhone_bridge *bridge, const char *name,
                                              enum kernhone_type type, const void *values,
                                              size_t rank, const size_t *shape);

// The same for a vector, or for text of `count` bytes.
KERNHONE_API void kernhone_bridge__put(struct kernhone_bridge *bridge, const char *name,
                                       enum kernhone_type type, const void *values, size_t count);

// Each question below takes the features that were put since the last one, whether or not it
// succeeds. `agent` names one of the runner's models, and is NULL if there is only one.
//
// A bad answer costs only that question. A peer that is gone, silent past the time limit or out of
// step is dropped, and every later question fails at once with the same message.

// Asks for values of `type`: exactly `capacity` of them if `count` is NULL, else at most that many.
// They are never NaN, and none was rounded to make it an integer.
KERNHONE_API bool kernhone_bridge__advise(struct kernhone_bridge *bridge, const char *agent,
                                          enum kernhone_type type, void *advice, size_t capacity,
                                          size_t *count, struct kernhone_error *error);

// Asks for one of `action_count` actions. The model gives a score for each, of which the first
// highest wins, or the number of one. The action is always one that `allowed` (NULL: all) allows.
// `scores`, unless NULL, gets all the scores; for a number, 0 there and -INFINITY elsewhere.
KERNHONE_API bool kernhone_bridge__choose(struct kernhone_bridge *bridge, const char *agent,
                                          size_t action_count, const bool *allowed, size_t *action,
                                          float *scores, struct kernhone_error *error);

// Whose move it is in an environment. What it points to must last until `step` is called.
struct kernhone_turn {
    const char *agent;
    size_t action_count;
    const bool *allowed;
};

struct kernhone_environment {
    size_t size; // sizeof(struct kernhone_environment)
    void *context;
    // Puts the features of the present state and fills in the turn. False when the episode is over.
    bool (*observe)(void *context, struct kernhone_bridge *bridge, struct kernhone_turn *turn);
    void (*step)(void *context, size_t action);
};

// Plays one episode, in which any number of agents take turns: observe, choose, step, and again.
KERNHONE_API bool kernhone_bridge__play(struct kernhone_bridge *bridge,
                                        const struct kernhone_environment *environment,
                                        struct kernhone_error *error);

#endif
