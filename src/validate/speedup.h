// A speed-up and its interval, from rounds in which both sides ran.
#ifndef KERNHONE_VALIDATE_SPEEDUP_H
#define KERNHONE_VALIDATE_SPEEDUP_H

#include <stdbool.h>
#include <stddef.h>

// Fewer than the least cannot give an interval of 95%.
enum { LEAST_ROUNDS = 6, MOST_ROUNDS = 100 };

// Microseconds.
struct rounds {
    size_t count;
    double reference[MOST_ROUNDS], candidate[MOST_ROUNDS];
};

struct speedup {
    size_t rounds; // 0 if nothing was timed
    double estimate, low, high;
    double reference, candidate; // the median microseconds
};

// The estimate is the median of the rounds' ratios, and its interval is the sign test's, which
// assumes nothing of their distribution. No number of rounds can show what differs between two
// processes for their whole lives, such as where their memory lies. So `bias`, a share, widens the
// interval.
struct speedup speedup_estimate(const struct rounds *rounds, double bias);

// The order is A B B A, so that drift and what one run leaves to the next favour neither side.
static inline bool reference_goes_first(size_t round) {
    return round % 2 == 0;
}

#endif
