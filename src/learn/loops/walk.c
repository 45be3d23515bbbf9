#include "learn/loops/walk.h"

#include <math.h>

// The estimate errs, and more code has a price of its own.
#define MARGIN_PERCENT 25.0f

static void estimate_completed(struct walk *walk) {
    struct plan completed = walk->plan;
    plan_complete(&completed, walk->estimator.graph);
    estimate_plan(&walk->estimator, &completed, &walk->estimate);
}

void walk_begin(struct walk *walk, const struct graph *graph) {
    *walk = (struct walk){.reward = walk->reward};
    estimator_prepare(&walk->estimator, graph);
    estimate_completed(walk);
}

void walk_allow(const struct walk *walk, bool allowed[ACTION_COUNT]) {
    bits ready = plan_ready(&walk->plan, walk->estimator.graph);
    for (int action = 0; action < ACTION_APPLY; action++)
        allowed[action] = has_bit(ready, action / 2) && (action % 2 || walk->plan.part_count);
    allowed[ACTION_APPLY] = allowed[ACTION_LEAVE] = !ready;
}

float walk_gain(const struct walk *walk) {
    if (!walk->plan.part_count || (walk->is_over && !walk->is_applied)) return 0;
    return 100 * logf(walk->estimator.plain.cycles / walk->estimate.cycles) - MARGIN_PERCENT;
}

// Until the verdict the loop can still be left alone, so a loss counts only once it is applied. The
// rewards of a walk add up to its gain.
void walk_step(struct walk *walk, int action) {
    float before = fmaxf(walk_gain(walk), 0);
    if (action < ACTION_APPLY) {
        plan_place(&walk->plan, action / 2, action % 2);
        estimate_completed(walk);
        walk->reward = fmaxf(walk_gain(walk), 0) - before;
    } else {
        walk->is_over = true;
        walk->is_applied = action == ACTION_APPLY;
        walk->reward = walk_gain(walk) - before;
    }
}

static void describe_parts(const struct walk *walk, struct text *text) {
    int count = walk->plan.part_count, vectorised = 0;
    for (int number = 0; number < count; number++)
        vectorised += walk->estimate.parts[number].lanes > 1;
    text_format(text, " (%d loop%s, %d expected to vectorise)", count, plural((uint64_t)count),
                vectorised);
}

void walk_describe(const struct walk *walk, struct text *text) {
    const struct graph *graph = walk->estimator.graph;
    const struct part_cost *plain = &walk->estimator.plain;
    int checks = graph->dependences.check_count;
    text_add(text, walk->is_applied   ? "distributed as "
                   : plain->lanes > 1 ? "left alone: it can be vectorised as it is, and "
                                      : "left alone: ");
    plan_describe(&walk->plan, text);
    describe_parts(walk, text);
    if (walk->is_applied) {
        text_format(text, " in strips of %d iterations", graph->body->strip);
        if (checks)
            text_format(text, ", behind %d run-time check%s for overlap", checks,
                        plural((uint64_t)checks));
    }
    text_format(text, "%s an estimated %.2f cycles an iteration, against %.2f",
                walk->is_applied ? ":" : " would take", walk->estimate.cycles, plain->cycles);
}
