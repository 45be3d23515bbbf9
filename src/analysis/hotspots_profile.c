#include "analysis/hotspots_profile.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/path.h"

// A ratio of two counts of this many samples is good to about a quarter.
enum { LEAST_EVENT_SAMPLES = 30 };
// Above what the sampler writes.
enum { DEEPEST_STACK = 2000, DEEPEST_INLINING = 100 };

static bool must(struct cpu_profile *profile, bool has_memory) {
    if (!has_memory) run_mark_out_of_memory(profile->run);
    return has_memory;
}

static void read_functions(struct cpu_profile *profile) {
    struct rows *rows =
        run_query(profile->run, "SELECT id, name, kind, object, file, line FROM cpu_functions", "");
    while (rows_next(rows)) {
        struct spot *function = ARENA_NEW(&profile->arena, struct spot, 1);
        if (!must(profile,
                  function && map_put(&profile->functions_by_id, row_count(rows, 0), function)))
            return;
        *function = (struct spot){.name = row_keep(rows, 1),
                                  .kind = row_keep(rows, 2),
                                  .object = row_keep(rows, 3),
                                  .file = row_keep(rows, 4),
                                  .line = row_count(rows, 5)};
        if (!function->name || !function->kind)
            run_mark_damaged(profile->run, "a function has no name");
    }
}

// NULL when memory runs out. A new spot has no name.
static struct spot *find_spot(struct cpu_profile *profile, uint64_t key) {
    struct spot *spot = map_get(&profile->spots_by_key, key);
    if (spot) return spot;
    spot = ARENA_NEW(&profile->arena, struct spot, 1);
    return must(profile, spot && map_put(&profile->spots_by_key, key, spot)) ? spot : NULL;
}

static struct spot *find_line(struct cpu_profile *profile, const struct spot *function,
                              struct rows *frame) {
    const char *file = row_text(frame, 2);
    uint64_t number = row_count(frame, 3);
    struct spot *line = file && number ? find_spot(profile, hash_string(number, file)) : NULL;
    if (!line || line->name) return line;
    *line = (struct spot){.name = function->name, .file = row_keep(frame, 2), .line = number};
    return must(profile, ARRAY_PUSH(&profile->lines, line)) ? line : NULL;
}

static struct spot *find_inlined(struct cpu_profile *profile, struct spot *host,
                                 const struct spot *function) {
    const struct spot *pair[] = {host, function};
    struct spot *inlined = find_spot(profile, hash_bytes(0, pair, sizeof pair));
    if (!inlined || inlined->name) return inlined;
    *inlined =
        (struct spot){.name = function->name, .file = function->file, .line = function->line};
    return must(profile, ARRAY_PUSH(&host->inlined, inlined)) ? inlined : NULL;
}

static void read_frames(struct cpu_profile *profile) {
    struct rows *rows =
        run_query(profile->run,
                  "SELECT place, function, file, line FROM cpu_frames ORDER BY place, depth", "");
    while (rows_next(rows)) {
        struct cpu_place *place = map_get(&profile->places, row_count(rows, 0));
        if (!place && !must(profile, (place = ARENA_NEW(&profile->arena, struct cpu_place, 1)) &&
                                         map_put(&profile->places, row_count(rows, 0), place)))
            return;
        struct cpu_frame frame = {
            .function = map_get(&profile->functions_by_id, row_count(rows, 1)),
            .is_library = row_text(rows, 2) && path_is_vendor_header(row_text(rows, 2))};
        if (!frame.function || place->frames.count > DEEPEST_INLINING) {
            run_mark_damaged(profile->run, "a frame is not of a function");
            return;
        }
        if (!frame.is_library || !place->frames.count)
            frame.line = find_line(profile, frame.function, rows);
        if (!frame.is_library && place->frames.count)
            frame.inlined = find_inlined(profile, place->frames.items->function, frame.function);
        if (!must(profile, ARRAY_PUSH(&place->frames, frame))) return;
        place->charged = place->frames.items;
        ARRAY_EACH (each, &place->frames)
            if (!each->is_library) place->charged = each;
    }
}

// Their ids count from 1, with no holes.
static void read_stacks(struct cpu_profile *profile) {
    struct rows *rows = run_query(
        profile->run, "SELECT id, caller, place, samples FROM cpu_stacks ORDER BY id", "");
    while (rows_next(rows)) {
        size_t index = profile->stacks.count;
        uint64_t caller = row_count(rows, 1), samples = row_count(rows, 3);
        struct cpu_stack read = {
            .caller = caller && caller <= index ? profile->stacks.items[caller - 1] : NULL,
            .place = map_get(&profile->places, row_count(rows, 2)),
            .samples = samples,
            .index = index};
        read.depth = read.caller ? read.caller->depth + 1 : 0;
        if (row_count(rows, 0) != index + 1 || caller > index || !read.place ||
            read.depth > DEEPEST_STACK || samples > INT64_MAX - profile->samples) {
            run_mark_damaged(profile->run, "a call stack is broken");
            return;
        }
        struct cpu_stack *stack = arena_copy(&profile->arena, &read, sizeof read);
        if (!must(profile, stack && ARRAY_PUSH(&profile->stacks, stack))) return;
        read.place->self += samples;
        profile->samples += samples;
    }
}

static int counter_named(const char *name) {
    for (int counter = 0; name && counter < COUNTER_COUNT; counter++)
        if (strcmp(name, counter_name(counter)) == 0) return counter;
    return -1;
}

