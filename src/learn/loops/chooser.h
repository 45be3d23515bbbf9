// Who answers a walk's questions: a model behind the bridge, or chance.
#ifndef KERNHONE_LEARN_LOOPS_CHOOSER_H
#define KERNHONE_LEARN_LOOPS_CHOOSER_H

#include "learn/loops/walk.h"

// Zero it, then set `runner`, which must outlive it. The model is opened at the first question.
struct chooser {
    const char *runner; // for the bridge, or "random:SEED"
    struct kernhone_bridge *bridge;
    struct walk walk; // the last one
};

// Walks the graph to the verdict. Chance goes by `name`, and always applies its plan.
bool chooser_walk(struct chooser *chooser, const struct graph *graph, const char *name,
                  struct error *error);
bool chooser_has_model(const struct chooser *chooser);
void chooser_close(struct chooser *chooser);

#endif
