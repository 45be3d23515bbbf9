#include "learn/loops/dependence.h"

#include <string.h>

static void add_conflict(struct dependences *dependences, int from, int to, int distance) {
    dependences->conflicts[from] |= BIT(to);
    if (!dependences->distance[from][to]) dependences->distance[from][to] = (int8_t)distance;
}

// Whether `second`, run that many iterations after `first`, touches one of its bytes.
static bool overlaps(const struct body *body, int first, int second, int iterations) {
    const struct operation *a = &body->operations[first], *b = &body->operations[second];
    int64_t gap = b->offset - a->offset + body->streams[a->stream].stride * iterations;
    return -b->bytes < gap && gap < a->bytes;
}

// Strips run in order, so only iterations that can share one matter. They are few enough to try.
static void test_exactly(struct dependences *dependences, const struct body *body, int early,
                         int late) {
    for (int distance = 0; distance < body->strip; distance++) {
        if (overlaps(body, early, late, distance)) add_conflict(dependences, early, late, distance);
        if (distance && overlaps(body, late, early, distance))
            add_conflict(dependences, late, early, distance);
    }
}

static bool check_at_run_time(struct dependences *dependences, int one, int other) {
    if (one == ABSENT || other == ABSENT) return false;
    if (has_bit(dependences->checked[one], other)) return true;
    if (dependences->check_count == MOST_CHECKS) return false;
    dependences->check_count++;
    dependences->checked[one] |= BIT(other);
    dependences->checked[other] |= BIT(one);
    return true;
}

static void test_pair(struct dependences *dependences, const struct body *body, int early,
                      int late) {
    const struct operation *a = &body->operations[early], *b = &body->operations[late];
    if (!is_access(a) || !is_access(b)) return;
    if (a->kind == OPERATION_LOAD && b->kind == OPERATION_LOAD) return;
    if (a->stream != ABSENT && a->stream == b->stream) {
        test_exactly(dependences, body, early, late);
    } else if (has_bit(b->may_alias, early) &&
               !check_at_run_time(dependences, a->stream, b->stream)) {
        add_conflict(dependences, early, late, UNKNOWN_DISTANCE);
        add_conflict(dependences, late, early, UNKNOWN_DISTANCE);
    }
}

void dependences_find(struct dependences *dependences, const struct body *body) {
    memset(dependences, 0, sizeof *dependences);
    for (int at = 0; at < body->operation_count; at++) {
        const struct operation *operation = &body->operations[at];
        EACH_BIT (input, operation->inputs) dependences->users[input] |= BIT(at);
        if (operation->previous != ABSENT) dependences->users[operation->previous] |= BIT(at);
        for (int early = 0; early < at; early++) test_pair(dependences, body, early, at);
    }
}

void close_transitively(bits *edges, int count) {
    for (int through = 0; through < count; through++)
        for (int from = 0; from < count; from++)
            if (has_bit(edges[from], through)) edges[from] |= edges[through];
}

bits cycle_of(const bits *reached, int node) {
    bits cycle = BIT(node);
    EACH_BIT (other, reached[node])
        if (has_bit(reached[other], node)) cycle |= BIT(other);
    return cycle;
}
