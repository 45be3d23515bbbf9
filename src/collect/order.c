#include "collect/order.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

uint64_t likeness_id(uint64_t kernel, const uint32_t grid[3], const uint32_t block[3]) {
    return hash_bytes(hash_bytes(kernel, grid, 3 * sizeof *grid), block, 3 * sizeof *block);
}

char *order_write(struct arena *arena, const struct order *order) {
    return arena_format(arena, "%d %d %" PRIu32 " %" PRIu64 " %d %d:%s %s", order->subject,
                        order->probes, order->page_shift, order->most_requests, order->cold_caches,
                        order->replay, order->lacking ? order->lacking : "",
                        order->counters ? order->counters : "");
}

void order_read(struct order *order, const char *words) {
    char *next = (char *)(words ? words : "");
    order->subject = (enum subject)strtoul(next, &next, 10);
    order->probes = strtoul(next, &next, 10);
    order->page_shift = (uint32_t)strtoul(next, &next, 10) % 64;
    order->most_requests = strtoull(next, &next, 10);
    order->cold_caches = strtoul(next, &next, 10);
    order->replay = strtoul(next, &next, 10);
    order->lacking = next[0] == ':' && next[1] != ' ' ? next + 1 : NULL;
    next += strcspn(next, " ");
    order->counters = next + (*next == ' ');
}
