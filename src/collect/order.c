#include "collect/order.h"

#include <inttypes.h>
#include <stdlib.h>

char *order_write(struct arena *arena, const struct order *order) {
    return arena_format(arena, "%d %d %" PRIu32 " %" PRIu64 " %s", order->subject, order->probes,
                        order->page_shift, order->most_requests,
                        order->counters ? order->counters : "");
}

void order_read(struct order *order, const char *words) {
    char *next = (char *)(words ? words : "");
    order->subject = (enum subject)strtoul(next, &next, 10);
    order->probes = strtoul(next, &next, 10);
    order->page_shift = (uint32_t)strtoul(next, &next, 10) % 64;
    order->most_requests = strtoull(next, &next, 10);
    order->counters = next + (*next == ' ');
}
