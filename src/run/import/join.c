#include <string.h>

#include "base/hash.h"
#include "run/import/readings.h"

// A sample further than this from a dispatch's times is from another run, with ids of its own.
#define NEAR_NANOSECONDS 10000000000ull

static bool is_near(const struct dispatch *dispatch, uint64_t time) {
    struct period period = dispatch->facts.period.end ? dispatch->facts.period : dispatch->counted;
    return !period.end || time > INT64_MAX ||
           (time + NEAR_NANOSECONDS >= period.start && time <= period.end + NEAR_NANOSECONDS);
}

static void place_sightings(struct readings *readings, struct process *process) {
    bool lacks_names = false;
    ARRAY_EACH (place, &process->sightings) {
        struct sighting *sighting = *place;
        struct dispatch *found = map_get(&process->dispatches_by_id, sighting->dispatch_id);
        struct dispatch_facts unnamed = NO_DISPATCH_FACTS;
        unnamed.id = sighting->dispatch_id;
        if (!sighting->dispatch)
            sighting->dispatch = found && is_near(found, sighting->time)
                                     ? found
                                     : readings_dispatch(readings, process, &unnamed, false);
        if (!sighting->dispatch) return;
        sighting->dispatch->is_sampled = true;
        lacks_names |= !sighting->dispatch->facts.name;
    }
    if (lacks_names)
        readings_remark(readings, "some samples have no kernel's name: that takes the kernel trace "
                                  "of the same run (rocprofv3 --kernel-trace), in the same folder");
}

struct moment {
    const struct call *call;
    const char **ranges;
};

typedef ARRAY(struct moment) moment_list;

static bool add_moment(moment_list *moments, const struct process *process, uint64_t correlation,
                       const char **ranges) {
    struct moment moment = {map_get(&process->calls, correlation), ranges};
    return !moment.call || ARRAY_PUSH(moments, moment);
}

static int earliest_first(const void *left, const void *right) {
    const struct moment *a = left, *b = right;
    return COMPARE(a->call->time, b->call->time);
}

