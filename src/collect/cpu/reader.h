// Reads the kernel's records into a profile.
#ifndef KERNHONE_COLLECT_CPU_READER_H
#define KERNHONE_COLLECT_CPU_READER_H

#include <time.h>

#include "collect/cpu/events.h"
#include "collect/cpu/profile.h"

enum { NANOSECONDS_A_SECOND = 1000000000 };

// Zero it, then open its events.
struct reader {
    struct events events;
    struct processes processes;
    struct object kernel;
    struct unwinder unwinder;
    struct call_stack stack;
    struct profile profile;
    uint64_t lost;      // records, by the kernel's notices, which come only once there is room
    uint64_t throttles; // times that the kernel paused sampling
    bool is_out_of_memory;
};

uint64_t clock_nanoseconds(clockid_t clock);

// Takes in all that has happened until now.
void reader_drain(struct reader *reader);

#endif
