// Open addressing with linear probing, at most half full.
#include "base/map.h"

#include <stdlib.h>

static size_t home_of(const struct map *map, uint64_t key) {
    return (size_t)((key * 0x9e3779b97f4a7c15u) >> (64 - __builtin_ctzll(map->capacity)));
}

// The key's entry, or the empty one where it belongs.
static struct map_entry *probe(const struct map *map, uint64_t key) {
    size_t at = home_of(map, key);
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

void *map_get(const struct map *map, uint64_t key) {
    return map->count ? probe(map, key)->value : NULL;
}

static bool grow(struct map *map) {
    struct map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries) return false;
    MAP_EACH (entry, map) *probe(&grown, entry->key) = *entry;
    free(map->entries);
    *map = grown;
    return true;
}

bool map_put(struct map *map, uint64_t key, void *value) {
    if (2 * (map->count + 1) > map->capacity && !grow(map)) return false;
    struct map_entry *entry = probe(map, key);
    if (!entry->value) map->count++;
    *entry = (struct map_entry){key, value};
    return true;
}

void *map_remove(struct map *map, uint64_t key) {
    if (!map->count) return NULL;
    struct map_entry *hole = probe(map, key);
    void *removed = hole->value;
    if (!removed) return NULL;
    hole->value = NULL;
    map->count--;
    // The entries behind the hole may have been placed past it: place them again.
    size_t last = map->capacity - 1;
    for (size_t at = ((size_t)(hole - map->entries) + 1) & last; map->entries[at].value;
         at = (at + 1) & last) {
        struct map_entry moved = map->entries[at];
        map->entries[at].value = NULL;
        *probe(map, moved.key) = moved;
    }
    return removed;
}

void map_free(struct map *map) {
    free(map->entries);
    *map = (struct map){0};
}

struct map_entry *map_next(const struct map *map, struct map_entry *previous) {
    for (size_t at = previous ? (size_t)(previous - map->entries) + 1 : 0; at < map->capacity; at++)
        if (map->entries[at].value) return &map->entries[at];
    return NULL;
}
