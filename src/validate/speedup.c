#include "validate/speedup.h"

#include <math.h>
#include <string.h>

#include "base/array.h"

#define ONE_TAIL 0.025

static int by_value(const void *left, const void *right) {
    return COMPARE(*(const double *)left, *(const double *)right);
}

// It sorts them.
static double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    return sqrt(values[(count - 1) / 2] * values[count / 2]);
}

// How many values at each end lie outside the interval.
static size_t outside_count(size_t count) {
    double exactly = ldexp(1, -(int)count), at_most = exactly;
    for (size_t outside = 0;; outside++) {
        exactly *= (double)(count - outside) / (double)(outside + 1);
        if ((at_most += exactly) > ONE_TAIL) return outside;
    }
}

struct speedup speedup_estimate(const struct rounds *rounds, double bias) {
    if (rounds->count < LEAST_ROUNDS) return (struct speedup){0};
    struct rounds sorted = *rounds;
    double ratios[MOST_ROUNDS];
    size_t count = rounds->count, outside = outside_count(count);
    for (size_t at = 0; at < count; at++)
        ratios[at] = rounds->reference[at] / rounds->candidate[at];
    double estimate = median_of(ratios, count);
    return (struct speedup){count,
                            estimate,
                            ratios[outside] / (1 + bias),
                            ratios[count - 1 - outside] * (1 + bias),
                            median_of(sorted.reference, count),
                            median_of(sorted.candidate, count)};
}
