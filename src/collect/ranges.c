#include "collect/ranges.h"

#include <pthread.h>
#include <string.h>

#include "base/text.h"

// A program that opens ranges and never closes them must not make us grow: the oldest are dropped.
enum { MOST_OPEN_RANGES = 4096, MOST_DESCRIBED = 16 };

static uint64_t this_thread(void) {
    return (uint64_t)pthread_self();
}

static void close_range(struct ranges *ranges, size_t at) {
    struct open_range *range = &ranges->open.items[at];
    free(range->name);
    memmove(range, range + 1, (--ranges->open.count - at) * sizeof *range);
}

static uint64_t open_range(struct ranges *ranges, uint64_t thread, const char *name) {
    if (ranges->open.count == MOST_OPEN_RANGES) close_range(ranges, 0);
    struct open_range range = {++ranges->last_id, thread, strdup(name ? name : "")};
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

int ranges_pop(struct ranges *ranges) {
    for (size_t at = ranges->open.count; at--;) {
        if (ranges->open.items[at].thread != this_thread()) continue;
        close_range(ranges, at);
        return depth_of_thread(ranges);
    }
    return -1;
}

uint64_t ranges_start(struct ranges *ranges, const char *name) {
    return open_range(ranges, 0, name);
}

void ranges_end(struct ranges *ranges, uint64_t id) {
    for (size_t at = ranges->open.count; at--;)
        if (ranges->open.items[at].id == id && !ranges->open.items[at].thread)
            close_range(ranges, at);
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
