#include "learn/bridge/deadline.h"

#include <errno.h>
#include <time.h>

static const double first_pause_seconds = 100e-6, longest_pause_seconds = 20e-3;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static struct timespec span_of(double seconds) {
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

struct deadline deadline_after(double seconds) {
    return (struct deadline){seconds, now() + seconds, first_pause_seconds};
}

double deadline_left(const struct deadline *deadline) {
    return deadline->end - now();
}

bool deadline_wait(const struct deadline *deadline, struct pollfd *watched, size_t count) {
    for (double left; (left = deadline_left(deadline)) > 0;) {
        struct timespec span = span_of(left);
        int ready = ppoll(watched, count, &span, NULL);
        if (ready > 0) return true;
        if (ready < 0 && errno != EINTR) break;
    }
    return false;
}

bool deadline_pause(struct deadline *deadline) {
    double left = deadline_left(deadline);
    if (left <= 0) return false;
    struct timespec span = span_of(left < deadline->pause ? left : deadline->pause);
    nanosleep(&span, NULL);
    if (deadline->pause < longest_pause_seconds) deadline->pause *= 1.5;
    return true;
}
