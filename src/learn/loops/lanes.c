#include "learn/loops/lanes.h"

struct view {
    const struct graph *graph;
    const struct operation *operations;
    const struct part *part;
    bits before[MOST_OPERATIONS]; // the steps that precede each
    bits accesses;
    bool is_as_written;
};

static int least(int a, int b) {
    return a < b ? a : b;
}

static bool is_reduction(const struct view *view, int carry) {
    bits cycle = view->graph->value_cycles[carry];
    int fold = 0;
    EACH_BIT (at, cycle) {
        const struct operation *operation = &view->operations[at];
        if (view->graph->dependences.users[at] & ~cycle) return false;
        if (at == carry || operation->kind == OPERATION_SELECT) continue;
        bool is_doubtful = operation->kind == OPERATION_CONVERT ||
                           (operation->kind == OPERATION_COMPARE && operation->fold);
        if (is_doubtful && view->is_as_written) continue;
        if (is_doubtful) return false;
        if (!operation->fold || (fold && fold != operation->fold)) return false;
        fold = operation->fold;
    }
    return fold || view->is_as_written;
}

// A carry that is in no cycle becomes a shuffle, if its source can be had before its users. To
// that end the vectoriser moves the users down or the source up, but never an access.
static bool can_splice(const struct view *view, int carry) {
    int source = view->operations[carry].previous;
    if (source == ABSENT) return false;
    bits sunk = BIT(carry), hoisted = BIT(source);
    const struct part *part = view->part;
    for (int step = 0; step < part->step_count && part->steps[step] != source; step++)
        if (view->operations[part->steps[step]].inputs & sunk) sunk |= BIT(part->steps[step]);
    if (!(sunk & view->accesses)) return true;

    bits in_time = part->computed;
    EACH_BIT (user, sunk & ~BIT(carry)) in_time &= view->before[user];
    for (int step = part->step_count - 1; step >= 0; step--)
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): an operation is at most one step
        if (has_bit(hoisted, part->steps[step]))
            hoisted |= view->operations[part->steps[step]].inputs & ~in_time;
    return !(hoisted & view->accesses);
}

static int lanes_across_conflict(const struct view *view, int from, int to, int lanes) {
    const struct operation *source = &view->operations[from], *sink = &view->operations[to];
    int distance = (int)view->graph->dependences.distance[from][to];
    if (distance == UNKNOWN_DISTANCE || source->bytes != sink->bytes) return 1;
    if (!distance) return lanes;
    if (has_bit(view->before[from], to))
        while (lanes > distance) lanes /= 2;
    // The processor cannot forward a load that straddles two recent stores, and LLVM knows it.
    if (source->kind == OPERATION_STORE && sink->kind == OPERATION_LOAD)
        for (int width = 2; width <= lanes; width *= 2)
            if (distance % width && distance / width < 8 * source->bytes) return width / 2;
    return lanes;
}

static int lanes_across_memory(const struct view *view, int lanes) {
    const struct graph *graph = view->graph;
    EACH_BIT (at, view->accesses) {
        const struct operation *access = &view->operations[at];
        if (access->kind == OPERATION_STORE && access->stream != ABSENT &&
            !graph->body->streams[access->stream].stride)
            return 1;
        EACH_BIT (other, graph->dependences.conflicts[at] & view->accesses)
            lanes = lanes_across_conflict(view, at, other, lanes);
    }
    return lanes;
}

int lanes_of_part(const struct graph *graph, const struct part *part, bool is_as_written) {
    const struct body *body = graph->body;
    struct view view = {.graph = graph,
                        .operations = body->operations,
                        .part = part,
                        .is_as_written = is_as_written};
    bits seen = 0;
    int widest = 1;
    for (int step = 0; step < part->step_count; step++) {
        int at = part->steps[step];
        const struct operation *operation = &body->operations[at];
        view.before[at] = seen;
        seen |= BIT(at);
        if (is_access(operation) && has_bit(part->computed, at)) view.accesses |= BIT(at);
        bool sets_width = is_access(operation) || operation->kind == OPERATION_CARRY ||
                          has_bit(part->fetched | part->saved, at);
        if (sets_width && operation->bytes > widest) widest = operation->bytes;
    }
    EACH_BIT (at, part->computed) {
        enum operation_kind kind = body->operations[at].kind;
        if (kind == OPERATION_CALL && !is_as_written) return 1;
        if (kind == OPERATION_CARRY &&
            !(graph->value_cycles[at] ? is_reduction(&view, at) : can_splice(&view, at)))
            return 1;
    }
    int lanes = least(body->vector_bytes / widest, body->strip);
    lanes = is_as_written ? least(lanes, body->plain_vector_bytes / widest)
                          : lanes_across_memory(&view, lanes);
    return lanes > 1 ? lanes : 1;
}
