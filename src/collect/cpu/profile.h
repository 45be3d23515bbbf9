// Sums the samples in a tree of call stacks, by address. Its size is bounded: when half of the room
// is used, recursion is folded, and when all is, a new stack keeps only its innermost frame.
#ifndef KERNHONE_COLLECT_CPU_PROFILE_H
#define KERNHONE_COLLECT_CPU_PROFILE_H

#include "collect/cpu/unwind.h"
#include "run/samples.h"

enum { MOST_STACKS = 400000, MOST_PLACES = 400000, MOST_THREADS = 10000 };

// A new place: code, or else a label of this kind.
struct unnamed_place {
    uint64_t id;
    struct code_address code;
    const char *kind, *label;
};

// What has changed since the last batch, for the thread that writes.
struct batch {
    ARRAY(struct unnamed_place) places;
    object_list retired;     // to be freed once the places have names
    bool wants_kernel_names; // for the places of earlier batches too
    struct text entries;     // to be written after the places' own
};

// A zeroed struct is empty. It must outlive its batches.
struct profile {
    struct arena arena;
    struct map places, stacks;
    ARRAY(struct place *) counted_places;
    ARRAY(struct stack *) changed_stacks;
    ARRAY(struct thread_tally *) threads;
    uint64_t samples, kernel_samples;
    struct batch batch; // gets the new places; the owner takes it away
};

// These give false when memory runs out.
bool profile_add_sample(struct profile *profile, struct thread *thread,
                        const struct call_stack *stack);
bool profile_add_events(struct profile *profile, struct code_address code, enum counter counter,
                        uint64_t events);

// Adds the sums that have changed to the batch.
void profile_flush(struct profile *profile);
void profile_free(struct profile *profile);

#endif
