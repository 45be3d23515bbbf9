#include "collect/ranges.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

// A program that opens ranges and never closes them must not make us grow: the oldest are dropped.
enum { MOST_OPEN_RANGES = 4096, MOST_DESCRIBED = 16 };

// It stays the same across fork, so a child closes the ranges that it inherited.
static uint64_t this_thread(void) {
    static _Thread_local pid_t id;
    if (!id) id = gettid();
    return (uint64_t)id;
}

uint64_t ranges_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static struct open_range take_range(struct ranges *ranges, size_t at) {
    struct open_range *range = &ranges->open.items[at], closed = *range;
    memmove(range, range + 1, (--ranges->open.count - at) * sizeof *range);
    return closed;
}

static uint64_t open_range(struct ranges *ranges, uint64_t thread, const char *name) {
    if (ranges->open.count == MOST_OPEN_RANGES) free(take_range(ranges, 0).name);
    struct open_range range = {++ranges->last_id, thread, ranges_now(), strdup(name ? name : "")};
    if (!range.name || !ARRAY_PUSH(&ranges->open, range)) free(range.name);
    return range.id;
}

static int depth_of_thread(const struct ranges *ranges) {
    int depth = 0;
    ARRAY_EACH (range, &ranges->open) depth += range->thread == this_thread();
    return depth;
}

int ranges_push(struct ranges *ranges, const char *name) {
    open_range(ranges, this_thread(), name);
    return depth_of_thread(ranges) - 1;
}

int ranges_pop(struct ranges *ranges, struct open_range *closed) {
    for (size_t at = ranges->open.count; at--;) {
        if (ranges->open.items[at].thread != this_thread()) continue;
        *closed = take_range(ranges, at);
        return depth_of_thread(ranges);
    }
    return -1;
}

uint64_t ranges_start(struct ranges *ranges, const char *name) {
    return open_range(ranges, 0, name);
}

void ranges_end(struct ranges *ranges, uint64_t id, struct open_range *closed) {
    for (size_t at = ranges->open.count; at--;)
        if (ranges->open.items[at].id == id && !ranges->open.items[at].thread)
            *closed = take_range(ranges, at);
}

bool ranges_contain(const struct ranges *ranges, const char *name) {
    ARRAY_EACH (range, &ranges->open)
        if (strcmp(range->name, name) == 0) return true;
    return false;
}

char *ranges_describe(const struct ranges *ranges) {
    struct text names = {0};
    int described = 0;
    ARRAY_EACH (range, &ranges->open) {
        if (range->thread && range->thread != this_thread()) continue;
        text_format(&names, "%s%s", described ? "\n" : "", range->name);
        if (++described == MOST_DESCRIBED) break;
    }
    return names.bytes;
}
