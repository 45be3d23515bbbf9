// Work for the sampled programs.
#ifndef KERNHONE_TESTS_BURN_H
#define KERNHONE_TESTS_BURN_H

#include <stdint.h>
#include <time.h>

#define OWN_FRAME __attribute__((noinline))
// After a call, so that it is not made a jump.
#define STAY() __asm__ volatile("")

// A chain of dependent steps, all on the line that uses it.
#define SPIN(count)                                                                                \
    for (uint64_t left = (count), value = 1; left; left--) {                                       \
        value = value * 6364136223846793005u + left;                                               \
        __asm__ volatile("" : "+r"(value));                                                        \
    }

// Spins for this much of the thread's CPU time, however busy the machine is.
#define BURN(seconds)                                                                              \
    for (double end = thread_seconds() + (seconds); thread_seconds() < end;) SPIN(300000)

OWN_FRAME __attribute__((unused)) static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
