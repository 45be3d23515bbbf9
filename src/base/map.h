// A hash table from 64-bit keys (ids, hashes, addresses) to pointers that are never NULL. It owns
// no values. A zeroed struct is an empty map.
#ifndef KERNHONE_BASE_MAP_H
#define KERNHONE_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    void *value;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

// NULL when the key is absent.
void *map_get(const struct map *map, uint64_t key);
// Adds or replaces. False, with the map unchanged, when memory runs out.
bool map_put(struct map *map, uint64_t key, void *value);
// Gives the value that was removed, or NULL.
void *map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

// Visits the entries in no particular order. The map must not change meanwhile.
// NOLINTBEGIN(bugprone-macro-parentheses): `entry` is a name being declared
#define MAP_EACH(entry, map)                                                                       \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
// NOLINTEND(bugprone-macro-parentheses)
struct map_entry *map_next(const struct map *map, struct map_entry *previous);

#endif
