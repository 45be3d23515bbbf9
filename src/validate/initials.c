#include "validate/initials.h"

#include <string.h>

static char captured[WINDOW_BYTES], initial[WINDOW_BYTES];

// Compares a variable in the worker with the capture's, and keeps it in `copy` if that is given.
static bool read_variable(struct replayer *replayer, uint32_t memory, struct blob *copy,
                          bool *is_same, struct error *error) {
    const struct blob *before = &replayer->launch->memories[memory].before;
    *is_same = replayer->placed.items[memory].address;
    for (uint64_t at = 0; at < before->size && (copy || *is_same); at += WINDOW_BYTES) {
        size_t size = LEAST(before->size - at, WINDOW_BYTES);
        if (!blob_read(before, (int64_t)at, captured, size, error) ||
            !replayer_read(replayer, memory, (int64_t)at, initial, size, error) ||
            (copy && !blob_write(copy, at, initial, size, error)))
            return false;
        *is_same &= memcmp(captured, initial, size) == 0;
    }
    return true;
}

static bool adopt(struct reference *reference, const struct captured_launch *old,
                  struct captured_launch *launch, struct arena *arena, struct error *error) {
    struct replayer *own = &reference->replays.candidate;
    const struct filter *choice = own->choice;
    bool *is_initial = ARENA_NEW(arena, bool, old->memory_count + 1), is_same;
    launch->memories = arena_copy(arena, old->memories, old->memory_count * sizeof *old->memories);
    if (!is_initial || !launch->memories) return FAIL_NO_MEMORY(error);
    own->choice = NULL;
    bool done = replayer_load_afresh(own, old, error);
    own->choice = choice;
    for (uint32_t at = 0; done && at < old->memory_count; at++)
        done = !memory_is_variable(&old->memories[at]) ||
               read_variable(own, at, NULL, &is_initial[at], error);
    if (!done || !replayer_load_afresh(own, launch, error)) return done;
    for (uint32_t at = 0; at < old->memory_count; at++) {
        struct blob copy;
        if (!is_initial[at] || !own->placed.items[at].address) continue;
        if (!blob_make(&copy, reference->store, old->memories[at].size, arena, error) ||
            !read_variable(own, at, &copy, &is_same, error))
            return false;
        if (!is_same) launch->memories[at].before = copy;
    }
    return true;
}

static bool has_variables(const struct captured_launch *launch) {
    for (uint32_t at = 0; at < launch->memory_count; at++)
        if (memory_is_variable(&launch->memories[at])) return true;
    return false;
}

bool initials_adopt(struct reference *reference, struct capture *changed,
                    const struct filter *choice, struct error *error) {
    bool done = true, is_served = false;
    for (size_t at = 0; done && at < changed->launches.count; at++) {
        if (!has_variables(&changed->launches.items[at])) continue;
        if (!is_served)
            replays_serve(&reference->replays, &reference->replays.candidate, changed, choice);
        is_served = true;
        done = adopt(reference, &reference->capture->launches.items[at],
                     &changed->launches.items[at], &changed->arena, error);
    }
    if (is_served) replays_release(&reference->replays, &reference->replays.candidate);
    return done;
}
