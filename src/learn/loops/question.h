// What a model is shown of a walk.
#ifndef KERNHONE_LEARN_LOOPS_QUESTION_H
#define KERNHONE_LEARN_LOOPS_QUESTION_H

#include "kernhone/bridge.h"
#include "learn/loops/walk.h"

void question_put(struct kernhone_bridge *bridge, const struct walk *walk,
                  const bool allowed[ACTION_COUNT]);

#endif
