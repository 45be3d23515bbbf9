// Puts questions to a model, or answers them at random.
#ifndef KERNHONE_LEARN_REGALLOC_ADVISOR_H
#define KERNHONE_LEARN_REGALLOC_ADVISOR_H

#include "kernhone/bridge.h"
#include "learn/regalloc/question.h"

// With only its runner set, it is ready. The model is loaded at the first question.
struct advisor {
    const char *runner;
    struct kernhone_bridge *bridge;
    uint64_t random;
};

// What one function is advised does not depend on those before it.
void advisor_begin(struct advisor *advisor, const char *symbol);
// The choice is always one that the question allows.
bool advisor_choose(struct advisor *advisor, const struct question *question, size_t *choice,
                    struct error *error);
void advisor_close(struct advisor *advisor);

#endif
