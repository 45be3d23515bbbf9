#include "collect/cpu/profile.h"

#include "base/hash.h"
#include "base/rank.h"

enum { LEAST_KERNEL_SAMPLES = 10, LEAST_KERNEL_PERCENT = 3, LONG_RUN_SAMPLES = 20000 };

struct place_events {
    uint64_t samples[COUNTER_COUNT], events[COUNTER_COUNT];
    bool has_changed;
};

struct place {
    uint32_t id;
    uint64_t last_sample; // the latest whose stack holds it
    struct place_events *counted;
};

struct stack {
    uint32_t id, caller, place;
    bool has_changed;
    uint64_t samples;
};

struct thread_tally {
    uint32_t process, thread;
    struct rank rank;
    const char *name;
    const struct place *root;
    uint64_t samples;
    bool has_changed;
};

static const char other_threads[] = "[other threads]";

static struct place *add_place(struct profile *profile, uint64_t key,
                               struct unnamed_place unnamed) {
    struct place *place = ARENA_NEW(&profile->arena, struct place, 1);
    if (!place || !map_put(&profile->places, key, place)) return NULL;
    unnamed.id = place->id = (uint32_t)profile->places.count;
    return ARRAY_PUSH(&profile->batch.places, unnamed) ? place : NULL;
}

// The label must live as long as the profile.
static struct place *find_label(struct profile *profile, const char *kind, const char *label) {
    uint64_t key = hash_string(hash_string(0, kind), label);
    struct place *place = map_get(&profile->places, key);
    return place ? place
                 : add_place(profile, key, (struct unnamed_place){.kind = kind, .label = label});
}

static struct place *find_code(struct profile *profile, struct code_address code) {
    if (!code.object) return find_label(profile, FUNCTION_USER, "[unknown]");
    uint64_t key = hash_bytes(code.object->id, &code.address, sizeof code.address);
    struct place *place = map_get(&profile->places, key);
    if (place) return place;
    return profile->places.count < MOST_PLACES
               ? add_place(profile, key, (struct unnamed_place){.code = code})
               : find_label(profile, FUNCTION_USER, "[too many addresses]");
}

static struct thread_tally *find_tally(struct profile *profile, struct thread *thread) {
    if (thread->tally) return thread->tally;
    if (profile->threads.count > MOST_THREADS)
        return thread->tally = profile->threads.items[MOST_THREADS];
    struct thread_tally *tally = ARENA_NEW(&profile->arena, struct thread_tally, 1);
    if (!tally) return NULL;
    thread->is_rank_read = false;
    if (profile->threads.count < MOST_THREADS)
        *tally = (struct thread_tally){.process = thread->process->id,
                                       .thread = thread->id,
                                       .name = arena_string(&profile->arena, thread->name)};
    else
        tally->name = other_threads;
    return tally->name && (tally->root = find_label(profile, FUNCTION_THREAD, tally->name)) &&
                   ARRAY_PUSH(&profile->threads, tally)
               ? thread->tally = tally
               : NULL;
}

static bool mark_changed(struct profile *profile, struct stack *stack) {
    if (stack->has_changed) return true;
    return stack->has_changed = ARRAY_PUSH(&profile->changed_stacks, stack);
}

// Follows a path from the root. NULL if memory runs out, or if it is new and may not be added.
static struct stack *follow(struct profile *profile, const struct place *const *path, size_t count,
                            bool may_add) {
    struct stack *stack = NULL;
    for (size_t at = 0; at < count; at++) {
        if (!path[at]) return NULL;
        uint32_t caller = stack ? stack->id : 0;
        uint64_t key = (uint64_t)caller << 32 | path[at]->id;
        if ((stack = map_get(&profile->stacks, key))) continue;
        if (!may_add || !(stack = ARENA_NEW(&profile->arena, struct stack, 1)) ||
            !map_put(&profile->stacks, key, stack))
            return NULL;
        *stack = (struct stack){
            .id = (uint32_t)profile->stacks.count, .caller = caller, .place = path[at]->id};
        if (!mark_changed(profile, stack)) return NULL;
    }
    return stack;
}

// Folding keeps each call once, so the totals of functions and lines stay exact.
static struct stack *find_whole(struct profile *profile, const struct place *root,
                                const struct call_stack *stack, bool folds, bool may_add) {
    const struct place *path[MOST_FRAMES + 2];
    size_t count = 2;
    for (size_t at = stack->count; at--;) {
        struct place *place = find_code(profile, stack->frames[at]);
        if (!place) return NULL;
        if (!folds || !at || place->last_sample != profile->samples) path[count++] = place;
        if (folds) place->last_sample = profile->samples;
    }
    const char *gap = stack->gap || count == stack->count + 2 ? stack->gap : GAP_FOLDED;
    size_t first = gap ? 0 : 1;
    path[first] = root;
    if (gap) path[1] = find_label(profile, FUNCTION_GAP, gap);
    return follow(profile, path + first, count - first, may_add);
}

