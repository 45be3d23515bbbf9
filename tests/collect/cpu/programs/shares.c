// Three functions that take 60%, 30% and 10% of the time. Usage: shares [ROUNDS]
// They take turns every few samples, at uneven times. It prints how long the work took.
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

OWN_FRAME static void heavy(uint64_t unit) {
    SPIN(6 * unit); // heavy's line
}

OWN_FRAME static void middling(uint64_t unit) {
    SPIN(3 * unit); // middling's line
}

OWN_FRAME static void light(uint64_t unit) {
    SPIN(unit); // light's line
}

int main(int count, char **words) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long round = count > 1 ? strtol(words[1], NULL, 10) : 50; round > 0; round--) {
        uint64_t unit = 500000 + (uint64_t)round * 2654435761u % 1000000;
        heavy(unit); // heavy's call
        middling(unit);
        light(unit);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%.6f\n",
           (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9);
}
