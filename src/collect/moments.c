// The recorder's named ranges and pauses.
#include "collect/recorder_state.h"

bool recorder_admits(const struct recorder *recorder) {
    return !recorder->paused &&
           (!recorder->range || ranges_contain(&recorder->ranges, recorder->range));
}

struct moment recorder_moment(struct recorder *recorder) {
    if (!recorder) return (struct moment){0};
    recorder_lock(recorder);
    struct moment moment = {ranges_describe(&recorder->ranges), recorder_admits(recorder)};
    recorder_unlock(recorder);
    return moment;
}

uint64_t recorder_epoch(const struct recorder *recorder) {
    return recorder ? recorder->epoch : 0;
}

void recorder_on_first_epoch(struct recorder *recorder, void (*listener)(void)) {
    recorder_lock(recorder);
    bool has_begun = recorder->epoch;
    if (!has_begun) recorder->epoch_listener = listener;
    recorder_unlock(recorder);
    if (has_begun) listener();
}

// Also releases the lock.
static void end_change(struct recorder *recorder) {
    void (*listener)(void) = recorder->epoch++ ? NULL : recorder->epoch_listener;
    recorder_unlock(recorder);
    if (listener) listener();
}

static void end_closing(struct recorder *recorder, struct open_range closed) {
    struct span_record span = {closed.thread, closed.start, ranges_now()};
    if (closed.name && recorder->order.subject == SUBJECT_TRACE)
        spool_append(recorder_spool(recorder), RECORD_SPAN, &span, sizeof span,
                     STRINGS(closed.name));
    free(closed.name);
    end_change(recorder);
}

int recorder_push_range(struct recorder *recorder, const char *name) {
    if (!recorder) return 0;
    recorder_lock(recorder);
    int depth = ranges_push(&recorder->ranges, name);
    end_change(recorder);
    return depth;
}

int recorder_pop_range(struct recorder *recorder) {
    if (!recorder) return 0;
    struct open_range closed = {0};
    recorder_lock(recorder);
    int depth = ranges_pop(&recorder->ranges, &closed);
    end_closing(recorder, closed);
    return depth;
}

uint64_t recorder_start_range(struct recorder *recorder, const char *name) {
    if (!recorder) return 0;
    recorder_lock(recorder);
    uint64_t id = ranges_start(&recorder->ranges, name);
    end_change(recorder);
    return id;
}

void recorder_end_range(struct recorder *recorder, uint64_t id) {
    if (!recorder) return;
    struct open_range closed = {0};
    recorder_lock(recorder);
    ranges_end(&recorder->ranges, id, &closed);
    end_closing(recorder, closed);
}

void recorder_set_paused(struct recorder *recorder, bool paused) {
    if (!recorder) return;
    recorder_lock(recorder);
    recorder->paused = paused && recorder->honours_pause;
    end_change(recorder);
}