static int outermost_first(const void *left, const void *right) {
    const struct period *a = &((const struct span *)left)->period;
    const struct period *b = &((const struct span *)right)->period;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

// One sweep through time, with the spans that are open.
static bool name_ranges(struct readings *readings, const struct process *process,
                        const moment_list *moments) {
    ARRAY(const struct span *) open = {0};
    struct text names = {0};
    size_t next = 0;
    bool sound = true;
    ARRAY_EACH (moment, moments) {
        uint64_t time = moment->call->time;
        while (sound && next < process->spans.count &&
               process->spans.items[next].period.start <= time)
            sound = ARRAY_PUSH(&open, &process->spans.items[next++]);
        size_t kept = 0;
        text_clear(&names);
        ARRAY_EACH (span, &open) {
            if ((*span)->period.end <= time) continue;
            if ((*span)->thread == moment->call->thread)
                text_format(&names, "%s%s", names.length ? "\n" : "", (*span)->name);
            open.items[kept++] = *span;
        }
        open.count = kept;
        *moment->ranges = readings_keep(readings, text_string(&names));
        sound = sound && !names.failed;
    }
    text_free(&names);
    ARRAY_FREE(&open);
    return sound;
}

static void place_among_markers(struct readings *readings, struct process *process) {
    moment_list moments = {0};
    bool sound = true;
    ARRAY_EACH (dispatch, &process->dispatches)
        sound &=
            add_moment(&moments, process, (*dispatch)->facts.correlation, &(*dispatch)->ranges);
    ARRAY_EACH (copy, &process->copies)
        sound &= add_moment(&moments, process, copy->correlation, &copy->ranges);
    ARRAY_SORT(&moments, earliest_first);
    ARRAY_SORT(&process->spans, outermost_first);
    readings->failed |= !sound || !name_ranges(readings, process, &moments);
    ARRAY_FREE(&moments);
}

static bool is_inside(const char *ranges, const char *range) {
    size_t length = strlen(range);
    for (const char *line = ranges; line; line = strchr(line, '\n'), line += line != NULL)
        if (strncmp(line, range, length) == 0 && (!line[length] || line[length] == '\n'))
            return true;
    return false;
}

static void keep_range(struct process *process, const char *range) {
    size_t dispatches = 0, copies = 0;
    ARRAY_EACH (dispatch, &process->dispatches) {
        if (is_inside((*dispatch)->ranges, range))
            process->dispatches.items[dispatches++] = *dispatch;
        else
            (*dispatch)->is_sampled = false;
    }
    ARRAY_EACH (copy, &process->copies)
        if (is_inside(copy->ranges, range)) process->copies.items[copies++] = *copy;
    process->dispatches.count = dispatches;
    process->copies.count = copies;
}

static int in_launch_order(const void *left, const void *right) {
    const struct dispatch_facts *a = &(*(const struct dispatch *const *)left)->facts;
    const struct dispatch_facts *b = &(*(const struct dispatch *const *)right)->facts;
    return a->id != b->id ? COMPARE(a->id, b->id)
                          : strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static void number_dispatches(struct readings *readings, struct process *process) {
    struct map last_of_kernel = {0};
    ARRAY_SORT(&process->dispatches, in_launch_order);
    for (size_t at = 0; at < process->dispatches.count; at++) {
        struct dispatch *dispatch = process->dispatches.items[at];
        dispatch->kernel = hash_string(0, dispatch->facts.name);
        const struct dispatch *last = map_get(&last_of_kernel, dispatch->kernel);
        dispatch->number = at;
        dispatch->kernel_number = last ? last->kernel_number + 1 : 0;
        readings->failed |= !map_put(&last_of_kernel, dispatch->kernel, dispatch);
    }
    map_free(&last_of_kernel);
}

// Launches are alike if they are the same kernel's same turn, with as many blocks.
static uint64_t likeness(const struct dispatch *dispatch) {
    uint64_t parts[] = {dispatch->kernel_number, 1};
    for (int axis = 0; axis < 3; axis++) parts[1] *= dispatch_blocks(&dispatch->facts, axis);
    return hash_bytes(dispatch->kernel, parts, sizeof parts);
}

// Gives how many of the later pass's launches had no match.
static size_t merge_pass(struct readings *readings, struct process *first,
                         const struct process *later) {
    struct map alike = {0};
    size_t strays = 0;
    readings->file++;
    ARRAY_EACH (dispatch, &first->dispatches)
        readings->failed |= !map_put(&alike, likeness(*dispatch), *dispatch);
    ARRAY_EACH (place, &later->dispatches) {
        struct dispatch *match = map_get(&alike, likeness(*place));
        strays += !match;
        for (const struct reading *reading = (*place)->counters; reading; reading = reading->next)
            readings_counter(readings, first, match, reading->name, reading->value);
    }
    map_free(&alike);
    return strays;
}

// The process with this rank among those of a pass that launched anything.
static struct process *process_at(const struct readings *readings, uint64_t pass, size_t rank) {
    ARRAY_EACH (process, &readings->processes)
        if ((*process)->pass == pass && (*process)->dispatches.count && !rank--) return *process;
    return NULL;
}

static void merge_passes(struct readings *readings) {
    uint64_t first = UNKNOWN;
    ARRAY_EACH (process, &readings->processes)
        if ((*process)->pass && (*process)->dispatches.count && (*process)->pass < first)
            first = (*process)->pass;
    size_t strays = 0;
    ARRAY_EACH (place, &readings->processes) {
        uint64_t pass = (*place)->pass;
        if (pass <= first) continue;
        struct process *later;
        // Each is emptied, so the next one then has the rank 0.
        for (size_t rank = 0; (later = process_at(readings, pass, 0)); rank++) {
            struct process *match = process_at(readings, first, rank);
            strays += match ? merge_pass(readings, match, later) : later->dispatches.count;
            later->dispatches.count = later->copies.count = later->spans.count = 0;
            later->sightings.count = 0;
            readings->is_repeated = true;
        }
    }
    if (strays)
        readings_remark(readings,
                        "the program did not launch the same in each pass, so the counters of %s "
                        "launch%s of the later passes were left out",
                        GROUPED(strays), strays == 1 ? "" : "es");
}

void readings_join(struct readings *readings, const char *range) {
    ARRAY_EACH (process, &readings->processes) {
        place_sightings(readings, *process);
        place_among_markers(readings, *process);
        if (range) keep_range(*process, range);
        number_dispatches(readings, *process);
    }
    merge_passes(readings);
}
