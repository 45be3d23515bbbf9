// A run's CPU samples in memory, summed by function and by line.
#ifndef KERNHONE_ANALYSIS_HOTSPOTS_PROFILE_H
#define KERNHONE_ANALYSIS_HOTSPOTS_PROFILE_H

#include "base/array.h"
#include "base/document.h"
#include "base/map.h"
#include "run/samples.h"
#include "run/sources.h"

// A function, a function as inlined into one other, or a line.
struct spot {
    const char *name, *kind, *object, *file; // a line's name is that of its function
    uint64_t line;
    uint64_t self, total; // samples in it; samples in it or in what it called
    uint64_t events[COUNTER_COUNT], event_samples[COUNTER_COUNT];
    ARRAY(struct spot *) inlined;       // of a function
    const struct cpu_place *hottest;    // of the places that make up `self`
    const struct cpu_stack *last_stack; // so that recursion counts once
};

typedef ARRAY(struct spot *) spot_list;

struct cpu_frame {
    struct spot *function;
    struct spot *inlined; // NULL for a place's first frame, and for the library's
    struct spot *line;    // NULL if it is not known
    bool is_library;      // its source is a header of the compiler or of a toolkit
};

// One address: its function's frame, then those inlined there.
struct cpu_place {
    ARRAY(struct cpu_frame) frames;
    const struct cpu_frame *charged; // the innermost that is not the library's, else the first
    uint64_t self;
};

struct cpu_stack {
    const struct cpu_stack *caller; // NULL for a thread's name
    struct cpu_place *place;
    uint64_t samples; // that end here
    size_t index, depth;
};

struct cpu_profile {
    struct run *run;
    struct arena arena;
    struct sources sources;
    struct map functions_by_id, places, spots_by_key;
    spot_list functions, lines;       // those with samples, hottest first; so is each `inlined`
    ARRAY(struct cpu_stack *) stacks; // callers first
    uint64_t samples;
    bool has_counter[COUNTER_COUNT];
    // NAN where the run does not say.
    double wall_seconds, cpu_seconds, system_seconds;
};

// Failures are left in the run.
void cpu_profile_read(struct cpu_profile *profile, struct run *run);
void cpu_profile_free(struct cpu_profile *profile);

// NAN if the run lacks it.
double cpu_profile_fact(const struct cpu_profile *profile, const char *name);

// To two decimals.
double cpu_profile_percent(const struct cpu_profile *profile, uint64_t samples);

bool spot_is(const struct spot *function, const char *kind);

// Instructions for each cycle, if `counter` is the cycles; else its events for each thousand
// instructions. NAN if a counter is missing, or took too few samples there.
double spot_rate(const struct cpu_profile *profile, const struct spot *spot, enum counter counter);

#endif
