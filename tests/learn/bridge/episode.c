// A compiler in miniature: `episode RUNNER STEPS` lets two agents take turns, and prints their
// actions, then the scores of the last state. models.py has the same environment.
#include <stdio.h>
#include <stdlib.h>

#include "kernhone/bridge.h"

struct world {
    long step, step_count;
    float state[8];
    bool allowed[5];
};

static bool observe(void *context, struct kernhone_bridge *bridge, struct kernhone_turn *turn) {
    struct world *world = context;
    if (world->step == world->step_count) return false;
    kernhone_bridge__put(bridge, "state", KERNHONE_FLOAT32, world->state, 8);
    kernhone_bridge__put_tensor(bridge, "step", KERNHONE_INT64, &world->step, 0, NULL);
    for (int at = 0; at < 5; at++) world->allowed[at] = at != world->step % 5;
    *turn = world->step % 3 ? (struct kernhone_turn){"node", 5, world->allowed}
                            : (struct kernhone_turn){"task", 3, NULL};
    return true;
}

static void step(void *context, size_t action) {
    struct world *world = context;
    printf("%zu ", action);
    for (long at = 0; at < 8; at++)
        world->state[at] =
            (float)((world->step * 11 + at * at * 3 + (long)action * at) % 23 - 11) / 4;
    world->step++;
}

int main(int count, char **words) {
    if (count != 3) return 2;
    struct world world = {.step_count = strtol(words[2], NULL, 10), .state = {1, -2, 3}};
    struct kernhone_environment environment = {sizeof environment, &world, observe, step};
    struct kernhone_error error;
    double scores[5];
    struct kernhone_bridge *bridge = kernhone_bridge__open(words[1], &error);
    bool played = bridge && kernhone_bridge__play(bridge, &environment, &error);
    if (played && world.step_count) {
        kernhone_bridge__put(bridge, "state", KERNHONE_FLOAT32, world.state, 8);
        played = kernhone_bridge__advise(bridge, "node", KERNHONE_FLOAT64, scores, 5, NULL, &error);
        for (int at = 0; played && at < 5; at++) printf("%.17g ", scores[at]);
    }
    kernhone_bridge__close(bridge);
    if (!played) fprintf(stderr, "%s\n", error.message);
    return played ? 0 : 3;
}
