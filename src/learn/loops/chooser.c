#include "learn/loops/chooser.h"

#include "base/hash.h"
#include "learn/loops/question.h"

bool chooser_has_model(const struct chooser *chooser) {
    return !starts_with(chooser->runner, "random:");
}

static void walk_at_random(struct walk *walk, uint64_t seed) {
    for (uint64_t draw = 0; !walk->is_over; draw++) {
        bool allowed[ACTION_COUNT];
        walk_allow(walk, allowed);
        int action = (int)(hash_bytes(seed, &draw, sizeof draw) % ACTION_LEAVE);
        if (allowed[action]) walk_step(walk, action);
    }
}

bool chooser_walk(struct chooser *chooser, const struct graph *graph, const char *name,
                  struct error *error) {
    struct walk *walk = &chooser->walk;
    walk_begin(walk, graph);
    if (!chooser_has_model(chooser)) {
        walk_at_random(walk, hash_string(hash_string(0, chooser->runner), name));
        return true;
    }
    struct kernhone_error fault;
    if (!chooser->bridge && !(chooser->bridge = kernhone_bridge__open(chooser->runner, &fault)))
        return FAIL(error, "%s", fault.message);
    while (!walk->is_over) {
        bool allowed[ACTION_COUNT];
        size_t action;
        walk_allow(walk, allowed);
        question_put(chooser->bridge, walk, allowed);
        if (!kernhone_bridge__choose(chooser->bridge, NULL, ACTION_COUNT, allowed, &action, NULL,
                                     &fault))
            return FAIL(error, "%s", fault.message);
        walk_step(walk, (int)action);
    }
    return true;
}

void chooser_close(struct chooser *chooser) {
    kernhone_bridge__close(chooser->bridge);
    chooser->bridge = NULL;
}
