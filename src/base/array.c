#include "base/array.h"

#include <string.h>

bool array_reserve(void *items_pointer, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity) return true;
    size_t grown = *capacity < 4 ? 8 : 2 * *capacity;
    if (grown < needed) grown = needed;
    void *items;
    memcpy((void *)&items, items_pointer, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items) return false;
    memcpy(items_pointer, (void *)&items, sizeof items);
    *capacity = grown;
    return true;
}