static struct stack *find_stack(struct profile *profile, const struct place *root,
                                const struct call_stack *stack) {
    size_t used = profile->stacks.count;
    struct stack *found = find_whole(profile, root, stack, false, used < MOST_STACKS / 2);
    if (!found) found = find_whole(profile, root, stack, true, used < MOST_STACKS);
    if (found) return found;
    const struct place *path[] = {find_label(profile, FUNCTION_THREAD, "[any thread]"),
                                  find_label(profile, FUNCTION_GAP, GAP_TOO_MANY),
                                  find_code(profile, stack->frames[0])};
    return follow(profile, path, COUNT_OF(path), true);
}

bool profile_add_sample(struct profile *profile, struct thread *thread,
                        const struct call_stack *stack) {
    const struct object *innermost = stack->frames[0].object;
    profile->samples++;
    profile->kernel_samples += innermost && innermost->kind == OBJECT_KERNEL;
    struct thread_tally *tally = find_tally(profile, thread);
    struct stack *found = tally ? find_stack(profile, tally->root, stack) : NULL;
    if (!found || !mark_changed(profile, found)) return false;
    found->samples++;
    // One try in each batch, since a process may have no environment at all.
    if (!thread->is_rank_read && !tally->has_changed && tally->process)
        thread->is_rank_read = rank_of_process(tally->process, &tally->rank);
    tally->samples++;
    tally->has_changed = true;
    return true;
}

bool profile_add_events(struct profile *profile, struct code_address code, enum counter counter,
                        uint64_t events) {
    struct place *place = find_code(profile, code);
    if (place && !place->counted)
        place->counted = ARENA_NEW(&profile->arena, struct place_events, 1);
    if (!place || !place->counted) return false;
    struct place_events *counted = place->counted;
    counted->samples[counter]++;
    counted->events[counter] += events;
    if (!counted->has_changed) counted->has_changed = ARRAY_PUSH(&profile->counted_places, place);
    return counted->has_changed;
}

static void flush_events(struct text *entries, const struct place *place) {
    struct place_events *counted = place->counted;
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        if (counted->samples[counter])
            sample_entry_add(entries, &(struct sample_entry){ENTRY_EVENTS,
                                                             {place->id, counted->samples[counter],
                                                              counted->events[counter]},
                                                             {counter_name(counter)}});
    counted->has_changed = false;
}

// Reading the kernel's symbols costs about as much as 3,000 samples do.
static bool is_kernel_worth_naming(const struct profile *profile) {
    return profile->samples >= LONG_RUN_SAMPLES ||
           (profile->kernel_samples >= LEAST_KERNEL_SAMPLES &&
            100 * profile->kernel_samples >= LEAST_KERNEL_PERCENT * profile->samples);
}

void profile_flush(struct profile *profile) {
    profile->batch.wants_kernel_names = is_kernel_worth_naming(profile);
    struct text *entries = &profile->batch.entries;
    ARRAY_EACH (item, &profile->changed_stacks) {
        struct stack *stack = *item;
        sample_entry_add(
            entries,
            &(struct sample_entry){
                ENTRY_STACK, {stack->id, stack->caller, stack->place, stack->samples}, {0}});
        stack->has_changed = false;
    }
    ARRAY_EACH (place, &profile->counted_places) flush_events(entries, *place);
    profile->changed_stacks.count = profile->counted_places.count = 0;
    for (size_t at = 0; at < profile->threads.count; at++) {
        struct thread_tally *tally = profile->threads.items[at];
        if (tally->has_changed)
            sample_entry_add(entries, &(struct sample_entry){
                                          ENTRY_THREAD,
                                          {at + 1, tally->process, tally->thread, tally->samples},
                                          {tally->name}});
        if (tally->has_changed && tally->rank.count)
            sample_entry_add(entries,
                             &(struct sample_entry){
                                 ENTRY_RANK, {at + 1, tally->rank.number, tally->rank.count}, {0}});
        tally->has_changed = false;
    }
}

void profile_free(struct profile *profile) {
    map_free(&profile->places);
    map_free(&profile->stacks);
    ARRAY_FREE(&profile->counted_places);
    ARRAY_FREE(&profile->changed_stacks);
    ARRAY_FREE(&profile->threads);
    arena_release(&profile->arena);
}