static void read_events(struct cpu_profile *profile) {
    struct rows *rows =
        run_query(profile->run, "SELECT name FROM cpu_counters WHERE total IS NOT NULL", "");
    while (rows_next(rows)) {
        int counter = counter_named(row_text(rows, 0));
        if (counter >= 0) profile->has_counter[counter] = true;
    }
    rows = run_query(profile->run, "SELECT place, counter, samples, events FROM cpu_events", "");
    while (rows_next(rows)) {
        const struct cpu_place *place = map_get(&profile->places, row_count(rows, 0));
        int counter = counter_named(row_text(rows, 1));
        if (!place || counter < 0) continue;
        struct spot *spots[] = {place->frames.items->function, place->charged->line};
        for (size_t at = 0; at < COUNT_OF(spots) && spots[at]; at++) {
            spots[at]->event_samples[counter] += row_count(rows, 2);
            spots[at]->events[counter] += row_count(rows, 3);
        }
    }
}

static void add_total(struct spot *spot, const struct cpu_stack *stack) {
    if (!spot || spot->last_stack == stack) return;
    spot->last_stack = stack;
    spot->total += stack->samples;
}

static void add_self(struct spot *spot, const struct cpu_stack *stack) {
    if (!spot) return;
    spot->self += stack->samples;
    if (!spot->hottest || stack->place->self > spot->hottest->self) spot->hottest = stack->place;
}

static void add_stack(const struct cpu_stack *stack) {
    const struct cpu_frame *charged = stack->place->charged;
    add_self(stack->place->frames.items->function, stack);
    add_self(charged->inlined, stack);
    add_self(charged->line, stack);
    if (charged->line) charged->line->name = charged->line->hottest->charged->function->name;
    for (const struct cpu_stack *step = stack; step; step = step->caller) {
        add_total(step->place->frames.items->function, stack);
        ARRAY_EACH (frame, &step->place->frames) {
            add_total(frame->inlined, stack);
            add_total(frame->line, stack);
        }
    }
}

static int hottest_first(const void *left, const void *right) {
    const struct spot *a = *(struct spot *const *)left, *b = *(struct spot *const *)right;
    if (a->self != b->self) return COMPARE(b->self, a->self);
    if (a->total != b->total) return COMPARE(b->total, a->total);
    int order = strcmp(a->name, b->name);
    if (!order) order = strcmp(a->file ? a->file : "", b->file ? b->file : "");
    return order ? order : COMPARE(a->line, b->line);
}

// Sorts them, and gives how many have samples.
static size_t rank(struct spot **spots, size_t count) {
    if (count) qsort((void *)spots, count, sizeof *spots, hottest_first);
    while (count && !spots[count - 1]->total) count--;
    return count;
}

static void sum_up(struct cpu_profile *profile) {
    ARRAY_EACH (stack, &profile->stacks)
        if ((*stack)->samples) add_stack(*stack);
    MAP_EACH (entry, &profile->functions_by_id) {
        struct spot *function = entry->value;
        function->inlined.count = rank(function->inlined.items, function->inlined.count);
        if (spot_is(function, FUNCTION_USER) || spot_is(function, FUNCTION_KERNEL))
            must(profile, ARRAY_PUSH(&profile->functions, function));
    }
    profile->functions.count = rank(profile->functions.items, profile->functions.count);
    profile->lines.count = rank(profile->lines.items, profile->lines.count);
}

void cpu_profile_read(struct cpu_profile *profile, struct run *run) {
    *profile = (struct cpu_profile){.run = run, .sources.run = run};
    profile->wall_seconds = cpu_profile_fact(profile, "wall_nanoseconds") / 1e9;
    profile->cpu_seconds = cpu_profile_fact(profile, "cpu_nanoseconds") / 1e9;
    profile->system_seconds = cpu_profile_fact(profile, "system_nanoseconds") / 1e9;
    read_functions(profile);
    read_frames(profile);
    read_stacks(profile);
    read_events(profile);
    struct error error;
    if (run_check(run, &error))
        sum_up(profile);
    else
        profile->stacks.count = profile->lines.count = profile->samples = 0;
}

void cpu_profile_free(struct cpu_profile *profile) {
    MAP_EACH (entry, &profile->functions_by_id) {
        struct spot *function = entry->value;
        ARRAY_FREE(&function->inlined);
    }
    MAP_EACH (entry, &profile->places) {
        struct cpu_place *place = entry->value;
        ARRAY_FREE(&place->frames);
    }
    map_free(&profile->functions_by_id);
    map_free(&profile->places);
    map_free(&profile->spots_by_key);
    ARRAY_FREE(&profile->functions);
    ARRAY_FREE(&profile->lines);
    ARRAY_FREE(&profile->stacks);
    sources_free(&profile->sources);
    arena_release(&profile->arena);
}

double cpu_profile_fact(const struct cpu_profile *profile, const char *name) {
    const char *value = run_fact(profile->run, name);
    return value ? strtod(value, NULL) : NAN;
}

double cpu_profile_percent(const struct cpu_profile *profile, uint64_t samples) {
    return round(1e4 * (double)samples / (double)profile->samples) / 100;
}

bool spot_is(const struct spot *function, const char *kind) {
    return strcmp(function->kind, kind) == 0;
}

double spot_rate(const struct cpu_profile *profile, const struct spot *spot, enum counter counter) {
    double instructions = (double)spot->events[COUNTER_INSTRUCTIONS];
    double events = (double)spot->events[counter];
    if (!profile->has_counter[counter] ||
        spot->event_samples[COUNTER_INSTRUCTIONS] < LEAST_EVENT_SAMPLES)
        return NAN;
    if (counter != COUNTER_CYCLES) return round(1e5 * events / instructions) / 100;
    return spot->event_samples[counter] < LEAST_EVENT_SAMPLES
               ? NAN
               : round(100 * instructions / events) / 100;
}
